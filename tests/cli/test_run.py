import json
import subprocess
import sys

import pandas as pd
import pytest

import trajllm_graph as tg
from trajllm_graph.cli import main


@pytest.fixture
def trajllm(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def call(*args):
        monkeypatch.setattr(sys, "argv", ["trajllm", *args])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


def test_run_prints_a_summary_a_day_and_what_to_try(trajllm, tmp_path):
    status, out, _ = trajllm("run", "--agents", "20", "--days", "1")
    assert status == 0
    assert all(words in out for words in ("20 synthetic people", "generated", "04:00–", "trajllm serve runs/run-1"))
    manifest = json.loads((tmp_path / "runs/run-1/run.json").read_text())
    assert manifest["synthetic"] is True
    stays = pd.read_parquet(tmp_path / "runs/run-1/stays.parquet")
    assert len(stays) == manifest["counts"]["stays"]
    assert str(stays.start.dt.tz) == "Asia/Tokyo"


def test_the_command_line_wins_over_the_config(trajllm, tmp_path):
    (tmp_path / "run.toml").write_text('Agents = 5\ndays = 3\njournal = 0\nstart = 2025-05-01\nout = "here"')
    result = json.loads(trajllm("run", "--config", "run.toml", "--days", "1", "--json")[1])
    assert (result["agents"], result["days"], result["start"]) == (5, 1, "2025-05-01")
    assert json.loads(trajllm("resume", "here", "--days", "2", "--json")[1])["days"] == 2


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--agents 0", "agents"),
        ("--days 99999", "3660"),
        ("--start tomorrow", "start"),
        ("--planner oracle", "llm-day"),
        ("--city atlantis", "atlantis"),
        ("--personas missing.csv", "no such file"),
        ("--scenario missing.toml", "typhoon"),
        ("--journal some", "journal"),
        ("--workers 0", "workers"),
    ],
)
def test_a_mistake_gives_one_message_and_no_folder(trajllm, tmp_path, args, message):
    status, out, err = trajllm("run", "--out", "run", *args.split())
    assert (status, out) == (1, "")
    assert message in err
    assert len(err.strip().splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_out_never_overwrites(trajllm, week):
    status, _, err = trajllm("run", "--out", str(week.path))
    assert status == 1
    assert "never overwritten" in err
    assert len(tg.load_run(week.path).agents) == 300


def test_help_imports_nothing_heavy():
    code = (
        "import sys, trajllm_graph.cli; print(sorted({'numpy', 'pandas', 'pydantic', 'langgraph'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
