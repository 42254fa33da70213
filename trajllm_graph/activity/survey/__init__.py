"""The survey planner: a statistical model of the day, whose parameters are a city's survey.toml."""

from trajllm_graph.activity.survey.planner import History, SurveyPlanner

__all__ = ["History", "SurveyPlanner"]
