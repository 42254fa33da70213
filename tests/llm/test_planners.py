"""Whole runs with a model: every planner is feasible, truthful and grounded, whatever the model says."""

import re
import threading

import pandas as pd
import pytest

import trajllm_graph as tg
from tests.invariants import assert_feasible, assert_same_tables
from tests.llm.replies import REASON, Recorded, nonsense, sensible
from tests.llm.servers import ModelServer, Raw
from tests.shards import day_in_cohorts, first_shard
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.client import Llm
from trajllm_graph.planners import shared
from trajllm_graph.settings import Settings

PLANNERS = ("llm-day", "llm-step", "llm-shared")
CLOSURE = {"event": [{"description": "Restaurants are shut\nby order", "from": "2025-04-07", "close": ["restaurant"]}]}


@pytest.fixture
def simulate(tmp_path_factory):
    def run(answer=sensible, **options):
        with ModelServer(answer) as server:
            options = {"agents": 12, "days": 1, "out": tmp_path_factory.mktemp("llm") / "run"} | options
            return tg.simulate(base_url=server.url, **options), server

    return run


@pytest.mark.parametrize("planner", PLANNERS)
def test_the_recorded_days_are_feasible_and_the_models(planner, simulate, real_data):
    run, server = simulate(Recorded(real_data / "recorded_llm_days.csv"), planner=planner)
    assert_feasible(run)
    assert (run.stays.decided_by == "llm").mean() > 0.7
    assert (run.manifest["model"]["calls"], run.manifest["model"]["tokens"]) == (len(server.requests), server.tokens)
    assert run.manifest["model"]["fallbacks"] == 0


@pytest.mark.parametrize(
    ("planner", "destinations"), [("llm-day", "llm"), ("llm-step", "paper"), ("llm-shared", "physical")]
)
def test_nonsense_still_gives_feasible_days(planner, destinations, simulate):
    run, _ = simulate(nonsense, planner=planner, destinations=destinations, scenario=CLOSURE, max_fallback_share=1)
    assert_feasible(run)
    assert run.summary()["repairs"] > 0
    assert "restaurant" not in set(run.stays.category)


@pytest.mark.parametrize("planner", PLANNERS)
def test_with_no_usable_reply_nothing_is_called_the_models(planner, simulate):
    run, _ = simulate(lambda _: Raw("No."), planner=planner, agents=3, max_fallback_share=1)
    assert_feasible(run)
    assert "llm" not in set(run.stays.decided_by)
    assert "fallback" in set(run.stays.decided_by)
    assert run.manifest["model"]["fallbacks"] == run.manifest["model"]["questions"]


def test_even_a_tiny_run_stops_when_most_questions_fall_back(simulate):
    with pytest.raises(tg.RunStopped, match="--max-fallback-share"):
        simulate(lambda _: Raw("No."), planner="llm-day", agents=1)


def test_the_model_writes_personas_but_not_their_demographics(simulate):
    run, server = simulate(planner="llm-day")
    sampled = tg.make_personas(agents=12)
    fixed = [column for column in sampled if column != "background" and not column.endswith("_places")]
    pd.testing.assert_frame_equal(run.agents[fixed], sampled[fixed], check_dtype=False)
    assert run.agents.background.str.startswith("Likes").all()
    assert (run.agents.leisure_places != sampled.leisure_places).any()
    assert not run.agents.query("age < 18").leisure_places.str.contains("bar").any()
    assert len(server.of_kind("personas")) == 2
    assert all("Likes quiet mornings" in call.data for call in server.of_kind("day"))


def test_summaries_are_the_models_reach_later_prompts_and_count_as_accesses(simulate):
    def answer(call):
        return {"summary": f"A memorable {call.data.split()[1][:-1]}."} if call.kind == "summary" else sensible(call)

    run, server = simulate(answer, planner="llm-day", agents=1, days=9, start="2025-04-23")
    recalled = [" ".join(call.lines("Memory")) for call in server.of_kind("day")]
    assert recalled[0] == ""
    assert "23 April: A memorable day." in recalled[1]
    assert "A memorable week." in recalled[-1]
    assert "A memorable month." in recalled[-1]
    assert len(server.of_kind("day")[-1].lines("Memory")) > 5  # more than those at hand: the index's too
    assert run.memories(0).query("level == 'week'").accesses.item() == 4


def test_a_plan_that_fails_is_asked_for_again_once_and_agents_hear_the_news(simulate):
    def stubborn(call):
        day = [("sleep", "home", "11:00"), ("meal", "restaurant", "12:00"), ("home", "home", "19:00")]
        day += [("leisure", "museum", "20:00"), ("home", "home", "23:00"), ("sleep", "home", "04:00")]
        plan = [dict(zip(("activity", "category", "until"), entry, strict=True)) for entry in day]
        return {"reason": REASON, "plan": plan} if call.kind in ("day", "replan") else sensible(call)

    options = {"planner": "llm-day", "agents": 2, "without": ["together"]}
    _, server = simulate(stubborn, **options, scenario=CLOSURE)
    assert [call.lines("Closed or out of reach") for call in server.of_kind("replan")] == [["leisure@museum"]] * 2
    assert all(call.lines("News") == ['"Restaurants are shut by order"'] for call in server.of_kind("day"))
    assert not any("Restaurants" in call.body["messages"][0]["content"] for call in server.requests)
    assert not simulate(**options)[1].of_kind("replan")


def test_each_step_sees_the_day_so_far_and_leaves_its_reason(simulate):
    run, server = simulate(planner="llm-step", agents=1)
    assert server.of_kind("step")[2].lines("So far") == ["sleep@home to 07:00, meal@home to 10:30"]
    assert list(run.stays.activity) == ["sleep", "meal", "shopping", "meal", "home", "sleep"]
    assert set(run.stays.reason) == {REASON}


def test_a_destination_is_the_offered_place_that_the_model_picked(simulate):
    def farthest(call):
        if call.kind == "pick":
            return {"reason": "picked", "place": call.schema["properties"]["place"]["enum"][-1]}
        return sensible(call)

    run, server = simulate(farthest, destinations="llm", days=2)
    names = run.city.places.set_index("place_id").name
    picked = set(names[run.stays.place_id[run.stays.reason == "picked"]])
    offered = [re.findall(r'^[A-H]: "(.*)", ([\d.]+) km', call.data, re.M) for call in server.of_kind("pick")]
    assert len(picked) > 3
    assert picked <= {places[-1][0] for places in offered}
    assert max(float(places[-1][1]) for places in offered) <= 10
    assert len(server.of_kind("recommend")) == len(offered)
    assert "llm" not in set(run.stays.decided_by)


def test_a_made_up_place_is_refused(simulate):
    def invent(call):
        return {"reason": "picked", "place": "4b7b884f"} if call.kind == "pick" else sensible(call)

    run, server = simulate(invent, destinations="llm", max_fallback_share=1)
    assert run.manifest["model"]["fallbacks"] == len(server.of_kind("recommend")) > 0
    assert run.stays.reason.isna().all()
    assert_feasible(run)


def test_one_slow_call_holds_up_nobody_else(simulate):
    other_is_done, calls, waited = threading.Event(), [], []
    slow = tg.make_personas(agents=3).name[0]

    def answer(call):
        calls.append(call.kind)
        if call.kind == "step" and slow in call.data and calls.count("step") > 1 and not waited:  # the first goes alone
            waited.append(other_is_done.wait(60))
        reply = sensible(call)
        if reply.get("until") == "04:00":
            other_is_done.set()
        return reply

    simulate(answer, planner="llm-step", agents=3)
    assert waited == [True]


def test_tables_do_not_depend_on_cohort_width_or_concurrency():
    def day(width, concurrency):
        settings = Settings(
            agents=6, planner="llm-step", destinations="llm", concurrency=concurrency, max_fallback_share=1
        )
        with ModelServer(nonsense) as server, Llm(settings, Access(server.url)) as llm:
            return day_in_cohorts(first_shard(settings, llm=llm), width)

    assert day(6, 16) == day(1, 1)


def test_the_pool_costs_the_same_for_any_population(simulate, monkeypatch):
    monkeypatch.setattr(shared, "DAYS_PER_POOL", 4)
    run, server = simulate(planner="llm-shared", agents=3000, days=2, journal=0)
    assert {call.kind for call in server.requests} == {"day"}
    assert len(server.requests) <= len(shared.KINDS) * 4
    own = run.stays.query("decided_by == 'llm' and activity == 'leisure'").merge(run.agents, on="agent_id")
    assert len(own) and all(stay.category in stay.leisure_places.split() for stay in own.itertuples())
    assert run.stays.query("seq == 0").end.nunique() > 100


@pytest.mark.parametrize("planner", ["llm-day", "llm-shared"])
def test_a_dry_run_sends_nothing_and_is_within_a_quarter(planner, simulate):
    options = {"planner": planner, "agents": 8, "days": 3}
    _, server = simulate(**options)
    with ModelServer() as unused:
        estimate = tg.estimate(**options, base_url=unused.url)
    assert not unused.requests
    assert estimate.tokens == pytest.approx(server.tokens, rel=0.25)
    assert tg.estimate(planner="llm-shared", agents=1, days=1, model="llama").dollars is None


def test_a_models_times_follow_the_wall_clock_when_it_changes(simulate):
    from dataclasses import replace

    city = replace(tg.load_city("tokyo"), timezone="Europe/Helsinki")
    for planner in ("llm-step", "llm-day"):
        run, _ = simulate(city=city, planner=planner, agents=2, days=2, start="2025-03-29", without=["together"])
        assert_feasible(run)
        if planner == "llm-step":
            assert set(run.stays.query("seq == 0").end.dt.strftime("%H:%M")) == {"07:00"}


def test_a_cache_gives_the_same_tables_for_nothing(simulate):
    options = {"planner": "llm-day", "destinations": "llm", "agents": 5, "days": 2, "max_fallback_share": 1}
    first, _ = simulate(nonsense, **options)
    second, server = simulate(**options, cache=first.path)
    assert_same_tables(first, second)
    assert not server.requests
    assert second.manifest["model"]["cached"] == first.manifest["model"]["questions"]

    shorter, _ = simulate(**options | {"days": 1}, cache=first.path)
    assert_same_tables(first, tg.resume(shorter, days=2))  # with its server gone, and no cache named
