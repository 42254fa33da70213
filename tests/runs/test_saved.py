import json
import shutil

import pandas as pd
import pytest

import trajllm_graph as tg

TINY = {"agents": 8, "days": 2, "journal": 0}


@pytest.fixture(scope="module")
def run():
    return tg.simulate(**TINY)


@pytest.mark.parametrize("date", ["2025-04-08", "2025/4/8", "20250408", pd.Timestamp("2025-04-08", tz="Asia/Tokyo")])
def test_a_date_may_be_text_or_a_timestamp(run, date):
    assert set(run.read("stays", "date", agents=3, dates=[date]).date) == {run.dates[1]}
    pd.testing.assert_frame_equal(run.day(3, date), run.day(3, run.dates[1]))


@pytest.mark.parametrize("start", ["08/04/2025", "86400", "2025111", "2025-02-30", "2025-04-08 18:00:00"])
def test_an_unclear_date_is_refused(start):
    with pytest.raises(tg.InputError, match="YYYY-MM-DD"):
        tg.simulate(start=start)


@pytest.mark.parametrize(
    "change", [{"days_done": "2"}, {"days_done": 9}, {"shards": []}, {"counts": None}, {"timezone": "Mars"}]
)
def test_a_manifest_with_wrong_values_is_damaged(run, tmp_path, change):
    run.save(tmp_path).layout.manifest.write_text(json.dumps(run.manifest | change))
    with pytest.raises(tg.InputError, match=r"run\.json is damaged"):
        tg.load_run(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda run: shutil.rmtree(run.layout.day("trips", 1)),
        lambda run: run.agents[:5].to_parquet(run.layout.agents),
        lambda run: run.agents.drop(columns="age").to_parquet(run.layout.agents),
        lambda run: (run.layout.shards / "shard-00000.json").write_text('{"days": "x"}'),
    ],
)
def test_a_damaged_run_is_refused_before_it_is_changed(run, tmp_path, damage):
    damage(run.save(tmp_path))
    with pytest.raises(tg.InputError, match="damaged"):
        tg.resume(tmp_path, days=3)
    assert tg.Run(tmp_path).manifest == run.manifest


def test_the_current_folder_can_take_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tg.simulate(out=".", **TINY)
    assert tg.load_run(".").finished
    assert not list(tmp_path.glob(".*"))


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    tg.simulate(out="~/run", **TINY)
    assert tg.load_run("~/run").path == tmp_path / "run"
