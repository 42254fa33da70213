"""The journal of one shard's agents: summaries that are recalled, folded into weeks and months, and pruned."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from trajllm_graph.clock import Day
from trajllm_graph.memory.agent import AgentMemory, ends, wording
from trajllm_graph.memory.embeddings import Embedder
from trajllm_graph.memory.episodes import DayRecord
from trajllm_graph.memory.index import ChromaIndex
from trajllm_graph.memory.log import Changes, Log
from trajllm_graph.memory.record import Memory
from trajllm_graph.memory.search import rank
from trajllm_graph.memory.summaries import SummaryRequest, Writer, summarize_day, title

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

__all__ = ["Journal", "SummaryRequest", "Writer"]

NEAREST = 2  # memories recalled by meaning, beside those at hand
MAX_SUMMARY_CHARACTERS = 1200  # of a model's summary, so that prompts stay bounded


class Journal:
    """Each day: `recall`, `remember`, `prune`, then `commit`. Threads may work on different agents at once.

    `folder` is a run's `memory/`, of which the first `days_done` days are loaded; with None nothing is written.
    Keep a journal open for as long as possible, since each one builds its Chroma store anew.
    """

    def __init__(self, folder: Path | None, shard: int, embeddings: "str | Embeddings", days_done: int = 0) -> None:
        self._embedder = Embedder(embeddings)
        self._log = Log(folder, shard) if folder else None
        self._agents = self._log.restore(days_done) if self._log else {}
        self._changes: dict[int, Changes] = defaultdict(Changes)
        self._committed: int | None = None
        self._index = ChromaIndex(self._embedder) if folder else None
        if self._index:
            self._index.add(memory for agent in self._agents.values() for memory in agent.records.values())

    def of(self, agent_id: int) -> AgentMemory:
        """One agent's memory. Reading it is no access."""
        if agent_id not in self._agents:
            self._agents[int(agent_id)] = AgentMemory(int(agent_id))
        return self._agents[agent_id]

    def recall(self, agent_ids: Iterable[int], day: Day, queries: Sequence[str] | None = None) -> list[list[str]]:
        """Each agent's last month, week and few days, after the memories nearest to its query. Counts as an access."""
        recalled = []
        for position, agent_id in enumerate(agent_ids):
            agent = self.of(int(agent_id))
            memories = agent.at_hand()
            if queries is not None and queries[position]:
                memories = self._nearest(agent, queries[position], besides=memories) + memories
            accesses = self._changes[agent.agent_id].accesses
            for memory in memories:
                accesses[memory.key] = memory.accesses = memory.accesses + 1
            recalled.append(wording(memories, day.date))
        return recalled

    def remember(self, records: Sequence[DayRecord], writer: Writer | None = None) -> None:
        """Summarise one day of some agents, and the week or month that ends with it."""
        self._add([summarize_day(record) for record in records], writer)
        for level in ("week", "month"):
            if records and ends(level, date := records[0].day.date):
                self._add([self.of(record.agent_id).draft(level, date) for record in records], writer)

    def prune(self, agent_ids: Iterable[int], day: Day) -> None:
        """Delete what has faded. It is done as each week ends, when its days have been folded into it."""
        if not ends("week", day.date):
            return
        for agent_id in agent_ids:
            agent = self.of(int(agent_id))
            faded = agent.faded(day.date)
            for memory in faded:
                agent.forget(memory.key)
                self._changes[agent.agent_id].pruned.append(memory.key)
            if self._index:
                self._index.delete(faded)

    def commit(self, day_index: int) -> None:
        """Write the day's changes, whole or not at all."""
        if self._log and day_index != self._committed:
            if self._embedder.is_model:
                self._embedder.vectors_of(self._uncommitted())
            self._log.write(day_index, self._changes)
        self._committed = day_index
        self._changes.clear()

    def close(self) -> None:
        """Free the Chroma index."""
        index, self._index = self._index, None
        if index:
            index.close()

    def _add(self, drafts: list[Memory], writer: Writer | None) -> None:
        if writer and drafts:
            for draft, text in zip(drafts, writer([self._request(draft) for draft in drafts]), strict=True):
                if text and not text.isspace():
                    draft.text = f"{title(draft)}: {' '.join(text.split())[:MAX_SUMMARY_CHARACTERS]}"
        for draft in drafts:
            self.of(draft.agent_id).add(draft)
            self._changes[draft.agent_id].added.append(draft)
        if self._index:
            self._index.add(drafts)

    def _uncommitted(self) -> list[Memory]:
        return [memory for changes in self._changes.values() for memory in changes.added]

    def _request(self, draft: Memory) -> SummaryRequest:
        sources = [draft] if draft.level == "day" else self.of(draft.agent_id).sources(draft.level)
        return SummaryRequest(draft.agent_id, draft.level, draft.last, "\n".join(memory.text for memory in sources))

    def _nearest(self, agent: AgentMemory, query: str, besides: list[Memory]) -> list[Memory]:
        others = [memory for memory in agent.records.values() if memory not in besides]
        if not others:
            return []
        vectors = self._index.vectors(others) if self._index else self._embedder.vectors_of(others)
        return [memory for memory, _ in rank(others, vectors, query, self._embedder)[:NEAREST]]
