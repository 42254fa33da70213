"""A city: its places, homes, opening hours and parameters, and how to build one from files."""
