"""A day's plan, the constraints that bind it, and how it is carried out."""
