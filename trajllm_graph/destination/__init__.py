"""The paper's destination module: which place of a category an agent goes to."""
