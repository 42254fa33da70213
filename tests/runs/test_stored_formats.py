"""Runs and cities that released versions wrote. Never regenerate a fixture: add one for each new format version."""

import json
import tomllib
from pathlib import Path

import pytest

import trajllm_graph as tg
from tests.invariants import assert_feasible
from trajllm_graph.destination.parameters import Parameters

RUN_V1 = Path(__file__).parents[1] / "fixtures" / "run-v1"  # of a made-up town, and without its Chroma store
RUN_V2 = RUN_V1.with_name("run-v2")  # of the same town, with a category, a persona column and a node of its own


def test_a_version_1_run_opens_whole():
    run = tg.load_run(RUN_V1)
    assert (len(run.agents), len(run.stays), len(run.trips)) == (12, 325, 62)
    assert run.trips.distance_km.sum() == pytest.approx(87.04)
    assert len(run.memories(0)) == 4
    assert "Example clinic 14" in run.recall(0, "clinic").text.iloc[0]
    assert_feasible(run)


def test_a_version_1_run_goes_on_under_its_scenario(tmp_path):
    run = tg.resume(tg.load_run(RUN_V1).save(tmp_path / "run"), days=10)
    assert_feasible(run)
    assert run.read("stays", dates=run.dates[:3]).equals(tg.load_run(RUN_V1).stays)
    assert "cafe" not in set(run.read("stays", dates=run.dates[2:]).category)


def test_a_stored_scenario_that_would_now_be_refused_keeps_its_meaning(tmp_path):
    run = tg.load_run(RUN_V1).save(tmp_path / "run")
    run.manifest["scenario"]["event"] += [
        {"from": "2030-01-01"},
        {"from": str(run.dates[-1]), "hours": "9-5", "close": "all"},
    ]
    run.layout.manifest.write_text(json.dumps(run.manifest))
    for longer in (tg.fork(run, run.dates[-1], days=5), tg.resume(run, days=5)):
        stays = longer.read("stays", dates=longer.dates[3:])
        assert set(stays.category[stays.start.dt.hour >= 9]) == {"home"}
        assert len(longer.memories(11))


def test_a_version_1_city_opens_and_simulates():
    city = tg.load_city(RUN_V1 / "city")
    assert (len(city.places), city.timezone) == (58, "Europe/Helsinki")
    assert_feasible(tg.simulate(city, agents=30, days=2, journal=0))


def test_a_version_1_citys_parameters_keep_their_values_under_their_new_names():
    stored = tomllib.loads((RUN_V1 / "city" / "destinations.toml").read_text(encoding="utf-8"))
    read = Parameters.of(tg.load_city(RUN_V1 / "city"))
    renamed = read.physical.size_exponent, read.physical.return_weight, read.physical.anchor_decay, read.detour
    assert renamed == (*map(stored["physical"].get, ("fame", "loyalty", "heading_decay")), stored["pull"])


def test_a_version_2_run_opens_whole_and_goes_on_with_its_node(tmp_path):
    def outings(stays, today):  # the run has the hash of this very text
        return stays[stays.category != "home"].groupby("agent_id").size().reset_index(name="outings")

    run = tg.load_run(RUN_V2)
    assert (len(run.stays), len(run.trips), len(run.read("outings")), run.agents.income.sum()) == (323, 62, 25, 66)
    assert (run.stays.category == "sauna").sum() == 6 and len(run.memories(0)) == 4
    longer = tg.resume(run.save(tmp_path / "run"), days=5, nodes=[tg.Node(outings, "agent_day")])
    assert_feasible(longer)
    assert longer.read("outings").date.nunique() == 5
