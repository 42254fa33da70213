"""Who plans an agent's day. The planners that `--planner` names implement the same `Planner` as a plugin does."""

import importlib

from trajllm_graph.planners.protocol import FunctionPlanner, PlanFunction, Planner

# Each name's module and class. A run without a model imports none of those that ask one.
BUILT_IN = {
    "survey": ("protocol", "Planner"),
    "llm-day": ("day", "DayPlanner"),
    "llm-step": ("step", "StepPlanner"),
    "llm-shared": ("shared", "SharedPlanner"),
    "plugin": ("protocol", "Planner"),  # a run that is read without its plugin
}


def planner_of(given: str | Planner | PlanFunction) -> Planner:
    if isinstance(given, str):
        module, kind = BUILT_IN[given]
        given = getattr(importlib.import_module(f"{__name__}.{module}"), kind)()
    return given if isinstance(given, Planner) else FunctionPlanner(given)
