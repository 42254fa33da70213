import asyncio
import json
import random
import shutil
import signal

import pandas as pd
import pytest

import trajllm_graph as tg
from tests.invariants import assert_days_covered, assert_same_tables
from tests.simulation.crashes import OPTIONS, SHARD_SIZE, crash
from trajllm_graph.persona import population


@pytest.fixture(scope="module")
def unbroken():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(population, "SHARD_SIZE", SHARD_SIZE)
        return tg.simulate(**OPTIONS)


def assert_same_run(run, unbroken):
    assert run.finished
    assert_same_tables(run, unbroken)
    assert run.manifest["counts"] == unbroken.manifest["counts"]
    assert len(pd.read_parquet(run.path / "stays.parquet")) == len(unbroken.stays)
    for agent in (0, 14, 20):
        pd.testing.assert_frame_equal(run.memories(agent), unbroken.memories(agent))


@pytest.mark.parametrize("seed", range(6))
def test_a_run_killed_again_and_again_ends_the_same(unbroken, tmp_path, seed):
    folder, draw = tmp_path / "run", random.Random(seed)
    assert crash(folder, "kill", draw.randint(35, 70)) == -signal.SIGKILL
    for _ in range(4):
        assert crash(folder, "kill", draw.randint(1, 30)) == -signal.SIGKILL
        with pytest.warns(UserWarning, match="unfinished"):
            partial = tg.load_run(folder)
        if partial.dates:
            assert_days_covered(partial)
            assert (pd.read_parquet(folder / "stays.parquet").groupby("date").agent_id.nunique() == 24).all()
    assert_same_run(tg.resume(folder), unbroken)


@pytest.mark.parametrize("fault", ["interrupt", "full disk"])
def test_an_interrupt_or_a_full_disk_loses_nothing(unbroken, tmp_path, fault):
    for write in (60, 21, 22, 23, 24):
        assert crash(tmp_path / "run", fault, write) == 3
    assert_same_run(tg.resume(tmp_path / "run"), unbroken)


def test_an_interrupt_while_the_folder_is_made_leaves_none(tmp_path):
    assert crash(tmp_path / "run", "interrupt", 8) == 3
    assert not list(tmp_path.iterdir())


def test_extending_a_moved_run_equals_running_it_whole(tmp_path):
    tg.simulate(agents=60, days=7, out=tmp_path / "here")
    shutil.move(tmp_path / "here", tmp_path / "there")
    assert_same_run(tg.resume(tmp_path / "there", days=14), tg.simulate(agents=60, days=14))
    with pytest.raises(tg.InputError, match="cannot be 3"):
        tg.resume(tmp_path / "there", days=3)


def test_a_second_runner_is_refused_and_a_reader_sees_whole_days(tmp_path):
    seen = []

    def meddle(done, total):
        with pytest.raises(tg.TrajLLMError, match="Another process"):
            tg.resume(tmp_path / "run")
        seen.append(tg.Run(tmp_path / "run").stays.date.nunique())

    tg.simulate(agents=10, days=3, journal=0, out=tmp_path / "run", progress=meddle)
    assert set(seen) == {0, 1, 2, 3}


def test_simulate_works_inside_an_event_loop():
    async def notebook_cell():
        return tg.simulate(agents=5, days=1, journal=0), await tg.asimulate(agents=5, days=1, journal=0)

    assert_same_tables(*asyncio.run(notebook_cell()))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", json.dumps({"format_version": 99}), "Upgrade"),
        ("run.json", "{", "damaged"),
        ("run.json", json.dumps({"format_version": 1}), "damaged"),
        ("stays.parquet/day-0001/shard-00000.parquet", "PAR1", "damaged.*day-0001"),
        ("agents.parquet", "", "damaged"),
    ],
)
def test_a_newer_or_damaged_run_gets_a_clear_message(unbroken, tmp_path, name, content, message):
    (unbroken.save(tmp_path / "run").path / name).write_text(content)
    with pytest.raises(tg.InputError, match=message):
        assert_days_covered(tg.load_run(tmp_path / "run"))
    with pytest.raises(tg.InputError, match=message):
        tg.resume(tmp_path / "run", days=9)
