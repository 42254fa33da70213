"""The run's own tables, with names and positions joined on."""

from pathlib import Path

from trajllm_graph.export.sinks import write_table
from trajllm_graph.export.source import Source


def write_csv(source: Source, path: Path, table: str = "stays") -> int:
    tables = {"stays": source.stays, "trips": source.trips, "agents": lambda: iter([source.run.read("agents")])}
    return write_table(tables[table](), path, source.credit)
