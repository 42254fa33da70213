"""Reads any agent's memory from a saved run. It writes nothing, takes no lock, and counts no access.

A journal that the run did not write is replayed from the agent's stays, with the same result.
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from trajllm_graph.errors import InputError
from trajllm_graph.llm.access import Access
from trajllm_graph.memory.agent import AgentMemory
from trajllm_graph.memory.embeddings import HASH, Embedder, is_at_hand
from trajllm_graph.memory.episodes import DayRecord, companions, day_records
from trajllm_graph.memory.journal import Journal
from trajllm_graph.memory.record import Memory
from trajllm_graph.memory.search import search
from trajllm_graph.memory.visits import Visits
from trajllm_graph.persona.people import People
from trajllm_graph.plugins import NO_PLUGINS, Plugins
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.runs.tables import Tabulator
from trajllm_graph.scenario.events import stored_scenario
from trajllm_graph.scenario.rules import Rules, scopes
from trajllm_graph.settings import PLUGIN
from trajllm_graph.vocabulary import NONE

if TYPE_CHECKING:
    from trajllm_graph.memory.retriever import MemoryRetriever

MAX_QUERY_CHARACTERS = 4000


def memories(run: SavedRun, agent_id: int, plugins: Plugins = NO_PLUGINS) -> pd.DataFrame:
    """All that an agent remembers at the end of the run, oldest first, with each record's importance."""
    agent = _memory_of(run, agent_id, plugins)
    return _table(run, agent, list(agent.records.values()), plugins)


def recall(
    run: SavedRun, agent_id: int, query: str, limit: int = 5, plugins: Plugins = NO_PLUGINS, **embedder: str | None
) -> pd.DataFrame:
    """The memories that best match `query`, best first, with a `score`. `embedder` is as for `retriever`."""
    if not query.strip() or len(query) > MAX_QUERY_CHARACTERS:
        raise InputError(
            f'The query must have 1 to {MAX_QUERY_CHARACTERS:,} characters, such as "dinner with friends".'
        )
    agent = _memory_of(run, agent_id, plugins)
    held, chosen = _searchable(run, agent, limit, plugins, **embedder)
    found = search(held, query, chosen, run.dates[-1])[:limit]
    return _table(run, agent, [memory for memory, _ in found], plugins).assign(score=[score for _, score in found])


def retriever(
    run: SavedRun, agent_id: int, limit: int = 5, plugins: Plugins = NO_PLUGINS, **embedder: str | None
) -> "MemoryRetriever":
    """The run's own embedder is used if that needs no download and no call.

    Any other has to be named in `embeddings`, and its address in `base_url`, since the run may be someone else's.
    """
    from trajllm_graph.memory.retriever import MemoryRetriever

    held, chosen = _searchable(run, _memory_of(run, agent_id, plugins), limit, plugins, **embedder)
    return MemoryRetriever(memories=held, embedder=chosen, k=limit, today=run.dates[-1])


def load_agent(journal: Journal, run: SavedRun, agent_id: int, days: int, plugins: Plugins) -> None:
    """Put one agent's memory after `days` days into a journal that has no folder."""
    if agent_id < run.settings.journaled_agents:
        journal.load(run.layout.journal(run.shard_of(agent_id)), days, only=agent_id)
        return
    if _lacks_rule(run, plugins):
        raise InputError(
            f"Agent {agent_id} kept no journal, and the run's own importance rule is needed to replay it. "
            "Give that rule again: --plugin MODULE, or tg.load_run(path, importance=...)."
        )
    for index, record in zip(range(days), past_days(run, agent_id), strict=False):
        journal.commit(index, {agent_id: journal.changes_of(record)})


def past_days(run: SavedRun, agent_id: int) -> Iterator[DayRecord]:
    """The facts of each of an agent's days, from the run's tables."""
    shard, city = run.shard_of(agent_id), run.city
    agents = run.layout.read_agents(shard)
    agent = agents[agents["agent_id"] == agent_id]
    people, tabulator = People.from_table(agent, city, run.settings.seed), Tabulator(city, agent)
    in_scope, visits = scopes(stored_scenario(run.manifest["scenario"]), city, people), Visits(1, len(city.categories))
    for index, date in enumerate(run.dates):
        day, tables = city.day(date), [run.layout.read_part(table, index, shard) for table in ("stays", "trips")]
        own_stays, own_trips = (table.filter(pc.field("agent_id") == agent_id) for table in tables)
        stays = tabulator.stays(own_stays, own_trips, day)
        shared = tables[0].filter(pc.field("joint_id").isin(stays.joint[stays.joint != NONE]))
        rows = shared["agent_id"].to_numpy() - agents["agent_id"].iloc[0]
        company = companions(agents, rows, shared["joint_id"].to_numpy())
        news = Rules(in_scope, city, day).news(np.zeros(1, int))
        yield day_records(stays, people.agent_id, city, day, visits, company, news)[0]
        visits.learn(stays, day.number)


def _searchable(
    run: SavedRun,
    agent: AgentMemory,
    limit: int,
    plugins: Plugins,
    embeddings: str | None = None,
    base_url: str | None = None,
) -> tuple[list[Memory], Embedder]:
    """The agent's memories, and the embedder to search them with."""
    if limit < 1:
        raise InputError(f"--limit must be at least 1 (got {limit}).")
    if embeddings:
        embedder = Embedder(embeddings, Access.given(base_url=base_url), may_download=True)
    else:
        embedder = Embedder(plugins.embeddings or _usable_unasked(run.settings.embeddings))
    held = list(agent.records.values())
    if (embeddings or run.settings.embeddings) != run.settings.embeddings:
        for memory in held:
            memory.vector = None  # another model made it
    return held, embedder


def _usable_unasked(name: str) -> str:
    if name != PLUGIN and is_at_hand(name):
        return name
    option = "--plugin" if name == PLUGIN else "--embeddings"
    warnings.warn(
        f"Searching by words. The run's embedder, {name!r}, is used only if you name it with {option}.", stacklevel=5
    )
    return HASH


def _memory_of(run: SavedRun, agent_id: int, plugins: Plugins) -> AgentMemory:
    run.shard_of(agent_id)
    if not run.dates:
        raise InputError(f"{run.path} has no finished day yet, so there is nothing to remember.")
    load_agent(journal := Journal(rule=plugins.importance), run, agent_id, len(run.dates), plugins)
    return journal.of(agent_id)


def _lacks_rule(run: SavedRun, plugins: Plugins) -> bool:
    return "importance" in run.plugged_in and plugins.importance is None


def _table(run: SavedRun, agent: AgentMemory, chosen: Sequence[Memory], plugins: Plugins) -> pd.DataFrame:
    """The importance is missing if the run had a rule of its own that is not at hand."""
    scores = [None if _lacks_rule(run, plugins) else round(agent.importance(each, run.dates[-1]), 3) for each in chosen]
    rows = [(m.level, m.first, m.last, m.text, score, m.accesses) for m, score in zip(chosen, scores, strict=True)]
    return pd.DataFrame(rows, columns=["level", "first", "date", "text", "importance", "accesses"])
