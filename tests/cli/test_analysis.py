import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import trajllm_graph as tg
from trajllm_graph.analysis.report import Report
from trajllm_graph.cli import trajllm


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Report, "html", lambda report: report.title)  # drawing is slow, and tested elsewhere
    return lambda *args: CliRunner().invoke(trajllm, list(map(str, args)), catch_exceptions=False)


def test_evaluate_prints_tables_and_never_overwrites_a_report(command, week):
    before = sorted(week.path.rglob("*"))
    shown = command("evaluate", week.path).stdout
    assert all(part in shown for part in ("synthetic", "The clock [fitted]", "Floor", "evaluation-1.html"))
    result = json.loads(command("evaluate", week.path, "--json").stdout)
    assert Path(result["report"]) == Path("reports/evaluation-2.html")
    assert result["census"]["scores"]["age_sex"].keys() == {"score", "floor", "baseline"}
    with pytest.raises(tg.InputError, match="already exists"):
        command("evaluate", week.path, "--out", result["report"])
    assert sorted(week.path.rglob("*")) == before


def test_compare_takes_dates_and_can_skip_its_report(command, week):
    dates = ("--from", "2025-04-08", "--to", "2025-04-09")
    result = json.loads(command("compare", week.path, week.path, *dates, "--json", "--no-report").stdout)
    assert (result["from"], result["to"], result["paired"]) == ("2025-04-08", "2025-04-09", True)
    assert result["overall"]["km"]["change"] == 0
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("args", "message"),
    [(["evaluate", "nowhere"], "not a run"), (["evaluate", "--diaries", "x.csv"], "no such file")],
)
def test_a_mistake_leaves_nothing_behind(command, args, message):
    with pytest.raises(tg.InputError, match=message):
        command(*args)
    assert list(Path().iterdir()) == []
