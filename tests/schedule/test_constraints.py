"""The constraints, directly and against planners that ignore them."""

import numpy as np
import pandas as pd
import pytest

import trajllm_graph as tg
from tests.invariants import assert_feasible
from tests.shards import first_shard
from trajllm_graph.clock import clock_minutes
from trajllm_graph.schedule.schedule import Schedule
from trajllm_graph.settings import Settings
from trajllm_graph.vocabulary import AT_HOME, NOWHERE, Activity, Category, Decider

CLOSURE = {"from": "2025-04-07", "hours": "12:00-14:00", "close": "grocery", "who": {"min_age": 65}}


@pytest.fixture(scope="module")
def today():
    return first_shard(Settings(agents=400), {"event": [CLOSURE]}).today()


def someone(today, query):
    return np.array([today.agents.query(query).agent_id.iloc[0]])


@pytest.mark.parametrize(
    ("who", "activity", "category", "allowed"),
    [
        ("age < 20", "leisure", "bar", False),
        ("age >= 20", "leisure", "bar", True),
        ("age < 18", "errand", "car_service", False),
        ("age < 15", "work", "home", False),
        ("role == 'retired'", "meal", "workplace", False),
        ("work_id.notna()", "meal", "workplace", True),
        ("age >= 20", "sleep", "museum", False),
        ("age < 7", "sleep", "home", True),
    ],
)
def test_who_may_do_what_where(today, who, activity, category, allowed):
    rows = today.agents.query(who).agent_id.to_numpy()
    found = today.constraints.allows(rows, Activity.parse(activity), np.full(len(rows), Category.parse(category)))
    assert set(found) == {allowed}


@pytest.mark.parametrize(
    ("who", "category", "start", "end", "admitted"),
    [
        ("age > 30", "museum", "10:00", "12:00", True),
        ("age > 30", "museum", "18:00", "20:00", False),
        ("age > 30", "museum", "06:00", "10:00", False),
        ("age >= 65", "grocery", "11:00", "12:30", False),
        ("age >= 65", "grocery", "14:00", "14:30", True),
        ("age < 65", "grocery", "11:00", "12:30", True),
        ("age < 20", "bar", "20:00", "21:00", False),
    ],
)
def test_a_stay_must_fit_the_hours_the_closures_and_the_person(today, who, category, start, end, admitted):
    place = np.flatnonzero(today.places.category == category)[:1]
    activity = np.array([Activity.SHOPPING if category == "grocery" else Activity.LEISURE])
    times = (np.array([clock_minutes(time)]) for time in (start, end))
    assert today.constraints.admits(someone(today, who), activity, place, *times) == [admitted]


def test_home_is_always_open_and_nowhere_never(today):
    rows, sleep, start, end = np.zeros(2, int), np.full(2, Activity.SLEEP), np.zeros(2, int), np.full(2, 1440)
    assert today.constraints.admits(rows, sleep, np.array([AT_HOME, NOWHERE]), start, end).tolist() == [True, False]


@pytest.mark.parametrize("seed", range(5))
def test_any_schedule_is_made_allowed_and_only_what_was_not_is_changed(today, seed):
    rng, rows = np.random.default_rng(seed), np.arange(400)
    until = np.tile(np.linspace(36, 1440, 40).astype(int), (400, 1))
    asked = Schedule(
        *(rng.integers(0, len(kind), until.shape) for kind in (Activity, Category)), until, until * 0 + Decider.LLM
    )
    was_allowed = today.constraints.allows(rows[:, None], asked.activity, asked.category)
    assert today.constraints.enforce(repaired := asked.copy(), rows) == (~was_allowed).sum()
    assert today.constraints.allows(rows[:, None], repaired.activity, repaired.category).all()
    assert ((repaired.decided_by == Decider.LLM) == was_allowed).all()
    assert ((repaired.category == asked.category) & (repaired.activity == asked.activity))[was_allowed].all()


def to_the_bar(table, today):
    evening = table.start.between("17:00", "21:00")
    table.loc[evening, ["activity", "category"]] = ["leisure", "bar"]
    return table


class BarCrawl(tg.Planner):
    def reconsiders(self, agent):
        return "17:00" < agent.now < "21:00" and not agent.revisions

    def revise(self, agent):
        return "leisure@bar to 22:00"


@pytest.mark.parametrize(
    "plugin",
    [
        {"planner": to_the_bar},
        {"planner": BarCrawl()},
        *({"nodes": [tg.Node(to_the_bar, after)]} for after in ("plan_together", "choose_activity")),
    ],
)
def test_nothing_sends_a_child_to_a_bar(plugin):
    run = tg.simulate(agents=300, days=1, journal=0, **plugin)
    stays = run.stays.merge(run.agents, on="agent_id")
    assert_feasible(run)
    assert (stays.category == "bar").sum() > 100 and stays.age[stays.category == "bar"].min() >= 20
    assert run.summary()["repairs"] >= stays.query("7 <= age < 20").agent_id.nunique() / 2
    assert "fallback" in set(stays.decided_by[stays.age < 20])


@pytest.mark.parametrize("seed", range(3))
def test_a_planner_of_nonsense_still_gives_feasible_days(seed):
    def nonsense(plans, today):
        rng, count = np.random.default_rng([seed, today.date.day]), 8 * len(today.agents)
        words = {"activity": Activity.labels(), "category": Category.labels()}
        columns = {name: rng.choice(values, count) for name, values in words.items()}
        columns["until"] = today.day.labels[np.sort(rng.integers(1, 1441, (count // 8, 8))).ravel()]
        return pd.DataFrame({"agent_id": np.repeat(today.agents.agent_id.to_numpy(), 8), **columns})

    assert_feasible(
        tg.simulate(agents=200, days=2, start="2025-04-10", seed=seed, scenario="typhoon", planner=nonsense)
    )
