"""The one reader of users' tables and TOML files. Every complaint names the file, the line and the value."""

from trajllm_graph.tabular.cells import booleans, check, coordinates, numbers, timestamps
from trajllm_graph.tabular.sources import existing_file, parse_toml, read_text, read_toml
from trajllm_graph.tabular.tables import Aliases, as_table, column_key, column_keys, missing_column, read_table

__all__ = [
    "Aliases",
    "as_table",
    "booleans",
    "check",
    "column_key",
    "column_keys",
    "coordinates",
    "existing_file",
    "missing_column",
    "numbers",
    "parse_toml",
    "read_table",
    "read_text",
    "read_toml",
    "timestamps",
]
