"""Simulate how a city's people move. Start with `simulate`; all output is synthetic."""

import importlib
from typing import Any

# Each public name and its module, imported on first use so that the command line starts at once.
_PUBLIC = {
    "simulate": "api",
    "asimulate": "api",
    "estimate": "api",
    "write_scenario": "simulation.asking",
    "resume": "api",
    "fork": "api",
    "load_run": "api",
    "make_personas": "api",
    "evaluate": "studies",
    "compare": "studies",
    "diary_labels": "analysis.diaries",
    "Run": "api",
    "Planner": "planners.protocol",
    "Agent": "planners.protocol",
    "Today": "today",
    "Node": "plugins",
    "with_entries": "schedule.tables",
    "shifted": "schedule.tables",
    "MemoryFacts": "memory.importance",
    "importance": "memory.importance",
    "fit": "fitting.city",
    "City": "city.model",
    "load_city": "city.folder",
    "save_city": "city.folder",
    "build_city": "city.build",
    "fetch_city": "city.fetch",
    "TrajLLMError": "errors",
    "InputError": "errors",
    "RunStopped": "errors",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
