"""The journal on disk: one JSON file for each shard and day, holding that day's changes."""

from dataclasses import dataclass, field
from pathlib import Path

import orjson
from pydantic import TypeAdapter

from trajllm_graph.files import replacing
from trajllm_graph.memory.agent import AgentMemory
from trajllm_graph.memory.record import Memory
from trajllm_graph.runs.layout import reading


@dataclass(slots=True)
class Changes:
    """What one day did to one agent's memory."""

    added: list[Memory] = field(default_factory=list)
    accesses: dict[str, int] = field(default_factory=dict)  # the new count of each record recalled
    pruned: list[str] = field(default_factory=list)


class Log:
    def __init__(self, memory_folder: Path, shard: int) -> None:
        self._folder = memory_folder / "journal" / f"shard-{shard:05d}"

    def write(self, day_index: int, changes: dict[int, Changes]) -> None:
        with replacing(self._path(day_index)) as scratch:
            scratch.write_bytes(orjson.dumps({str(agent_id): changes[agent_id] for agent_id in sorted(changes)}))

    def restore(self, days: int, only: int | None = None) -> dict[int, AgentMemory]:
        """Each agent's memory, or `only` one's, after the first `days` days."""
        agents: dict[int, AgentMemory] = {}
        adapter = TypeAdapter(dict[int, Changes])
        for path in map(self._path, range(days)):
            with reading(path):
                entries = orjson.loads(path.read_bytes())
                wanted = entries if only is None else {only: dict(entries).get(str(only))}
                for agent_id, changes in adapter.validate_python(wanted).items():
                    if agent_id not in agents:
                        agents[agent_id] = AgentMemory(agent_id)
                    _apply(changes, agents[agent_id])
        return agents

    def _path(self, day_index: int) -> Path:
        return self._folder / f"day-{day_index:05d}.json"


def _apply(changes: Changes, agent: AgentMemory) -> None:
    for memory in changes.added:
        agent.add(memory)
    if unheld := [key for key in (*changes.accesses, *changes.pruned) if key not in agent.records]:
        raise ValueError(f"agent {agent.agent_id} has no memory {unheld[0]!r}")
    for key, count in changes.accesses.items():
        agent.records[key].accesses = count
    for key in changes.pruned:
        agent.forget(key)
