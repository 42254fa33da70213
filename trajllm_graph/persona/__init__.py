"""The paper's persona module: who the agents are."""
