"""Runs the day's graph over shards and days."""
