"""The one reader of users' tables and TOML files. Every complaint names the file, the line and the value."""

from trajllm_graph.tabular.cells import booleans, check, coordinates, numbers, timestamps
from trajllm_graph.tabular.sources import existing_file, read_toml
from trajllm_graph.tabular.tables import as_table, read_table

__all__ = [
    "as_table",
    "booleans",
    "check",
    "coordinates",
    "existing_file",
    "numbers",
    "read_table",
    "read_toml",
    "timestamps",
]
