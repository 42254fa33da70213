"""Reads any agent's memory from a saved run. It writes nothing, takes no lock, and is no access."""

import warnings
from collections.abc import Sequence

import pandas as pd

from trajllm_graph.errors import InputError
from trajllm_graph.llm.access import Access
from trajllm_graph.memory.agent import AgentMemory
from trajllm_graph.memory.embeddings import HASH, Embedder, is_at_hand
from trajllm_graph.memory.log import Log
from trajllm_graph.memory.record import Memory
from trajllm_graph.memory.search import search
from trajllm_graph.runs.saved import SavedRun
from trajllm_graph.simulation.replay import replay_journal

MAX_QUERY_CHARACTERS = 4000


def memories(run: SavedRun, agent_id: int) -> pd.DataFrame:
    """All that an agent remembers at the end of the run, oldest first, with each record's importance."""
    agent = _memory_of(run, agent_id)
    return _table(run, agent, list(agent.records.values()))


def recall(
    run: SavedRun,
    agent_id: int,
    query: str,
    limit: int = 5,
    embeddings: str | None = None,
    base_url: str | None = None,
) -> pd.DataFrame:
    """The memories that best match `query`, best first, with a `score`.

    The run's own embedder is used if that needs no download and no call. Any other has to be named in `embeddings`,
    and its address in `base_url`, since the run may be someone else's.
    """
    if not query.strip() or len(query) > MAX_QUERY_CHARACTERS:
        raise InputError(
            f'The query must have 1 to {MAX_QUERY_CHARACTERS:,} characters, such as "dinner with friends".'
        )
    if limit < 1:
        raise InputError(f"--limit must be at least 1 (got {limit}).")
    agent = _memory_of(run, agent_id)
    if embeddings:
        embedder = Embedder(embeddings, Access.given(base_url=base_url), may_download=True)
    else:
        embedder = Embedder(_usable_unasked(run.settings.embeddings))
    held = list(agent.records.values())
    vectors = embedder.embed([memory.text for memory in held])
    found = search(held, vectors, query, embedder, today=run.dates[-1])[:limit]
    return _table(run, agent, [memory for memory, _ in found]).assign(score=[score for _, score in found])


def _usable_unasked(name: str) -> str:
    if is_at_hand(name):
        return name
    message = f"Searching by words. The run's embedder, {name!r}, is used only if you name it with --embeddings."
    warnings.warn(message, stacklevel=3)
    return HASH


def _memory_of(run: SavedRun, agent_id: int) -> AgentMemory:
    shard = run.shard_of(agent_id)
    if not run.dates:
        raise InputError(f"{run.path} has no finished day yet, so there is nothing to remember.")
    if agent_id < run.settings.journaled_agents:
        return Log(run.layout.memory, shard).restore(len(run.dates), only=agent_id)[agent_id]
    return replay_journal(run, agent_id).of(agent_id)


def _table(run: SavedRun, agent: AgentMemory, chosen: Sequence[Memory]) -> pd.DataFrame:
    today = run.dates[-1]
    rows = [
        (
            memory.level,
            memory.first,
            memory.last,
            memory.text,
            round(agent.importance(memory, today), 3),
            memory.accesses,
        )
        for memory in chosen
    ]
    return pd.DataFrame(rows, columns=["level", "first", "date", "text", "importance", "accesses"])
