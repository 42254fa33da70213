"""The paper's memory module: habits for everyone, and a journal of summaries."""
