import pytest


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("trajllm_graph.llm.caller.FIRST_BACKOFF_SECONDS", 0.001)
