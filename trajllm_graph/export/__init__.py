"""Writes a saved run in other tools' formats, a day at a time."""

from trajllm_graph.export.formats import FORMATS, Exported, export

__all__ = ["FORMATS", "Exported", "export"]
