"""Memory in whole runs."""

import datetime as dt
import json

import pandas as pd
import pytest
from click.testing import CliRunner

import trajllm_graph as tg
from trajllm_graph.cli import trajllm
from trajllm_graph.errors import InputError
from trajllm_graph.memory import encoders


def contents(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


@pytest.mark.parametrize("journaled", [True, False])
def test_a_place_finds_the_days_on_which_it_was_visited(week, journaled):
    meals = week.stays[(week.stays["category"] == "restaurant") & ((week.stays["agent_id"] < 10) == journaled)]
    agent, place = meals.iloc[0][["agent_id", "place_id"]]
    name = week.city.places.set_index("place_id")["name"][place]
    own = meals[meals["agent_id"] == agent]
    for query, dates in ((name, own.loc[own["place_id"] == place, "date"]), ("restaurant", own["date"])):
        found = week.recall(agent, query, limit=10).query("level == 'day'")
        assert set(found["date"].head(dates.nunique())) == set(dates)


@pytest.mark.parametrize(
    ("question", "date"),
    [("What did I do yesterday?", 12), ("today", 13), ("2025-04-09", 9), ("When did I last wake?", 13)],
)
def test_a_question_finds_the_day_that_it_means(week, question, date):
    assert week.recall(0, question, limit=1)[["level", "date"]].to_numpy().tolist() == [["day", dt.date(2025, 4, date)]]


def test_a_joint_stay_names_the_other(week):
    shared = week.stays.groupby(["date", "joint_id"])["agent_id"].unique()
    (date, _), (one, other, *_) = next((key, ids) for key, ids in shared.items() if len(ids) > 1)
    for agent, companion in ((one, other), (other, one)):
        day = week.memories(agent).set_index(["level", "date"])["text"]["day", date]
        assert week.agents["name"][companion] in day


def test_replayed_resumed_and_unbroken_memories_are_the_same():
    options = {"agents": 6, "start": "2025-04-09", "scenario": "typhoon"}
    live = tg.simulate(days=22, **options)
    replayed = tg.load_run(live.path)
    replayed.settings = live.settings.model_copy(update={"journal": 0})
    resumed = tg.resume(tg.simulate(days=10, **options), days=22)
    for agent in range(3):
        pd.testing.assert_frame_equal(replayed.memories(agent), live.memories(agent))
        pd.testing.assert_frame_equal(resumed.memories(agent), live.memories(agent))
    assert set(live.memories(0)["level"]) == {"day", "week", "month"}


def test_a_long_run_keeps_its_unusual_days_and_prunes_others():
    run = tg.simulate(agents=8, days=56, scenario="typhoon")
    storm = run.manifest["scenario"]["event"][0]
    for agent, stays in run.stays.groupby("agent_id"):
        held = run.memories(agent)
        days = held[held["level"] == "day"].set_index("date")["text"]
        visited = stays.groupby("category")["date"].unique()
        assert {dates[0] for dates in visited if len(dates) == 1} <= set(days.index)
        assert any(storm["description"].rstrip(".") in text for text in days)
        assert len(days) < len(run.dates)


def test_a_query_reads_the_journal_alone(week, tmp_path):
    run = week.save(tmp_path / "copy")
    before, accesses = contents(run.path), run.memories(0)["accesses"].tolist()
    assert not run.recall(0, "Monday").empty and not run.recall(200, "Monday").empty
    assert contents(run.path) == before and run.memories(0)["accesses"].tolist() == accesses


@pytest.mark.filterwarnings("ignore:.*unfinished")
def test_a_run_can_be_queried_while_it_goes_on(tmp_path):
    seen = set()

    def look(done, total):
        if (run := tg.load_run(tmp_path / "run")).dates:
            assert run.memories(0)["date"].tolist() == run.dates
            seen.add(len(run.dates))

    tg.simulate(agents=3, days=4, out=tmp_path / "run", progress=look)
    assert seen & {1, 2, 3}


@pytest.mark.parametrize("name", ["openai:small", "someone/their-model"])
def test_a_runs_embedder_is_not_called_or_downloaded_unasked(week, tmp_path, endpoint, monkeypatch, name):
    monkeypatch.setattr(encoders, "_download", pytest.fail)
    manifest = week.save(tmp_path / "theirs").layout.manifest
    settings = week.manifest["settings"] | {"embeddings": name, "base_url": endpoint.url}
    manifest.write_text(json.dumps(week.manifest | {"settings": settings}))
    run = tg.load_run(manifest.parent)
    for agent in (0, 200):
        with pytest.warns(UserWarning, match="Searching by words"):
            assert run.recall(agent, "Monday")["date"][0] == week.dates[0]
    assert endpoint.texts == []
    assert len(run.recall(0, "Monday", embeddings="openai:small")) == 5 and "Monday" in endpoint.texts


def test_a_bad_embedder_fails_before_the_folder_is_made(tmp_path):
    with pytest.raises(InputError, match="--embeddings"):
        tg.simulate(agents=1, days=1, embeddings="no such model", out=tmp_path / "run")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((300, "a"), "0 to 299"), ((-1, "a"), "0 to 299"), ((0, " "), "query"), ((0, "a", 0), "--limit")],
)
def test_a_mistake_is_named(week, arguments, message):
    with pytest.raises(InputError, match=message):
        week.recall(*arguments)


def test_the_command(week):
    def recall(*arguments):
        return CliRunner().invoke(
            trajllm, ["recall", str(week.path), "--agent", "3", *arguments], catch_exceptions=False
        )

    assert json.loads(recall("Tuesday", "--json").stdout)["memories"][0]["date"] == "2025-04-08"
    assert "Week to 13 April 2025" in recall().stdout
    assert "remembers nothing like that" in recall("zeppelin").stdout
