"""Rebuilds what a run does not store, such as an agent's habits or unwritten journal, from its stays."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from trajllm_graph.clock import Day
from trajllm_graph.memory.episodes import DayRecord, day_records
from trajllm_graph.memory.habits import learn_habits
from trajllm_graph.memory.journal import Journal
from trajllm_graph.memory.visits import Visits
from trajllm_graph.persona.people import People
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.runs.stays import Stays
from trajllm_graph.runs.tables import Tabulator
from trajllm_graph.scenario.events import stored_scenario
from trajllm_graph.scenario.rules import Rules, scopes
from trajllm_graph.together.company import companions
from trajllm_graph.vocabulary import NONE


class PastDay(NamedTuple):
    """One agent's day. The agent is row 0 of `stays`, `visits` and `people`."""

    day: Day
    stays: Stays
    visits: Visits  # as they were that morning, until the next day is asked for
    people: People
    record: DayRecord


def replay(run: SavedRun, agent_id: int) -> Iterator[PastDay]:
    shard, city = run.shard_of(agent_id), run.city
    agents = run.layout.read_agents(shard)
    agent = agents[agents["agent_id"] == agent_id]
    people, visits, tabulator = People.from_table(agent, city, run.settings.seed), Visits(1), Tabulator(city, agent)
    in_scope = scopes(stored_scenario(run.manifest["scenario"]), city, people)
    for index, date in enumerate(run.dates):
        day, tables = city.day(date), [run.layout.read_part(table, index, shard) for table in ("stays", "trips")]
        own_stays, own_trips = (table.filter(pc.field("agent_id") == agent_id) for table in tables)
        stays = tabulator.stays(own_stays, own_trips, day)
        shared = tables[0].filter(pc.field("joint_id").isin(stays.joint[stays.joint != NONE]))
        rows = shared["agent_id"].to_numpy() - agents["agent_id"].iloc[0]
        company = companions(agents, rows, shared["joint_id"].to_numpy())
        events = Rules(in_scope, city, day).descriptions(np.zeros(1, int))
        yield PastDay(day, stays, visits, people, day_records(stays, people, city, day, visits, company, events)[0])
        learn_habits(visits, stays, day)


def replay_journal(run: SavedRun, agent_id: int) -> Journal:
    """The journal that the agent would have kept, in memory."""
    journal = Journal(None, 0, "hash")
    for past in replay(run, agent_id):
        journal.recall([agent_id], past.day)
        journal.remember([past.record])
        journal.prune([agent_id], past.day)
    return journal
