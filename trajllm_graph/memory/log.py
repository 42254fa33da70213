"""The journal on disk: one JSON file for each shard and day, holding that day's changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from trajllm_graph.errors import InputError
from trajllm_graph.files import replacing
from trajllm_graph.memory.agent import AgentMemory
from trajllm_graph.memory.record import Memory


@dataclass(slots=True)
class Changes:
    """What one day did to one agent's memory."""

    added: list[Memory] = field(default_factory=list)
    accesses: dict[str, int] = field(default_factory=dict)  # the new count of each record recalled
    pruned: list[str] = field(default_factory=list)


class Log:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @classmethod
    def of_shard(cls, memory_folder: Path, shard: int) -> "Log":
        return cls(memory_folder / "journal" / f"shard-{shard:05d}")

    @classmethod
    def holding(cls, memory_folder: Path, agent_id: int) -> "Log | None":
        """The log in which an agent is journaled, if any. Its agents are those of its first day."""
        logs = (cls(folder) for folder in sorted(memory_folder.glob("journal/shard-*")))
        return next((log for log in logs if log._path(0).exists() and str(agent_id) in log._read(0)), None)

    def write(self, day_index: int, changes: dict[int, Changes]) -> None:
        with replacing(self._path(day_index)) as scratch:
            scratch.write_bytes(orjson.dumps({str(agent_id): changes[agent_id] for agent_id in sorted(changes)}))

    def restore(self, days: int, only: int | None = None) -> dict[int, AgentMemory]:
        """Each agent's memory, or `only` one's, after the first `days` days."""
        agents: dict[int, AgentMemory] = {}
        adapter = TypeAdapter(dict[int, Changes])
        for day_index in range(days):
            entries = self._read(day_index)
            with self._reading(day_index):
                wanted = entries if only is None else {only: entries[str(only)]}
                for agent_id, changes in adapter.validate_python(wanted).items():
                    if agent_id not in agents:
                        agents[agent_id] = AgentMemory(agent_id)
                    _apply(changes, agents[agent_id])
        return agents

    def _read(self, day_index: int) -> dict[str, object]:
        with self._reading(day_index):
            return dict(orjson.loads(self._path(day_index).read_bytes()))

    @contextmanager
    def _reading(self, day_index: int) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise InputError(f"The run's journal is damaged: {self._path(day_index)} is missing.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"The run's journal is damaged: {self._path(day_index)} cannot be read.") from error

    def _path(self, day_index: int) -> Path:
        return self.folder / f"day-{day_index:05d}.json"


def _apply(changes: Changes, agent: AgentMemory) -> None:
    for memory in changes.added:
        agent.add(memory)
    for key, count in changes.accesses.items():
        agent.records[key].accesses = count
    for key in changes.pruned:
        agent.forget(key)
