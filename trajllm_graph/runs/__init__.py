"""A run's folder: how it is laid out, written and read."""
