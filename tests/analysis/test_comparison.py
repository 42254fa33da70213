import json

import pandas as pd
import pytest

import trajllm_graph as tg

SHINJUKU = {"lat": 35.69, "lon": 139.70, "radius_km": 3}
STALL = {"name": "<script>alert(1)</script> $x^$", "category": "grocery", "lat": 35.6, "lon": 139.6, "attraction": 1e5}
SCENARIO = {
    "event": [{"from": "2025-04-09", "area": SHINJUKU, "close": "all"}, {"from": "2025-04-09", "open": [STALL]}]
}


@pytest.fixture(scope="module")
def closed(week):
    return tg.fork(week, "2025-04-09", SCENARIO, days=4)


@pytest.fixture(scope="module")
def change(week, closed):
    return tg.compare(week, closed)


def test_a_fork_is_compared_from_its_date_to_the_last_in_common(week, change):
    assert change.paired
    assert change.dates == week.dates[2:4]
    assert "different dates" in change.notes[0]
    assert "before the fork on 2025-04-09" in change.notes[1]


def test_the_figures_are_those_of_the_tables(week, closed, change):
    for side, run in (("a", week), ("b", closed)):
        stays, trips = (run.read(name, dates=change.dates) for name in ("stays", "trips"))
        home, visits = stays.query("category == 'home'"), (~trips["destination_id"].str.startswith("home-")).sum()
        expected = {
            "trips": len(trips) / 600,
            "km": trips["distance_km"].sum() / 600,
            "hours_at_home": (home["end"] - home["start"]).sum() / pd.Timedelta(hours=600),
            "visits": visits / 600,
            "car_share": (trips["mode"] == "car").mean(),
        }
        assert change.overall[side][list(expected)].to_dict() == pytest.approx(expected)
        assert [change.by_category[side].sum(), change.by_square[side].sum()] == pytest.approx([visits / 600] * 2)
        assert change.by_day[side].xs("trips", level="measure").mean() == pytest.approx(expected["trips"])
        women = run.agents.query("sex == 'female'")["agent_id"]
        assert change.by_group.loc[("female", "trips"), side] == trips["agent_id"].isin(women).sum() / 2 / len(women)
    assert change.by_area.xs("km", level="measure")["people"].sum() == 300


def test_the_map_shows_the_closure_and_the_new_place(change):
    squares = change.by_square
    inside = squares[(abs(squares["lat"] - 35.69) < 0.012) & (abs(squares["lon"] - 139.70) < 0.012)]
    assert inside["a"].sum() > 0 == inside["b"].sum()
    assert squares.loc[squares["change"].idxmax(), "near"] == STALL["name"]


def test_pairing_at_least_halves_the_intervals(week):
    local = tg.fork(week, "2025-04-09", {"event": SCENARIO["event"][:1]}, days=4)
    paired, unpaired = (tg.compare(a, local) for a in (week, tg.simulate(agents=280, days=4, seed=1, journal=0)))
    assert 0 < paired.agents_changed < 150
    assert not unpaired.paired
    assert "independent samples" in unpaired.notes[0]
    assert (paired.overall.eval("high - low") < unpaired.overall.eval("high - low") / 2).all()


def test_a_run_does_not_differ_from_itself(week):
    same = tg.compare(week, week.path, last="2025-04-07")
    assert same.agents_changed == 0
    assert (same.overall[["change", "low", "high"]] == 0).all(axis=None)
    assert "identical on these dates" in repr(same)


def test_identical_first_days_are_pointed_out(week, closed):
    assert "identical before 2025-04-09" in tg.compare(week, closed, "2025-04-08", "2025-04-09").notes[0]


def test_the_report_stands_alone_and_keeps_names_as_text(change):
    page = change.html()
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert page.count("<img") == page.count('src="data:image/svg+xml') == 4
    assert json.loads(json.dumps(change.to_dict(), allow_nan=False))["synthetic"] is True


def test_dates_outside_the_runs_are_refused(week):
    with pytest.raises(tg.InputError, match="no date from 2026-01-01"):
        tg.compare(week, week, first="2026-01-01")
    with pytest.raises(tg.InputError, match="no date in common"):
        tg.compare(week, tg.simulate(agents=1, days=1, start="2024-01-01", journal=0))
