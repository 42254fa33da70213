"""Calls to a chat model: prompts, retries, budget and the record of replies."""
