"""Writes a saved run in other tools' formats."""
