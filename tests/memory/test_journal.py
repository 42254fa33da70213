import datetime as dt
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.memory.days import MONDAY, day, live, opened, workday
from trajllm_graph.clock import Day
from trajllm_graph.errors import InputError
from trajllm_graph.memory.agent import MAX_RECORDS
from trajllm_graph.memory.episodes import DayRecord, Episode
from trajllm_graph.memory.journal import MAX_SUMMARY_CHARACTERS, Journal, accessed
from trajllm_graph.memory.record import Changes
from trajllm_graph.memory.summaries import summarize_day
from trajllm_graph.vocabulary import Category


def held(journal, agent_id=0):
    return [(memory.key, memory.text, memory.accesses) for memory in journal.of(agent_id).records.values()]


def test_a_day_names_its_places_times_and_company():
    text = summarize_day(workday(0, 0, ("meal", "restaurant", "Trattoria Luna", "Yui Sato"), ["Heavy rain."])).text
    assert text.startswith("Monday 7 April 2025: Heavy rain. Woke at 07:00. 09:00-12:00 work at Office o0 (workplace)")
    assert "18:30-19:30 dinner at Trattoria Luna (restaurant) with Yui Sato (friend), by transit, unfamiliar" in text
    assert text.endswith("Home at 20:00. Bed at 23:10.")


def test_times_follow_the_wall_clock_when_it_changes():
    saturday = Day(dt.date(2025, 3, 8), "America/New_York")
    episodes = [Episode("home", "home", "home", 0, 1000), Episode("leisure", "bar", "Owl", 1020, 1330, "walk")]
    episodes.append(Episode("sleep", "home", "home", 1340, saturday.length, "walk"))
    assert "21:00-03:10 leisure at Owl (bar)" in summarize_day(DayRecord(0, saturday, episodes)).text


def test_a_day_recalls_its_last_days_its_week_and_its_weekday_of_the_month():
    def record(agent_id, index):
        return workday(agent_id, index, ("sport", "gym", "Iron Gym") if index % 7 == 2 else None)

    journal = Journal()
    month, week, *days = live(journal, range(31), record=record)[-1][0]  # Wednesday 7 May
    assert month.startswith("April 2025") and "Wednesdays (4)" in month and "Iron Gym (gym) ×4" in month
    assert week.startswith("Week to 4 May 2025") and "Office o0 (workplace) ×7" in week
    assert [text.split(":")[0] for text in days] == ["Sunday 4 May 2025", "Monday 5 May 2025", "Tuesday 6 May 2025"]
    assert journal.of(0).records["day-2025-05-03"].accesses == 3


def test_accesses_and_recency_raise_importance():
    journal = Journal()
    live(journal, range(1))
    agent = journal.of(0)
    memory = agent.records["day-2025-04-07"]
    fresh = agent.importance(memory, MONDAY)
    assert 0 < agent.importance(memory, MONDAY + dt.timedelta(30)) < fresh
    journal.commit(1, {0: Changes(accesses=accessed(journal.recall(0)))})
    assert fresh < agent.importance(memory, MONDAY) < 1


def test_after_a_year_the_unusual_days_are_left():
    outings = {3: ("leisure", "museum", "Edo Museum"), 100: ("errand", "medical", "Sakura Clinic")}
    events = {40: ["A typhoon"], 41: ["A typhoon"]} | {index: ["Bars are closed"] for index in range(150, 230)}
    journal = Journal()
    live(
        journal,
        range(365),
        record=lambda agent, index: workday(agent, index, outings.get(index), events.get(index, ())),
    )
    records = journal.of(0).records.values()
    old_days = {(memory.last - MONDAY).days for memory in records if memory.level == "day"} & set(range(330))
    assert old_days == {3, 40, 41, 100, 150}
    assert sum(memory.level == "month" for memory in records) == 12


@pytest.mark.parametrize("seed", range(4))
def test_memory_is_bounded_and_no_day_is_lost_before_its_week(seed):
    draw, journal = random.Random(seed), Journal()

    def record(agent_id, index):
        if seed == 0:
            return DayRecord(agent_id, day(index), [Episode("home", "home", "home", 0, 1440)])
        evening = ("leisure", draw.choice(Category.labels()[1:]), f"Place {index}")
        return workday(agent_id, index, evening, [f"News {index}"] if draw.random() < seed / 3 else ())

    for index in range(seed, 366):
        live(journal, [index], record=record)
        records = journal.of(0).records
        folded = max([memory.last for memory in records.values() if memory.level == "week"], default=dt.date.min)
        unfolded = range(max(seed, (folded - MONDAY).days + 1), index + 1)
        assert all(f"day-{day(past).date}" in records for past in unfolded)
        assert len(records) <= MAX_RECORDS


def test_a_writer_words_each_level_from_the_one_below():
    requests = []

    def writer(each):
        requests.append(each)
        return None if each.date == MONDAY else f"My {each.level}\n{each.date}. " + "x" * 5000

    journal = Journal()
    live(journal, range(24), writer=writer)
    week, month = (next(each for each in requests if each.level == level) for level in ("week", "month"))
    assert "Office o0" in week.text.splitlines()[0] and week.text.count("My day") == 6
    assert month.text.count("My week") == 3 and month.text.count("My day") == 3
    text = journal.of(0).records["month-2025-04-30"].text
    assert text.startswith("April 2025: My month 2025-04-30.") and len(text) < MAX_SUMMARY_CHARACTERS + 20


@pytest.mark.parametrize("stop", [1, 7, 26])
def test_a_resumed_journal_recalls_and_keeps_the_same(tmp_path, stop):
    whole = Journal()
    expected = live(whole, range(30), query="groceries")
    first = opened(tmp_path)
    recalled = live(first, range(stop), query="groceries")
    live(first, [stop], record=lambda agent, index: workday(agent, index, events=["The run never got this day"]))
    resumed = opened(tmp_path, days_done=stop)
    recalled += live(resumed, range(stop, 30), query="groceries")
    assert recalled == expected
    assert held(resumed) == held(whole)


def test_nothing_changes_until_the_commit():
    journal = Journal()
    live(journal, range(55))  # the next is a Sunday
    before = held(journal)
    first, again = (journal.changes_of(workday(0, 55), "groceries") for _ in range(2))
    assert held(journal) == before
    assert first.pruned == again.pruned != []
    assert [memory.text for memory in first.added] == [memory.text for memory in again.added]


def test_agents_in_threads_never_see_each_others_memories():
    journal, query = Journal(), "Office o1 and Market m2"
    live(journal, range(15), range(4))
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(lambda agent_id: journal.recall(agent_id, query), [0, 1, 2, 3] * 5))
    for agent_id, memories in enumerate(found):
        assert memories == journal.recall(agent_id % 4, query)
        assert [memory.agent_id for memory in memories] == [agent_id % 4] * 6


@pytest.mark.parametrize("content", [None, b"", b'{"0": {"added": [', b"[1]", b'{"0": {"pruned": ["day-1999-01-01"]}}'])
def test_a_damaged_journal_is_named(tmp_path, content):
    live(opened(tmp_path), range(2))
    path = tmp_path / "day-00001.json"
    path.unlink() if content is None else path.write_bytes(content)
    for only in (None, 0):
        with pytest.raises(InputError, match=r"damaged.*day-00001\.json"):
            Journal().load(tmp_path, 2, only)
