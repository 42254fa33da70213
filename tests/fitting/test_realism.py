"""The realism targets at a small size, so that a change to the engine which breaks them shows at once."""

import re

import trajllm_graph as tg
from trajllm_graph.analysis.day_scores import score_days
from trajllm_graph.analysis.diaries import read_diaries
from trajllm_graph.analysis.stops import stops_of_run
from trajllm_graph.analysis.time_use import read_time_use, score_time_use, time_use_of_run
from trajllm_graph.fitting import tokyo
from trajllm_graph.settings import Settings
from trajllm_graph.simulation.shard import simulate_frames


def clock_scores(city, real_data):
    simulated = time_use_of_run(*simulate_frames(city, Settings(agents=5000, days=7)), city)
    return score_time_use(read_time_use(real_data / "kanto_time_use_2021.csv"), simulated)


def test_the_defaults_keep_the_kanto_clock(real_data):
    scores = clock_scores(tg.load_city("tokyo"), real_data)
    assert len(scores) == 36
    assert (scores["score"] <= scores["activity"].map({"sleep": 2.5, "work": 3, "travel": 1.5})).all()
    travel = scores[scores["activity"] == "travel"]
    assert (travel["simulated_minutes"] / travel["real_minutes"]).between(0.8, 1.2).all()


def test_recalibration_starts_afresh_and_moves_towards_the_clock(real_data, monkeypatch):
    spoilt = re.sub(r"night_shift = [\d.]+", "night_shift = 90", tg.load_city("tokyo").parameter_files["survey"])
    city = tg.load_city("tokyo").with_parameters(survey=spoilt)
    monkeypatch.setattr(tokyo, "load_city", lambda name: city)
    monkeypatch.setattr(tokyo, "build_city", lambda *files: city)
    monkeypatch.setattr(tokyo, "ROUNDS", [(3000, 1.0)] * 2)
    worst = clock_scores(city.with_parameters(**tokyo.refit(real_data)), real_data).groupby("activity")["score"].max()
    assert worst["work"] < 3.5  # about 5 before any round
    assert worst["travel"] < 1.6  # about 2


def test_victoria_is_within_target_on_households_that_were_held_out(real_data, tmp_path):
    stops = read_diaries(real_data / "victoria_diaries.csv.gz")
    held_out = stops["household"] % 2 == 0
    stops[~held_out].drop(columns="day").to_csv(tmp_path / "half.csv", index=False)
    agents, stays, trips = simulate_frames(tg.fit(diaries=tmp_path / "half.csv"), Settings(agents=5000, days=3))
    scores = list(score_days(stops[held_out], stops_of_run(stays, trips, agents)).values())
    assert max(scores[:4]) < 0.004
    assert max(scores[4:]) < 0.012
