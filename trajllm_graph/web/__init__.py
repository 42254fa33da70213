"""The live map and its HTTP API."""
