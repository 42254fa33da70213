import datetime as dt

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trajllm_graph as tg
from tests.invariants import assert_feasible, assert_same_tables, timeline
from trajllm_graph.geo import haversine_km
from trajllm_graph.persona.people import People
from trajllm_graph.persona.ties import ties
from trajllm_graph.scenario.events import example_scenarios, load_scenario

MONDAY, TUESDAY, WEDNESDAY = (dt.date(2025, 4, day) for day in (7, 8, 9))
SHINJUKU = {"lat": 35.69, "lon": 139.70}
SIZE = {"agents": 1000, "days": 3, "journal": 0}


def under(*events, **options):
    scenario = {"event": [{"from": TUESDAY, "to": TUESDAY} | event for event in events]}
    run = tg.simulate(scenario=scenario, **SIZE | options)
    assert_feasible(run)
    return run


def on(table, date=TUESDAY):
    return table[table.date == date].reset_index(drop=True)


def at(clock, date=TUESDAY):
    return pd.Timestamp(f"{date} {clock}", tz="Asia/Tokyo")


@pytest.fixture(scope="module")
def baseline():
    return tg.simulate(**SIZE)


def test_an_event_on_other_days_changes_nothing(baseline):
    with pytest.warns(UserWarning, match="No event"):
        later = tg.simulate(scenario={"event": [{"from": "2030-01-01", "curfew": True}]}, **SIZE)
    assert_same_tables(baseline, later)
    assert_same_tables(baseline, under({"description": "Nothing happens"}))


@pytest.mark.parametrize("name", example_scenarios())
def test_examples_run_and_leave_earlier_days_alone(week, name):
    run = tg.simulate(agents=300, days=7, journal=0, scenario=name)
    assert_feasible(run)
    for date in (MONDAY, TUESDAY):
        pd.testing.assert_frame_equal(on(run.stays, date), on(week.stays, date))
    assert not run.stays.equals(week.stays)


def test_people_substitute_for_closed_categories(baseline):
    closed = ["restaurant", "casual_dining"]
    run = under({"close": closed})
    stays = on(run.stays)
    assert on(baseline.stays).category.isin(closed).any()
    assert not stays.category.isin(closed).any()
    assert ((stays.decided_by == "scenario") & (stays.activity == "meal") & (stays.category != "home")).any()
    assert on(run.stays, WEDNESDAY).category.isin(closed).any()


def test_a_local_closure_leaves_everyone_else_alone(baseline):
    run = under({"close": "all", "area": SHINJUKU | {"radius_km": 1.5}})

    def inside(stays):
        return (haversine_km(stays.lat, stays.lon, *SHINJUKU.values()) < 1.49) & (stays.category != "home")

    before, after = on(baseline.stays), on(run.stays)
    assert not inside(after).any()
    touched = set(before.agent_id[inside(before)])
    household = run.agents.household_id
    others = set(run.agents.agent_id[household.isin(household[list(touched)])])
    others |= set(ties(People.from_table(run.agents, run.city, 0))[:, list(others)].ravel())
    changed = set(pd.concat([before, after]).drop_duplicates(keep=False).agent_id)
    assert touched <= changed <= others
    assert len(changed) < 200


def test_only_the_group_and_those_tied_to_it_change(baseline):
    run = under({"at_home": "work", "who": {"sex": "male", "min_age": 50}})
    agents = run.agents
    group = agents[(agents.sex == "male") & (agents.age >= 50) & agents.employed]
    stays = on(run.stays)
    assert not (stays.agent_id.isin(group.agent_id) & (stays.category == "workplace")).any()
    assert stays[stays.agent_id.isin(group.agent_id) & (stays.activity == "work")].agent_id.nunique() > len(group) / 2
    near = set(agents.agent_id[agents.household_id.isin(group.household_id)])
    partners = ties(People.from_table(agents, run.city, 0))
    for _ in range(2):
        near |= set(partners[:, list(near - {-1})].ravel())
    assert set(pd.concat([on(baseline.stays), stays]).drop_duplicates(keep=False).agent_id) <= near


def test_nobody_is_out_during_a_curfew():
    parts = timeline(under({"curfew": True, "hours": "19:00-07:30"}))
    during = parts[(parts.end > at("19:00")) & (parts.start < at("07:30", WEDNESDAY))]
    assert not during.trip.any()
    assert during.origin_id.str.startswith("home-").all()


def test_a_stopped_mode_is_not_used_and_a_slowed_one_is_slower(baseline):
    def car_speed(trips):
        trips = trips[(trips["mode"] == "car") & trips.distance_km.between(2, 8)]
        return trips.distance_km.sum() / (trips.arrive - trips.depart).dt.total_seconds().sum()

    trips = on(under({"stop": "transit", "slow": {"car": 0.5}}).trips)
    assert "transit" not in set(trips["mode"])
    assert car_speed(trips) < 0.62 * car_speed(on(baseline.trips))


def test_a_mode_stopped_for_some_is_not_used_on_their_households_trips():
    run = under({"stop": ["car", "bike"], "who": {"max_age": 12}, "hours": "07:00-22:00"})
    trips = on(run.trips)
    trips = trips[(trips.arrive > at("07:00")) & (trips.depart < at("22:00"))]
    assert set(trips["mode"][trips.agent_id.map(run.agents.age) <= 12]) == {"walk", "transit"}


def test_bad_weather_keeps_people_in_and_they_catch_up(baseline):
    run = under({"weather": 0.9})
    assert len(on(run.trips)) < 0.6 * len(on(baseline.trips))
    shopping = [(on(each.trips, WEDNESDAY).purpose == "shopping").sum() for each in (run, baseline)]
    assert shopping[0] > 1.1 * shopping[1]


def test_new_places_and_crowds_draw_people_only_while_they_are_there(baseline):
    shop = SHINJUKU | {"name": "Mall", "category": "other_shop", "attraction": 50_000}
    run = under({"open": [shop]}, {"crowd": SHINJUKU | {"name": "Concert", "share": 0.2}, "hours": "19:00-21:00"})
    names = run.stays.place_id.map(run.city.places.set_index("place_id").name)
    assert (names == "Mall").sum() > 5
    assert 60 < (names == "Concert").sum() <= 230
    assert set(run.stays.date[names.isin(["Mall", "Concert"])]) == {TUESDAY}
    pd.testing.assert_frame_equal(on(run.stays, MONDAY), on(baseline.stays, MONDAY))


HOURS = st.sampled_from(["04:00-09:00", "08:00-12:00", "12:30-13:00", "17:00-02:00", "22:00-06:00", "03:00-04:30"])
EFFECTS = st.sampled_from(
    [
        {"close": "all"},
        {"close": ["preschool", "workplace"]},
        {"curfew": True},
        {"at_home": ["work", "education"]},
        {"stop": ["transit", "car", "bike"]},
        {"slow": {"walk": 0.1, "transit": 0.1, "car": 0.2}},
        {"weather": 0.5},
        {"crowd": SHINJUKU | {"name": "Rally", "share": 1}, "hours": "10:00-23:00"},
    ]
)
SCOPES = st.fixed_dictionaries(
    {},
    optional={
        "hours": HOURS,
        "area": st.just(SHINJUKU | {"radius_km": 9}),
        "who": st.sampled_from([{"share": 0.5}, {"max_age": 4}, {"roles": "worker"}]),
    },
)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.builds(lambda scope, effect: scope | effect, SCOPES, EFFECTS), min_size=1, max_size=3),
    st.integers(0, 99),
)
def test_any_scenario_gives_feasible_days(events, seed):
    under(*events, agents=400, seed=seed)


def test_a_fork_equals_the_scenario_run_from_the_start(week, tmp_path):
    forked = tg.fork(week, WEDNESDAY, "shopping-centre", out=tmp_path / "fork")
    whole = tg.simulate(agents=300, days=7, journal=10, scenario="shopping-centre")
    assert_same_tables(forked, whole)
    assert forked.summary()["trips"] == len(whole.trips)
    pd.testing.assert_frame_equal(forked.memories(3), whole.memories(3))


def test_a_fork_refuses_an_event_before_its_date(week, tmp_path):
    with pytest.raises(tg.InputError, match="before the fork"):
        tg.fork(week, "2025-04-11", "pandemic", out=tmp_path / "fork")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("effect", [{"curfew": True}, {"slow": {"transit": 0.5, "car": 0.5}}, {"stop": "transit"}])
def test_a_short_event_leaves_alone_those_who_were_at_home_for_it(baseline, effect):
    out = timeline(baseline).query("trip or not origin_id.str.startswith('home')")
    out = out[(out.start < at("05:45")) & (out.end > at("04:45"))]
    friends, household = ties(People.from_table(baseline.agents, baseline.city, 0)), baseline.agents.household_id
    touched = household.isin(household[out.agent_id]).to_numpy()
    untouched = household.index[~touched & ~(touched[friends] & (friends >= 0)).any(axis=0)]
    run = under(effect | {"hours": "05:00-05:30"})
    assert len(untouched) > 500
    pd.testing.assert_frame_equal(*(each.read("stays", None, untouched, [TUESDAY]) for each in (baseline, run)))
    assert not on(run.stays).equals(on(baseline.stays))


def test_a_scenario_for_other_days_warns():
    with pytest.warns(UserWarning, match="No event of the scenario falls on .* 2025-06-02 to 2025-06-02"):
        tg.simulate(agents=5, days=1, journal=0, start="2025/6/2", scenario="typhoon")


def test_a_single_table_stands_for_a_list_of_one():
    bar = SHINJUKU | {"name": "New bar", "category": "bar"}
    single, listed = ({"event": wrap({"from": MONDAY, "open": wrap(bar)})} for wrap in (dict, lambda one: [one]))
    assert load_scenario(single) == load_scenario(listed)


@pytest.mark.parametrize("option", [{"workers": 0}, {"seed": 3}, {"days": 0}])
def test_a_fork_with_a_bad_option_leaves_no_folder(baseline, tmp_path, option):
    with pytest.raises(tg.InputError):
        tg.fork(baseline, TUESDAY, out=tmp_path / "fork", **option)
    assert not list(tmp_path.iterdir())
