import datetime as dt
from dataclasses import replace
from functools import cache

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trajllm_graph as tg
from tests.invariants import assert_feasible, assert_same_tables
from tests.shards import day_in_cohorts, first_shard
from trajllm_graph.city.location import Region
from trajllm_graph.settings import Settings


@cache
def tokyo_without(*categories):
    city = tg.load_city("tokyo")
    return replace(city, places=city.places[~city.places.category.isin(categories)].reset_index(drop=True))


def test_the_week_is_feasible(week):
    assert_feasible(week)


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**62),
    agents=st.sampled_from([1, 2, 7, 150, 400]),
    start=st.dates(dt.date(2020, 1, 1), dt.date(2030, 1, 1)),
    destinations=st.sampled_from(["physical", "paper"]),
)
def test_every_run_is_feasible(seed, agents, start, destinations):
    assert_feasible(tg.simulate(agents=agents, days=2, seed=seed, start=start, destinations=destinations, journal=0))


@pytest.mark.parametrize(("start", "hours"), [("2025-03-29", 23), ("2025-10-25", 25)])
def test_days_are_covered_when_the_clocks_change(start, hours):
    city = replace(tg.load_city("tokyo"), timezone="Europe/Helsinki").located_in(Region("FI", 60))
    run = tg.simulate(city, agents=500, days=2, start=start, journal=0)
    assert_feasible(run)
    first = run.stays[run.stays.date == run.dates[0]]
    assert first.end.max() - first.start.min() == pd.Timedelta(hours=hours)


def test_a_city_may_lack_categories():
    missing = ("grocery", "restaurant", "gym", "worship", "medical", "preschool")
    run = tg.simulate(tokyo_without(*missing), agents=400, days=2, journal=0)
    assert_feasible(run)
    assert not run.stays.category.isin(missing).any()
    assert (run.stays.activity == "shopping").any()


def test_cohort_width_changes_nothing():
    def simulate(width):
        shard = first_shard(Settings(agents=40, seed=3))
        return [day_in_cohorts(shard, width) for _ in range(2)]

    assert simulate(1) == simulate(7) == simulate(40)


def test_the_journal_changes_no_table(week):
    assert_same_tables(week, tg.simulate(agents=300, days=7, journal=0))


def test_another_seed_gives_other_days(week):
    assert not tg.simulate(agents=300, days=1, seed=1, journal=0).stays.equals(week.read("stays", dates=week.dates[:1]))


def test_a_public_holiday_is_not_a_working_day():
    run = tg.simulate(agents=600, days=2, start="2025-04-28", journal=0)  # the Tuesday is Showa Day
    at_work = run.stays[run.stays.category == "workplace"].groupby("date").agent_id.nunique()
    assert at_work.iloc[1] < 0.6 * at_work.iloc[0]


def test_lives_vary():
    run = tg.simulate(agents=2000, days=2, journal=0)
    stays, trips = run.stays, run.trips
    assert ((stays.activity == "work") & (stays.category == "home")).any()
    assert ((stays.category == "workplace") & (stays.end.dt.strftime("%H:%M") == "04:00")).any()
    assert (trips.depart.dt.hour == 5).any()
    assert (trips.arrive.dt.hour == 0).any()
    assert 0.1 < 1 - trips.groupby("date").agent_id.nunique().iloc[0] / 2000 < 0.4
    assert set(trips["mode"]) == {"walk", "bike", "transit", "car"}
