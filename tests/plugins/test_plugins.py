"""How plugins are given, checked, recorded and required again."""

import inspect
import json
import threading
from functools import partial

import pandas as pd
import pytest
from click.testing import CliRunner

import trajllm_graph as tg
from tests.invariants import assert_feasible, assert_same_tables
from tests.llm.servers import ModelServer
from tests.plugins.examples import written
from trajllm_graph import studio
from trajllm_graph.cli import trajllm
from trajllm_graph.settings import Settings

SMALL = {"agents": 20, "days": 2}


def unchanged(plans, today):
    return plans


def homebound(plans, today):
    return plans.assign(activity="home", category="home")


def test_simulate_lists_every_setting_with_its_default():
    defaults = {name: each.default for name, each in inspect.signature(tg.simulate).parameters.items()}
    assert Settings(**{name: defaults[name] for name in Settings.model_fields if name != "agents"}) == Settings()
    with pytest.raises(tg.InputError, match="'agnets' is not a known setting"):
        tg.simulate(agnets=3)


@pytest.mark.parametrize("after", ["draft", "respond_to_events", "plan_together", "choose_activity"])
def test_a_planner_and_a_node_that_change_nothing_leave_the_tables_as_they_were(after):
    options = {"agents": 200, "days": 4, "scenario": "typhoon", "journal": 0}
    shuffled = tg.Node(
        lambda plans, today: plans.sort_values("agent_id", ascending=False, kind="stable"), after, name="shuffled"
    )
    assert_same_tables(tg.simulate(**options), tg.simulate(**options, planner=unchanged, nodes=[shuffled]))


def test_a_closure_reaches_every_worker_and_what_cannot_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr("trajllm_graph.persona.population.SHARD_SIZE", 10)
    place, lock = "home", threading.Lock()
    options = SMALL | {"workers": 2, "without": "together"}
    assert tg.simulate(**options, planner=lambda plans, _: plans.assign(activity=place, category=place)).trips.empty
    with pytest.raises(tg.InputError, match=r"cannot be copied.*\.py file"):
        tg.simulate(**options, planner=lambda plans, _: lock and plans, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
    (file := tmp_path / "locked.py").write_text(
        "import threading\nLOCK = threading.Lock()\n"
        "def planner(plans, today):\n    return LOCK and plans.assign(activity='home', category='home')\n"
    )
    assert tg.simulate(**options, plugin=file).trips.empty


def test_a_run_records_its_plugins_and_goes_on_only_with_the_same(tmp_path):
    run = tg.simulate(**SMALL, planner=homebound, out=tmp_path / "run")
    assert (run.settings.planner, run.manifest["plugins"]["planner"]["name"]) == ("plugin", "homebound")
    with pytest.raises(tg.InputError, match=r"own planner \(homebound\).*Give it again"):
        tg.resume(run.path, days=3)
    with pytest.raises(tg.InputError, match="Give it again"):
        tg.fork(run.path, "2025-04-08")
    with pytest.raises(tg.InputError, match=r"began \(homebound\).*fork the run"):
        tg.resume(run.path, days=3, planner=unchanged)
    with pytest.raises(tg.InputError, match="new to this run"):
        tg.resume(run, days=3, nodes=[tg.Node(unchanged, "draft")])
    assert tg.load_run(run.path).finished
    assert_same_tables(tg.resume(run, days=3), tg.simulate(agents=20, days=3, planner=homebound))


def test_a_node_cannot_take_the_name_of_one_of_ours():
    for name in {*studio.agent_day.nodes, *studio.simulation.nodes, "stays"}:
        with pytest.raises(tg.InputError, match="name"):
            tg.Node(unchanged, "draft", name)


def test_changed_parameters_are_refused_by_resume():
    def planner(plans, today, share):
        return plans.head(share)

    def closed_over(share):
        return lambda plans, today: plans.head(share)

    for make in (lambda share: partial(planner, share=share), closed_over):
        run = tg.simulate(agents=2, days=1, planner=make(0))
        with pytest.raises(tg.InputError, match="not as it was"):
            tg.resume(run.path, days=2, planner=make(1))
        assert len(tg.resume(run.path, days=2, planner=make(0)).dates) == 2


def test_a_file_and_an_object_reach_the_workers_together(tmp_path, monkeypatch):
    monkeypatch.setattr("trajllm_graph.persona.population.SHARD_SIZE", 10)
    run, nodes = tg.simulate(**SMALL, plugin=written("early_birds.py", tmp_path)), [tg.Node(unchanged, "draft")]
    assert_same_tables(run, tg.fork(run, run.dates[1], nodes=nodes, workers=2))


def test_a_fork_can_go_back_to_the_built_in_parts():
    run = tg.simulate(**SMALL, planner=homebound, nodes=[tg.Node(unchanged, "draft")])
    forked = tg.fork(run, run.dates[0], planner="survey", nodes=[])
    assert (forked.settings.planner, forked.plugged_in) == ("survey", {})
    assert_same_tables(forked, tg.simulate(**SMALL))


def test_a_plugin_that_fails_at_once_leaves_no_folder(tmp_path):
    with pytest.raises(AttributeError):
        tg.simulate(**SMALL, planner=lambda plans, _: plans.oops, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_an_edited_plugin_file_is_refused_by_resume_and_taken_by_fork(tmp_path):
    (file := tmp_path / "mine.py").write_text("SHARE = 0,\ndef planner(plans, today):\n    return plans.head(*SHARE)\n")
    run = tg.simulate(**SMALL, plugin=file, out=tmp_path / "run")
    file.write_text(file.read_text().replace("= 0", "= 3"))
    with pytest.raises(tg.InputError, match=r"began \(mine\.py\)"):
        tg.resume(run.path, days=3, plugin=file)
    forked = tg.fork(run.path, "2025-04-08", plugin=file)
    assert forked.manifest["plugins_before_fork"] == run.manifest["plugins"] != forked.manifest["plugins"]


def test_opening_a_run_imports_nothing_from_it(tmp_path, monkeypatch):
    run = tg.simulate(**SMALL, journal=5, plugin=written("sociable.py", tmp_path), out=tmp_path / "run")
    for folder in (run.path, tmp_path):
        (folder / "sociable.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    opened = tg.load_run(run.path)
    assert opened.stays.equals(run.stays)
    assert opened.memories(0).text.equals(run.memories(0).text) and opened.memories(0).importance.isna().all()
    with pytest.raises(tg.InputError, match="own importance rule is needed"):
        opened.memories(10)


def test_the_commands_take_a_plugin_and_an_ablation(tmp_path, monkeypatch):
    def command(*arguments):
        return CliRunner().invoke(trajllm, arguments, catch_exceptions=False).stdout

    monkeypatch.chdir(tmp_path)
    written("flu.py", tmp_path), written("sociable.py", tmp_path)
    command("run", "--days=1", "--plugin=flu", "--without=traits", "--without=together", "--out=a")
    command("resume", "a", "--days=2", "--plugin=flu.py")
    command("fork", "a", "--at=2025-04-08", "--plugin=flu.py", "--out=b")
    a, b = tg.load_run("a"), tg.load_run("b")
    assert a.settings.without == ("traits", "together") and a.read("infections").equals(b.read("infections"))
    command("run", "--days=1", "--plugin=sociable.py", "--out=c")
    assert json.loads(command("recall", "c", "--agent=0", "--json"))["memories"][0]["importance"] is None
    assert json.loads(command("recall", "c", "--agent=0", "--json", "--plugin=sociable.py"))["memories"][0][
        "importance"
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"planner": lambda plans, _: None}, "The planner: Return a DataFrame"),
        ({"planner": lambda plans, _: plans.drop(columns="until")}, "needs its 'until'"),
        ({"planner": lambda plans, _: plans.assign(until=7)}, "HH:MM"),
        ({"planner": lambda plans, _: plans.assign(category="resturant")}, "Did you mean 'restaurant'"),
        ({"planner": lambda plans, _: plans.assign(agent_id=999)}, "Agent 999 is not among"),
        ({"planner": lambda plans, _: plans[::-1]}, "Agent 0 has sleep until 04:00, and then .*tg.with_entries"),
        ({"planner": lambda plans, _: plans.assign(start="05:00")}, "Changing `start` does nothing"),
        ({"planner": lambda plans, today: today.yesterday("typo")}, "No node named 'typo'"),
        ({"nodes": [tg.Node(lambda choices, _: choices[1:], "choose_activity", "drop")]}, "one row for each choice"),
        ({"planner": tg.Planner}, "a function or a tg.Planner object"),
        ({"planner": "plugin"}, "give --plugin"),
        ({"destinations": lambda options, _: -options.km}, "weight of 0 or more"),
        ({"importance": lambda memory: 7, "start": "2025-04-01", "days": 13}, "from 0 to 1, not 7"),
        ({"embeddings": len}, "LangChain Embeddings"),
        ({"nodes": [unchanged]}, r"tg\.Node"),
        ({"nodes": [tg.Node(unchanged, "draft")] * 2}, "same name"),
        ({"nodes": [tg.Node(lambda *_: 3, "agent_day", "count")]}, "The node count: Return a DataFrame or None"),
        ({"plugin": "no_such_plugin"}, "No plugin no_such_plugin"),
        ({"plugin": "json"}, "defines none of"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(tg.InputError, match=message):
        tg.simulate(**SMALL | options)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("days.md", "Plan.\n---\n", "Did you mean 'day'"),
        ("day.md", "Plan.", "a line with only ---"),
        ("day.md", "Plan.\n---\nOne\n{{ draft }", r"day\.md: line 4"),
        ("day.md", "Plan.\n---\n{{ wether }}", "'wether' is undefined. It is given: draft, events"),
        ("day.md", "Plan.\n---\n{{ draft.__class__.__mro__ }}", "unsafe"),
    ],
)
def test_a_bad_prompt_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(tg.InputError, match=message):
        tg.estimate(agents=2, days=1, planner="llm-day", prompts=tmp_path)


def test_a_run_whose_prompts_were_edited_is_not_resumed(tmp_path):
    with ModelServer() as server:
        options = {"planner": "llm-day", "base_url": server.url, "out": tmp_path / "run"}
        run = tg.simulate(agents=1, days=1, prompts=written("my_prompts/day.md", tmp_path).parent, **options)
    (run.path / "prompts" / "day.md").write_text("Other.\n---\n")
    with pytest.raises(tg.InputError, match="changed after the run began"):
        tg.resume(run, days=2)


def test_a_citys_own_category_is_known_to_planners_models_scenarios_and_exports(tmp_path):
    tokyo = tg.load_city("tokyo")
    city = tokyo.with_category("sauna", tokyo.places[["lat", "lon"]].iloc[::100], like="gym", min_age=30)

    def planner(plans, today):
        day = pd.DataFrame({"activity": ["home", "sport"], "category": ["home", "Sauna"], "until": ["14:00", "17:00"]})
        return day.merge(today.agents.agent_id, how="cross")

    closures = [
        {"from": f"2025-04-0{day}", "to": f"2025-04-0{day}", "close": kind} for day, kind in ((8, "sauna"), (9, "gym"))
    ]
    run = tg.simulate(city, agents=60, days=3, planner=planner, scenario={"event": closures})
    assert_feasible(run)
    visits = run.stays.query("category == 'sauna'").merge(run.agents, on="agent_id")
    assert (set(visits.date), visits.age.min() >= 30) == ({run.dates[0]}, True)
    assert "(sauna)" in run.recall(visits.agent_id[0], "sauna").text[0]
    run.export("matsim", tmp_path / "plans.xml")
    with ModelServer() as server:
        tg.simulate(city, agents=1, days=1, planner="llm-day", base_url=server.url, out=tmp_path / "run")
    assert "sauna" in json.dumps(server.of_kind("day")[0].schema)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"name": "gym"}, "a new name"),
        ({"like": "school"}, "not a home, workplace or school"),
        ({"hours": "whenever"}, "opening hours"),
        ({"min_agee": 3}, "not a known setting"),
        ({"places": pd.DataFrame({"lat": [139.7], "lon": [35.7]})}, "within 20 km"),
        ({"places": pd.DataFrame({"x": [1]})}, "needs a `lat`"),
    ],
)
def test_a_bad_category_is_named(change, message):
    good = {"name": "sauna", "like": "gym", "places": pd.DataFrame({"lat": [35.7], "lon": [139.7]})}
    with pytest.raises(tg.InputError, match=message):
        tg.load_city("tokyo").with_category(**good | change)
