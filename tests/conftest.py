import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("TRAJLLM_DATA", Path(__file__).parents[1] / "datasets"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of real datasets that docs/data.md lists."""
    if not DATA.is_dir():
        pytest.skip("the real datasets are not here: set TRAJLLM_DATA to their folder")
    return DATA


@pytest.fixture(scope="session")
def week(tmp_path_factory):
    """A saved week of 300 people in the built-in Tokyo. Read it; never change it."""
    import trajllm_graph as tg

    return tg.simulate(agents=300, days=7, journal=10, out=tmp_path_factory.mktemp("week") / "run")


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch):
    """No test may reach a developer's own model or LangSmith project."""
    for name in [name for name in os.environ if name.startswith(("OPENAI_", "LANGSMITH_", "LANGCHAIN_"))]:
        monkeypatch.delenv(name)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"a skip fails in CI: {report.longrepr}"
    return report
