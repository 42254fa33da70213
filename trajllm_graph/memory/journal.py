"""The journal of one shard's agents: summaries that are recalled, folded into weeks and months, and pruned.

On disk it is one JSON file for each shard and day, which holds that day's changes.
"""

import datetime as dt
from collections.abc import Iterable, Mapping
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from trajllm_graph.files import replacing
from trajllm_graph.memory.agent import AgentMemory, ends
from trajllm_graph.memory.embeddings import HASH, Embedder
from trajllm_graph.memory.episodes import DayRecord
from trajllm_graph.memory.importance import ImportanceRule, importance
from trajllm_graph.memory.record import Changes, Memory
from trajllm_graph.memory.summaries import SummaryRequest, Writer, summarize_day, title
from trajllm_graph.runs.layout import reading

NEAREST = 2  # memories recalled by meaning, beside those at hand
MAX_SUMMARY_CHARACTERS = 1200  # of a model's summary, so that prompts stay bounded


class Journal:
    """`recall`, `summarize` and `faded` only read, so threads may share it. A day's changes take effect in `commit`.

    Commits are written to `folder`, if there is one.
    """

    def __init__(
        self, folder: Path | None = None, embedder: Embedder | None = None, rule: ImportanceRule | None = None
    ) -> None:
        self.folder, self.embedder, self._rule = folder, embedder or Embedder(HASH), rule or importance
        self._agents: dict[int, AgentMemory] = {}

    def of(self, agent_id: int) -> AgentMemory:
        """One agent's memory, as it was last committed."""
        return self._agents.get(agent_id) or AgentMemory(int(agent_id), self._rule)

    def recall(self, agent_id: int, query: str | None = None) -> list[Memory]:
        """The agent's last month, week and few days, after the other memories that Chroma finds nearest to `query`."""
        agent = self.of(agent_id)
        if not query:
            return agent.at_hand()
        from trajllm_graph.memory.retriever import MemoryRetriever

        at_hand, held = agent.at_hand(), {memory.id: memory for memory in agent.records.values()}
        others = [memory for memory in held.values() if memory not in at_hand]
        found = MemoryRetriever(memories=others, embedder=self.embedder, k=NEAREST).invoke(query)
        return [held[str(document.id)] for document in found] + at_hand

    def summarize(self, record: DayRecord, writer: Writer | None = None) -> list[Memory]:
        """The summary of a day, and of the week or month that ends with it."""
        day = summarize_day(record)
        added = [_worded(day, [day], writer)]
        for level in ("week", "month"):
            if ends(level, day.last):
                agent = self.of(record.agent_id).after(Changes(added))
                added.append(_worded(agent.draft(level, day.last), agent.sources(level), writer))
        return added

    def faded(self, agent_id: int, changes: Changes, date: dt.date) -> list[str]:
        """The keys to prune after the day's other changes. Pruning is on Sunday, once the days are in their week."""
        return [memory.key for memory in self.of(agent_id).after(changes).faded(date)] if ends("week", date) else []

    def changes_of(self, record: DayRecord, query: str | None = None, writer: Writer | None = None) -> Changes:
        """All three steps at once, for a day that has already been lived."""
        changes = Changes(self.summarize(record, writer), accessed(self.recall(record.agent_id, query)))
        changes.pruned = self.faded(record.agent_id, changes, record.day.date)
        return changes

    def commit(self, day_index: int, changes: Mapping[int, Changes]) -> None:
        """Apply a day's changes, and write them whole or not at all."""
        if self.folder:
            if self.embedder.is_model and changes:
                self.embedder.vectors_of([memory for each in changes.values() for memory in each.added])
            with replacing(_day_file(self.folder, day_index)) as scratch:
                scratch.write_bytes(orjson.dumps({str(agent_id): changes[agent_id] for agent_id in sorted(changes)}))
        self._apply(changes)

    def load(self, folder: Path, days: int, only: int | None = None) -> "Journal":
        """This journal, after the first `days` days that are stored in `folder`: everyone's, or `only` one agent's."""
        adapter = TypeAdapter(dict[int, Changes])
        for path in (_day_file(folder, day) for day in range(days)):
            with reading(path):
                stored = orjson.loads(path.read_bytes())
                self._apply(adapter.validate_python(stored if only is None else {only: dict(stored).get(str(only))}))
        return self

    def _apply(self, changes: Mapping[int, Changes]) -> None:
        for agent_id, each in changes.items():
            self._agents.setdefault(agent_id, self.of(agent_id)).apply(each)


def accessed(memories: Iterable[Memory]) -> dict[str, int]:
    """The access counts of these memories once they have been recalled."""
    return {memory.key: memory.accesses + 1 for memory in memories}


def _day_file(folder: Path, day_index: int) -> Path:
    return folder / f"day-{day_index:05d}.json"


def _worded(draft: Memory, sources: list[Memory], writer: Writer | None) -> Memory:
    """The draft, with the writer's text in place of the template's."""
    if writer:
        text = writer(SummaryRequest(draft.agent_id, draft.level, draft.last, "\n".join(each.text for each in sources)))
        if text and not text.isspace():
            draft.text = f"{title(draft)}: {' '.join(text.split())[:MAX_SUMMARY_CHARACTERS]}"
    return draft
