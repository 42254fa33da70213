"""Scores, comparisons and plots of saved runs."""
