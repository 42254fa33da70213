"""Each example of docs/extending.md does what it says, and gives the same run however it is executed."""

import re
import runpy

import pandas as pd
import pytest

import trajllm_graph as tg
from tests.invariants import assert_feasible, assert_same_tables
from tests.llm.servers import ModelServer
from tests.plugins.examples import EXAMPLES, PAGE, written
from trajllm_graph.studio import graphs
from trajllm_graph.vocabulary import PLACES_FOR

SHUT = {"close": ["other_shop", "grocery"], "area": {"lat": 35.68, "lon": 139.7, "radius_km": 15}}
OPTIONS = {"agents": 120, "start": "2025-04-12", "journal": 70}
DAYS = 4  # from a Saturday to a Tuesday


def late_lunch(run, base):
    retired = run.stays.merge(run.agents.query("role == 'retired'")[["agent_id"]]).query("decided_by == 'plugin'")
    assert set(retired.category) == {"home", "cafe", "outdoors"}
    assert (retired.query("category == 'cafe'").end.dt.strftime("%H:%M") == "14:15").mean() > 0.7
    assert (run.stays.decided_by == "plugin").sum() == len(retired)


def early_birds(run, base):
    def leaving(each):
        return each.trips.query("purpose == 'work' and seq == 0").set_index(["agent_id", "date"]).depart

    assert (leaving(base) - leaving(run)).median() == pd.Timedelta(hours=1)
    assert (run.stays.category == "gym").sum() > (base.stays.category == "gym").sum() + 40


def park_instead(run, base):
    parks = run.stays.query("decided_by == 'plugin' and category == 'outdoors'")
    assert (parks.end.dt.strftime("%H:%M") == "18:00").sum() > 5


def rainy_days(run, base):
    def count(stays):
        stays = stays[stays.joint_id.isna() | (stays.category == "home")]
        leisure = stays[(stays.date == run.dates[-1]) & stays.category.isin(["outdoors", "field"])]
        return len(leisure), (stays.end.shift()[stays.category == "bar"].dt.hour >= 19).sum()

    assert count(run.stays)[0] < count(base.stays)[0] / 2
    assert count(run.stays)[1] == 0 < count(base.stays)[1]


def flu(run, base):
    ill = run.read("infections")
    assert ill.groupby("date").size().is_monotonic_increasing and set(ill.days_ill) == {1, 2, 3, 4}
    in_bed = ill.query("days_ill > 1")[["agent_id", "date"]].merge(run.stays).query("decided_by != 'household'")
    assert set(in_bed.category) == {"home"}


def nearby(run, base):
    shopping = [each.trips.query("purpose == 'shopping'").distance_km.mean() for each in (run, base)]
    assert shopping[0] < 0.7 * shopping[1]
    assert run.agents.equals(base.agents)


def sociable(run, base):
    days = pd.concat([run.memories(agent) for agent in (*range(8), 100)]).query("level == 'day'")
    assert ((days.importance == 1) == days.text.str.contains(r"\((?:friend|family)\)")).all()
    assert (days.importance == 1).any()


def letters(run, base):
    assert base.recall(0, "xylophonic zeal").empty and not run.recall(0, "xylophonic zeal").empty


def saunas(run, base):
    visits = run.stays.query("category == 'sauna'").merge(run.agents, on="agent_id")
    assert len(visits) > 2 and visits.age.min() >= 16 and visits.start.dt.hour.min() >= 10
    assert tg.compare(base, run).by_category.loc["sauna", "b"] > 0


CHECKS = (late_lunch, early_birds, park_instead, rainy_days, flu, nearby, sociable, letters, saunas)


@pytest.fixture(scope="module", autouse=True)
def two_shards():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("trajllm_graph.persona.population.SHARD_SIZE", 60)
        yield


@pytest.fixture(scope="module")
def base():
    return tg.simulate(**OPTIONS, days=DAYS)


@pytest.fixture(scope="module")
def cluster():
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as workers, Client(workers, set_as_default=False) as client:
        yield client


def test_every_example_is_checked():
    assert set(EXAMPLES) == {f"{check.__name__}.py" for check in CHECKS} | {"my_prompts/day.md"}
    assert PAGE.count("```python") == len(CHECKS)


def test_the_table_of_activities_is_true():
    rows = re.findall(
        r"^\| (`.*`) \| (`.*`) \|$", PAGE.partition("| Activity | Categories |")[2].partition("\n\n")[0], re.M
    )
    listed = {activity: re.findall(r"\w+", kinds) for names, kinds in rows for activity in re.findall(r"\w+", names)}
    assert listed == {activity.label: [kind.label for kind in kinds] for activity, kinds in PLACES_FOR.items()}


@pytest.mark.parametrize("check", CHECKS)
def test_an_example_is_the_same_with_one_worker_two_dask_a_resume_and_in_studio(check, base, cluster, tmp_path):
    file, options = written(f"{check.__name__}.py", tmp_path), dict(OPTIONS)
    plugin = {} if check is saunas else {"plugin": file}
    if check is saunas:
        tg.save_city(runpy.run_path(file)["city"], tmp_path / "city")
        options["city"] = tmp_path / "city"
    if check is park_instead:
        options["scenario"] = {"event": [{"from": OPTIONS["start"], **SHUT}]}

    run = tg.simulate(**options, **plugin, days=DAYS, workers=1)
    assert run.shards == 2
    assert_feasible(run)
    check(run, base)

    tg.simulate(**options, **plugin, days=2, workers=2, out=tmp_path / "parallel")
    parallel = tg.resume(tmp_path / "parallel", days=DAYS, scheduler=cluster, **plugin)
    assert_same_tables(run, parallel)
    assert all(run.memories(agent).equals(parallel.memories(agent)) for agent in (3, 65, 100))
    assert all(run.read(table).equals(parallel.read(table)) for table in run.layout.own_tables())

    changed = run.stays.merge(base.stays, how="left", indicator=True).query("_merge == 'left_only'")
    agent, date = (changed if len(changed) else run.stays)[["agent_id", "date"]].iloc[-1]
    story = graphs(**plugin).agent_day.invoke({"run": str(run.path), "agent": int(agent), "date": str(date)})["story"]
    remembered = run.memories(agent).query("level == 'day'").set_index("date").text[date]
    assert f"Remembers: {remembered}" in story


def test_the_prompts_reach_every_worker_and_a_resume(tmp_path):
    folder = written("my_prompts/day.md", tmp_path).parent
    with ModelServer() as server:
        options = {"agents": 70, "days": 1, "planner": "llm-day", "prompts": folder, "base_url": server.url}
        one, two = (tg.simulate(**options, workers=count, out=tmp_path / str(count)) for count in (1, 2))
        (folder / "day.md").unlink()
        assert_same_tables(one, two)
        tg.resume(two.path, days=2)
        graphs().agent_day.invoke({"run": str(two.path), "days_before": 2})
    assert two.shards == 2
    assert {call.data.partition("Today: ")[2][:3] for call in server.of_kind("day")} == {"Mon", "Tue", "Wed"}
    assert all("short of money" in call.body["messages"][0]["content"] for call in server.of_kind("day"))
    assert list(two.manifest["prompts"]["own"]) == ["day"]
    assert two.manifest["prompts"]["sha256"] != tg.simulate(agents=1, days=1).manifest["prompts"]["sha256"]
