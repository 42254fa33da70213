"""The paper's activity module: what an agent does next, and whether it can."""
