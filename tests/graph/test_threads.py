"""Studio's graphs with a checkpointer: replays, pauses and edits."""

import copy
import re
from pathlib import Path

import numpy as np
import pytest
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver

import trajllm_graph as tg
from tests.invariants import assert_same_tables
from tests.llm.replies import REASON, sensible
from tests.llm.servers import ModelServer, Raw
from tests.shards import first_shard
from trajllm_graph import studio
from trajllm_graph.graph import agent_day, shard_day
from trajllm_graph.settings import Settings

AT_HOME_BY_DAY = {"agent": 6, "days_before": 4}  # a man of 23 with no job, who is at home from 07:40 and then goes out


class Thread:
    def __init__(self, graph=studio.agent_day):
        self.graph, self.config = graph.copy({"checkpointer": InMemorySaver()}), {"configurable": {"thread_id": "1"}}

    def run(self, input=None, before=None, **context):
        return self.graph.invoke(input, self.config, context=context or None, interrupt_before=before and [before])

    def pause(self, before, when, input=AT_HOME_BY_DAY, **context):
        self.run(input, before, **context)
        while not when(self.values):
            assert self.graph.get_state(self.config).next
            self.run(None, before)
        return self

    def edit(self, **words):
        self.graph.update_state(self.config, words)
        return self

    def story(self, input=None):
        return "\n".join(self.run(input)["story"])

    @property
    def values(self):
        return self.graph.get_state(self.config).values

    def checkpoints(self):
        return [state for state in self.graph.get_state_history(self.config) if state.next][::-1]


def idle(values):
    return values["activity"] == "home"


def shopping(values):
    return values["activity"] == "shopping"


def runs_below(run):
    return [run, *(inner for child in run.child_runs for inner in runs_below(child))]


def traced(input, **context):
    studio.agent_day.invoke(input, {"callbacks": [collector := RunCollectorCallbackHandler()]}, context=context)
    return runs_below(collector.traced_runs[0])


@pytest.mark.parametrize(("graph", "field"), [(studio.agent_day, "run"), (studio.simulation, "days")])
def test_each_graph_has_a_form(graph, field):
    assert graph.get_input_jsonschema()["properties"][field]["description"]
    assert graph.get_output_jsonschema()["properties"]["story"]
    assert graph.get_context_jsonschema()["properties"]["planner"]["enum"]


def test_no_node_but_the_commit_changes_its_state_or_its_context():
    shard = first_shard(Settings(agents=60, start="2025-04-04"), "typhoon")
    for _ in range(6):
        shard.simulate_day()
    today, names = shard.today(), set()

    def snapshot(state):
        held = [[(m.key, m.accesses) for m in today.journal.of(agent).records.values()] for agent in range(60)]
        return [
            dict(state),
            held,
            vars(today.survey_draft),
            today.visits.last_day,
            today.visits.total,
            today.start_place,
        ]

    def checked(name, node):
        def run(state, today):
            before, update = copy.deepcopy(snapshot(state)), node(state, today)
            np.testing.assert_equal(snapshot(state), before)
            np.testing.assert_equal(node(state, today), update)
            names.add(name)
            return update

        return run

    morning = shard_day.shard_day_graph((), (checked,), "agent_day").invoke({"lived": []}, context=today)
    agent_day.agent_day_graph((), (checked,)).invoke(shard_day.cohort_of(morning, np.arange(60)), context=today)
    assert len(names) == 11 and shard.days_done == 6


def test_a_replay_from_any_checkpoint_gives_the_same_day():
    thread = Thread()
    first = thread.run({"agent": 6, "days_before": 6})  # a Sunday, so a week is summarised too
    assert not any("13 April" in memory for memory in first["memories"])
    for checkpoint in thread.checkpoints()[1:]:
        assert thread.graph.invoke(None, checkpoint.config) == first
        assert len(thread.values["history"]) == 1
    assert sum("13 April 2025:" in memory for memory in thread.run({})["memories"]) == 2


def test_a_paused_day_is_finished_in_the_world_that_it_began_in():
    with ModelServer() as server:
        context = {"seed": 5, "planner": "llm-step", "model": "llama", "base_url": server.url}
        whole, thread = Thread().run({"days_before": 1}, **context), Thread()
        thread.run({"days_before": 1}, "physical_destination", **context)
        assert thread.run() == whole
        assert "decided by llm" in (tomorrow := thread.story({}))
    assert tomorrow.split(":")[0] == whole["story"][0].split(":")[0] and "Wednesday 09 April" in tomorrow


def test_a_caller_cannot_send_the_key_away_by_editing_the_state():
    thread = Thread().pause("choose_mode", idle)
    world = thread.values["world"] | {"base_url": "ftp://localhost/v1"}
    with pytest.raises(tg.InputError, match="base_url"):
        thread.edit(world=world, opened=thread.values["opened"] | {"world": world}).run()


@pytest.mark.parametrize("before", ["choose_mode", "travel_and_stay"])
def test_a_step_at_home_can_be_edited_to_a_museum_which_the_next_day_remembers(before):
    thread = Thread().pause(before, lambda values: idle(values) and values["until"] > "15")
    museum = re.search(r"\d\d:\d\d leisure at (.* museum \d+)\.", thread.edit(category="museum").story())[1]
    assert museum in thread.run({})["memories"][-1]
    today = studio._Simulator(tg.plugins.NO_PLUGINS).agents_morning(thread.values)
    assert today.visits.count(np.array([6]), np.flatnonzero(today.places.name == museum)) >= [1]


@pytest.mark.parametrize("before", ["physical_destination", "choose_mode", "travel_and_stay"])
@pytest.mark.parametrize(
    ("words", "told"),
    [
        ({"activity": "sport", "category": "outdoors"}, r"–12:20 sport at .* park"),
        ({"activity": "home"}, r"10:20–12:20 home at home"),
        ({"until": "11:11"}, r"–11:11 shopping at Koganei shop"),
        ({"plan": "worship@worship to 12:00"}, r"–12:00 worship at"),
    ],
)
def test_an_edit_takes_effect_wherever_the_graph_is_paused(before, words, told):
    assert re.search(told, Thread().pause(before, shopping).edit(**words).story())


def test_an_edited_draft_meets_the_scenario_even_after_the_server_restarts():
    thread = Thread().pause("respond_to_events", bool, {"agent": 6, "days_before": 3}, scenario="typhoon")
    thread.edit(plan="sleep@home to 10:00, sport@outdoors to 15:00").run(None, "plan_together")
    assert "outdoors" not in thread.values["plan"] and thread.values["plan"].startswith("sleep@home to 10:00")
    thread.graph = studio.graphs(thread.graph.checkpointer).agent_day
    assert "04:00–10:00 sleep at home" in thread.story()


@pytest.mark.parametrize("before", ["respond_to_events", "plan_together", "recall_memories", "choose_activity"])
def test_the_plan_can_be_rewritten_before_the_day_begins(before):
    thread = Thread().pause(before, bool).edit(plan="sleep@home to 10:00, leisure@library to 15:00")
    assert re.search(r"04:00–10:00 sleep at home.*–15:00 leisure at .* library", thread.story(), re.S)


@pytest.mark.parametrize(
    ("before", "when", "words", "message"),
    [
        ("choose_mode", shopping, {"activity": "sleep", "category": "museum"}, "not possible"),
        ("choose_mode", shopping, {"category": "musuem"}, "Did you mean 'museum'"),
        ("choose_mode", shopping, {"until": "09:00"}, "later than now"),
        ("choose_mode", shopping, {"plan": "have fun"}, "Write a plan as"),
        ("choose_mode", shopping, {"memories": ["I am ill."]}, "survey planner reads no memories"),
        ("choose_activity", bool, {"activity": "meal"}, "No choice is pending"),
        ("choose_mode", shopping, {"plan": "meal@cafe to 09:00"}, "over by now"),
        ("choose_mode", shopping, {"agent": 7}, "cannot change during a day"),
        ("commit", bool, {"days_before": 1}, "cannot change during a day"),
        ("plan_together", bool, {"until": "12:00"}, "No choice is pending"),
        ("draft", bool, {"plan": "home@home to 04:00"}, "no plan yet"),
        ("commit", bool, {"plan": "home@home to 04:00"}, "The day is over"),
    ],
)
def test_an_edit_that_cannot_take_effect_is_refused_and_can_be_undone(before, when, words, message):
    thread = Thread().pause(before, when)
    shown = {key: thread.values[key] for key in words}
    with pytest.raises(tg.InputError, match=message):
        thread.edit(**words).run()
    assert thread.edit(**shown).run() == Thread().run(AT_HOME_BY_DAY)


@pytest.mark.parametrize("before", ["draft", "plan_together", "recall_memories", "choose_activity", "travel_and_stay"])
@pytest.mark.parametrize("planner", ["llm-day", "llm-step"])
def test_a_model_reads_the_memories_as_they_were_edited(planner, before):
    def answer(call):
        bed = {"activity": "sleep", "category": "home", "until": "04:00"}
        ill = call.kind in ("day", "step") and call.lines("Memory") == ['"I have a fever."']
        return {"reason": "Ill."} | ({"plan": [bed]} if call.kind == "day" else bed) if ill else sensible(call)

    with ModelServer(answer) as server:
        thread = Thread().pause(before, bool, planner=planner, model="llama", base_url=server.url)
        assert "04:00–04:00 sleep at home" in thread.edit(memories=["I have a fever."]).story()


def test_a_models_choice_can_be_edited_before_its_destination_and_a_plan_is_not_overruled():
    with ModelServer() as server:
        context = {"planner": "llm-step", "destinations": "llm", "model": "llama", "base_url": server.url}
        thread = Thread().pause("llm_destination", shopping, {"days_before": 1}, **context)
        story = thread.edit(activity="sport", category="outdoors").story()
        assert len(server.of_kind("summary")) == 1  # the day before was free
        planned = thread.pause("choose_activity", bool, {}).edit(plan="home@home to 09:45").story()
    assert " sport at " in story and f"decided by llm. {REASON}" in story
    assert "sport@outdoors" in server.of_kind("pick")[0].data
    assert "04:00–09:45 home at home" in planned


def test_the_trace_shows_the_morning_the_chroma_query_and_the_tool_in_words():
    with ModelServer() as server:
        runs = traced({"agent": 6, "days_before": 11}, planner="llm-day", model="llama", base_url=server.url)
    assert {"draft", "respond_to_events", "plan_together", "choose_mode"} <= {run.name for run in runs}
    (search,) = (run for run in runs if run.run_type == "retriever")
    assert search.inputs["query"].startswith("Friday") and len(search.outputs["documents"]) == 2
    assert search.outputs["documents"][0].page_content[:12] in server.of_kind("day")[0].data
    tool = next(run for run in traced(AT_HOME_BY_DAY) if run.run_type == "tool")
    assert "{'activity': 'shopping', 'category': 'other_shop', 'minutes': 120}" in str(tool.inputs)
    assert "Koganei shop 23" in str(tool.outputs)


@pytest.mark.parametrize("agent", [3, 250], ids=["journaled", "replayed"])
def test_any_agents_day_of_a_saved_run_opens_as_it_was_lived(week, agent):
    found = studio.agent_day.invoke({"run": str(week.path), "agent": agent, "date": "2025-04-11"})
    days = week.memories(agent).query("level == 'day'").text.tolist()
    assert found["memories"] == days[1:4] and f"Remembers: {days[4]}" in found["story"]
    with pytest.raises(tg.InputError, match="from 2025-04-07 to 2025-04-14"):
        studio.agent_day.invoke({"run": str(week.path), "date": "2025-05-01"})


def test_a_saved_day_with_a_model_opens_from_its_record(tmp_path):
    with ModelServer() as server:
        run = tg.simulate(agents=30, days=3, planner="llm-day", base_url=server.url, out=tmp_path / "run")
    agent = int(run.stays.dropna(subset="joint_id").query("date == @run.dates[2]").agent_id.iloc[0])
    story = studio.agent_day.invoke({"run": str(run.path), "agent": agent, "days_before": 2})["story"]
    assert f"Remembers: {run.memories(agent).text.iloc[-1]}" in story


def test_the_agent_can_be_anyone_of_any_population_or_of_a_file(tmp_path):
    def name(input):
        return studio.agent_day.invoke(input | {"days_before": 0})["story"][0].split(",")[0]

    assert name({"agent": 250, "agents": 300}) == tg.make_personas(agents=300).name[250]
    assert name({"agent": 120}) == tg.make_personas(agents=121).name[120]
    tg.make_personas(agents=3).assign(name=["A", "B", "C"]).to_csv(tmp_path / "people.csv", index=False)
    assert name({"agent": 1, "personas": str(tmp_path / "people.csv")}) == "B"
    with pytest.raises(tg.InputError, match="agents 0 to 2"):
        name({"agent": 5, "personas": str(tmp_path / "people.csv")})


def test_the_simulation_is_the_shards_graph_and_gives_the_same_run(tmp_path, monkeypatch):
    monkeypatch.setattr("trajllm_graph.persona.population.SHARD_SIZE", 15)
    assert set(shard_day.shard_day_graph().nodes) < set(studio.simulation.nodes)
    assert "agent_day:choose_activity" in studio.simulation.get_graph(xray=True).nodes
    thread, options = Thread(studio.simulation), {"agents": 30, "days": 2}
    thread.run(options | {"out": str(tmp_path / "run")}, "plan_together", seed=3)
    result = thread.run()
    for checkpoint in thread.checkpoints()[2::4]:
        assert thread.graph.invoke(None, checkpoint.config)["story"] == result["story"]
    run, expected = tg.load_run(result["path"]), tg.simulate(**options, seed=3)
    assert_same_tables(run, expected)
    assert run.shards == 2 and run.memories(20).equals(expected.memories(20))
    assert run.manifest["counts"] == expected.manifest["counts"]


def test_a_plan_can_be_edited_in_the_simulation_but_a_saved_day_is_never_overwritten(tmp_path):
    thread = Thread(studio.simulation).pause("agent_day", bool, {"agents": 8, "days": 1, "out": str(tmp_path / "run")})
    paused = thread.graph.get_state(thread.config).config
    thread.edit(plans=thread.values["plans"] | {"6": "sleep@home to 11:00, leisure@library to 14:00"}).run()
    day = tg.load_run(tmp_path / "run").day(6)
    assert "library" in day.place[1] and day.decided_by[1] == "user"
    with pytest.raises(tg.InputError, match="never overwritten"):
        thread.graph.invoke(None, paused)
    assert tg.load_run(tmp_path / "run").day(6).equals(day)


def test_the_manuals_example_edits_a_day_that_the_next_remembers():
    page = (Path(__file__).parents[2] / "docs" / "tracing.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names := {})
    assert "(museum)" in names["tomorrow"]["memories"][-1]


def test_a_plan_and_a_choice_edited_together_both_take_effect():
    plan = "shopping@grocery to 11:00, sport@gym to 13:00, leisure@museum to 16:00"
    story = Thread().pause("travel_and_stay", shopping).edit(plan=plan, until="11:30").story()
    assert re.search(r"–11:30 shopping at .*–13:00 sport at .*–16:00 leisure at .* museum", story, re.S)


def test_an_edited_plan_passes_the_users_nodes_and_a_branch_saves_its_own_table():
    def no_museums(choices, today):
        return choices.replace({"category": {"museum": "library"}})

    def libraries(stays, today):
        return stays.query("category == 'library'")[["agent_id", "place_id"]]

    nodes = [tg.Node(no_museums, "choose_activity"), tg.Node(libraries, "agent_day")]
    thread = Thread(studio.graphs(nodes=nodes).agent_day).pause("choose_mode", shopping)
    paused = thread.graph.get_state(thread.config).config
    assert thread.run()["story"][-1] == "libraries saves: []"
    story = thread.graph.invoke(None, thread.graph.update_state(paused, {"plan": "leisure@museum to 13:00"}))["story"]
    assert "'agent_id': 6" in story[-1] and not any(" museum " in line for line in story if "leisure at" in line)


@pytest.mark.parametrize(
    ("graph", "input"), [(studio.agent_day, AT_HOME_BY_DAY), (studio.simulation, {"agents": 1, "days": 1})]
)
def test_a_thread_goes_on_once_the_model_stops_refusing(graph, input):
    refusals = [Raw(status=401, error={"message": "Not now"})]
    with ModelServer(lambda call: refusals.pop() if refusals and call.kind == "day" else sensible(call)) as server:
        thread = Thread(graph)
        with pytest.raises(tg.RunStopped):
            thread.run(input, planner="llm-day", model="llama", base_url=server.url)
        assert thread.run()["story"] and server.of_kind("summary")


def test_a_forks_inherited_day_opens_for_nothing_unless_its_plugins_differ(week, tmp_path):
    with ModelServer() as server:
        run = tg.simulate(agents=8, days=2, planner="llm-day", base_url=server.url, out=tmp_path / "run")
        forked, calls = tg.fork(run, run.dates[1], out=tmp_path / "fork"), len(server.requests)
        assert studio.agent_day.invoke({"run": str(forked.path), "days_before": 0})["story"]
        assert len(server.requests) == calls
    plugin = {"planner": lambda plans, today: plans}
    forked = tg.fork(week, week.dates[6], **plugin)
    with pytest.raises(tg.InputError, match="lived with other plugins"):
        studio.graphs(**plugin).agent_day.invoke({"run": str(forked.path)})
    with pytest.raises(tg.InputError, match="leave `scenario` at its default"):
        studio.agent_day.invoke({"run": str(week.path)}, context={"scenario": "typhoon"})


def test_the_simulation_takes_up_no_run_that_would_change_hands(tmp_path, monkeypatch):
    with ModelServer() as server:
        options = {"planner": "llm-day", "model": "llama", "base_url": server.url}
        theirs = tg.simulate(agents=1, days=1, budget=500, price=(0, 0), out=tmp_path / "theirs", **options)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
        thread = Thread(studio.simulation).pause("draft", bool, {"agents": 1, "days": 1}, **options)
        with pytest.raises(tg.InputError, match="did not start"):
            thread.edit(path=str(theirs.path)).run()


@pytest.mark.parametrize(
    ("before", "words", "message"),
    [
        ("draft", {"plans": {"0": "home@home to 04:00"}}, "after draft and before agent_day"),
        ("commit", {"plans": {"0": "home@home to 04:00"}}, "after draft and before agent_day"),
        ("agent_day", {"joint_plans": {"0": ["a party"]}}, "follow from the plans"),
        ("agent_day", {"days": 3}, "`days` is 1 for this run"),
    ],
)
def test_the_simulation_refuses_an_edit_that_cannot_take_effect(before, words, message):
    thread = Thread(studio.simulation).pause(before, bool, {"agents": 3, "days": 1})
    shown = {key: thread.values[key] for key in words}
    with pytest.raises(tg.InputError, match=message):
        thread.edit(**words).run()
    assert thread.edit(**shown).run()["summary"]["finished"]
