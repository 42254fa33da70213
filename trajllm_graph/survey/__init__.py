"""The statistical model that drafts every day, whose parameters are a city's survey.toml."""

from trajllm_graph.survey.model import History, SurveyModel

__all__ = ["History", "SurveyModel"]
