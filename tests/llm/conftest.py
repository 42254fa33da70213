import os

import pytest


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch):
    """No test may reach a developer's own model or LangSmith project, nor wait long between retries."""
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setattr("trajllm_graph.llm.caller.FIRST_BACKOFF_SECONDS", 0.001)
