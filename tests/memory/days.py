"""Made-up days for journal tests."""

import datetime as dt

from trajllm_graph.city.calendar import Calendar
from trajllm_graph.memory.agent import wording
from trajllm_graph.memory.embeddings import Embedder
from trajllm_graph.memory.episodes import DayRecord, Episode
from trajllm_graph.memory.journal import Journal

MONDAY = dt.date(2025, 4, 7)


def day(index):
    return Calendar().day(MONDAY + dt.timedelta(days=index), "Asia/Tokyo")


def workday(agent_id, index, evening=None, events=()):
    """Work, lunch and groceries at places named after the agent, then an evening of (activity, category, place)."""
    activity, category, place, *companions = evening or ("shopping", "grocery", f"Market m{agent_id}")
    episodes = [
        Episode("sleep", "home", "home", 0, 180),
        Episode("work", "workplace", f"Office o{agent_id}", 300, 480, "transit"),
        Episode("meal", "casual_dining", f"Canteen c{agent_id}", 485, 530, "walk"),
        Episode("work", "workplace", f"Office o{agent_id}", 535, 840, "walk"),
        Episode(activity, category, place, 870, 930, "transit", bool(evening), tuple(companions)),
        Episode("home", "home", "home", 960, 1150, "walk"),
        Episode("sleep", "home", "home", 1150, 1440),
    ]
    return DayRecord(agent_id, day(index), episodes, events)


def opened(folder, embeddings="hash", days_done=0):
    return Journal(folder, Embedder(embeddings)).load(folder, days_done)


def recalled(journal, agent_id, index, query=None):
    return wording(journal.recall(agent_id, query), day(index).date)


def live(journal, indices, agents=(0,), record=workday, query=None, writer=None):
    """Take a journal through days, and return what was recalled on each."""
    texts = []
    for index in indices:
        texts.append([recalled(journal, agent_id, index, query) for agent_id in agents])
        journal.commit(index, {each: journal.changes_of(record(each, index), query, writer) for each in agents})
    return texts
