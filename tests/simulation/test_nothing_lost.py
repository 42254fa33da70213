"""Refusals, kills and files that are held open leave the user's work as it was."""

import itertools
import os
import signal
from pathlib import Path

import pytest
from click.testing import CliRunner
from tenacity import stop_after_attempt

import trajllm_graph as tg
from tests.invariants import assert_same_tables
from tests.llm.servers import ModelServer, Raw
from tests.simulation.crashes import PROCESSES, _kill, _strike_at_write
from trajllm_graph import files
from trajllm_graph.cli import trajllm
from trajllm_graph.persona import population

TINY = {"agents": 8, "days": 2, "journal": 0}
KEY = "sk-test-0123456789abcdef"


@pytest.fixture(scope="module")
def run():
    return tg.simulate(**TINY)


@pytest.fixture
def paid(tmp_path, monkeypatch):
    """A finished run, and the server that it used, which checks the key."""
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with ModelServer(key=KEY) as server:
        yield tg.simulate(planner="llm-day", agents=1, days=1, base_url=server.url, out=tmp_path / "run"), server


def test_a_refused_resume_leaves_a_finished_run_finished(paid, monkeypatch):
    run, server = paid
    for key, options in ((KEY, {"budget": 0}), ("", {}), ("wrong", {"base_url": server.url})):
        monkeypatch.setenv("OPENAI_API_KEY", key)
        with pytest.raises(tg.TrajLLMError):
            tg.resume(run, days=2, **options)
        assert tg.Run(run.path).manifest == run.manifest
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert len(tg.resume(run, days=2).dates) == 2


def test_a_stopped_resume_keeps_the_account_of_calls_that_may_be_billed(paid):
    run, _ = paid
    budget = run.manifest["model"]["dollars"] + 0.002
    with ModelServer(lambda call: Raw(status=504)) as server, pytest.raises(tg.RunStopped, match="--days 2"):
        tg.resume(run, days=2, base_url=server.url, budget=budget)
    assert tg.Run(run.path).manifest["model"]["unconfirmed_dollars"] > 0


def test_a_refused_fork_leaves_no_folder_and_an_empty_one_empty(paid, tmp_path, monkeypatch):
    run, server = paid
    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    (tmp_path / "empty").mkdir()
    for name in ("fork", "empty"):
        with pytest.raises(tg.InputError, match="key was refused"):
            tg.fork(run, "2025-04-08", days=2, base_url=server.url, out=tmp_path / name)
    assert {path.name for path in tmp_path.iterdir()} == {"run", "empty"}
    assert not list((tmp_path / "empty").iterdir())


@pytest.mark.parametrize("name", ["survey.toml", "city.json", "places.parquet", "added/table.npy"])
def test_a_run_whose_city_was_edited_does_not_go_on(run, tmp_path, name):
    copy = run.save(tmp_path / "run")
    (copy.layout.city / name).parent.mkdir(exist_ok=True)
    with (copy.layout.city / name).open("a") as file:
        file.write("\n")
    for go_on in (lambda: tg.resume(copy, days=3), lambda: tg.fork(copy, "2025-04-08", out=tmp_path / "fork")):
        with pytest.raises(tg.InputError, match=f"city was edited.*: {name} in"):
            go_on()
    assert tg.load_run(copy.path).manifest == run.manifest
    assert list(tmp_path.iterdir()) == [copy.path]


def test_a_file_managers_litter_is_no_edit(run, tmp_path):
    (run.save(tmp_path).layout.city / ".DS_Store").write_text("icons")
    assert tg.resume(tmp_path, days=3).finished


def fill(folder, killed_at=None):
    if killed_at:
        _strike_at_write(killed_at, _kill)
    with files.new_folder(folder) as scratch:
        (scratch / "city").mkdir()
        for name in ("run.json", "agents.parquet", "city/city.json"):
            (scratch / name).write_text(name)


def killed(folder, write):
    folder.mkdir()
    process = PROCESSES.Process(target=fill, args=(folder, write))
    process.start()
    process.join(60)
    return process.exitcode == -signal.SIGKILL


def test_a_folder_can_be_used_again_after_a_kill_at_any_write(run, tmp_path):
    half_filled = 0
    for write in itertools.takewhile(lambda write: killed(tmp_path / str(write), write), itertools.count(1)):
        folder = tmp_path / str(write)
        half_filled += any(folder.glob("[!.]*"))
        (folder / "notes.txt").write_text("mine")
        with pytest.raises(tg.InputError, match="already exists"):
            run.save(folder)
        (folder / "notes.txt").unlink()
        assert files.fingerprints(run.save(folder).path) == files.fingerprints(run.path)
        assert not list(folder.glob(".*"))
    assert half_filled == 2


def test_two_processes_cannot_fill_one_folder(tmp_path):
    with files.new_folder(tmp_path) as scratch:
        (scratch / "first.json").touch()
        with pytest.raises(tg.InputError, match="Another process"):
            fill(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["first.json"]


@pytest.mark.parametrize(
    "command",
    [
        "run --out mine.csv",
        "fork RUN --at 2025-04-08 --out mine.csv",
        "personas --out mine.csv",
        "export RUN --format csv --out mine.csv",
        "evaluate RUN --out mine.csv",
        "compare RUN RUN --out mine.csv",
        "scenario rain --out mine.csv",
        "fit --diaries mine.csv --out mine.csv",
    ],
)
def test_no_command_overwrites_a_file(run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("mine.csv").write_text("mine")
    result = CliRunner().invoke(trajllm, [str(run.path) if word == "RUN" else word for word in command.split()])
    assert "never overwritten" in str(result.exception)
    assert Path("mine.csv").read_text() == "mine"


def test_a_file_that_appears_during_an_export_is_kept(run, tmp_path):
    out = tmp_path / "stays.csv"
    with pytest.raises(tg.InputError, match="never overwritten"):
        run.export("csv", out, progress=lambda done, total: out.write_text("mine"))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def hold_open(monkeypatch, is_held):
    """Refuse, as Windows does, to delete, replace or rename what another process has open."""

    def guarded(function):
        def call(*paths, **options):
            if held := next((path for path in map(Path, paths) if path.exists() and is_held(path)), None):
                raise PermissionError(13, "Access is denied", str(held))
            return function(*paths, **options)

        return call

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))


def test_a_run_waits_for_readers_and_never_removes_what_its_workers_read(tmp_path, monkeypatch):
    monkeypatch.setattr(population, "SHARD_SIZE", 4)
    alone, asked = tg.simulate(**TINY), itertools.count()
    hold_open(monkeypatch, lambda path: path.name == "lease" or (path.suffix != ".lock" and next(asked) % 3 == 0))
    assert_same_tables(tg.simulate(**TINY, workers=2, out=tmp_path / "run"), alone)


def test_a_file_that_stays_open_stops_a_run_that_can_be_resumed(run, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(tg.RunStopped, match=r"run\.json is open in another program"):
        patch.setattr(files.when_free, "stop", stop_after_attempt(2))
        hold_open(patch, lambda path: path.name == "run.json")
        tg.simulate(**TINY, out=tmp_path / "run")
    assert_same_tables(tg.resume(tmp_path / "run"), run)
