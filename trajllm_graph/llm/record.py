"""The record of every call, prompt, reply and fallback: one JSON line each, only ever appended.

Each process writes files of its own, in one folder for each partition, so only the current day is held in memory.
"""

import json
import threading
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

OUT_OF_THINKING_ROOM = "cut off while thinking"  # a cause of fallbacks
_PARTITIONS_HELD = 3


class Entry(BaseModel):
    """A call or a question's outcome, or in an older record both."""

    kind: str
    key: str | None = None  # set on an outcome
    reply: str | None = None
    fallback: str | None = None  # why there is no reply
    cached: bool = False  # taken from another run's record
    calls: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    dollars: float | None = 0.0  # None if the price is unknown
    unconfirmed_dollars: float = 0.0  # also counted against the budget, where the server gave no usage
    unsupported: str | None = None  # a part of the request that the model does not accept


class Record:
    def __init__(self, folder: Path) -> None:
        self._folder = folder / "replies"
        self._name = f"{uuid.uuid4().hex[:12]}.jsonl"
        self._outcomes: dict[str, dict[str | None, Entry]] = {}
        self._lock = threading.Lock()

    def find(self, partition: str, key: str) -> Entry | None:
        with self._lock:
            if partition not in self._outcomes:
                if len(self._outcomes) == _PARTITIONS_HELD:
                    del self._outcomes[next(iter(self._outcomes))]
                entries = _entries((self._folder / partition).glob("*.jsonl"))
                self._outcomes[partition] = {entry.key: entry for entry in entries}
            return self._outcomes[partition].get(key)

    def reread(self, partition: str) -> None:
        """See what other processes have added."""
        with self._lock:
            self._outcomes.pop(partition, None)

    def add(self, partition: str, entry: Entry, **for_readers: Any) -> Entry:
        """Append an entry. `for_readers`, such as its prompt, goes on the same line and is never loaded again."""
        line = json.dumps(entry.model_dump(exclude_defaults=True) | for_readers)
        path = self._folder / partition / self._name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(b"\n" + line.encode())  # the break comes first, so that a line torn by a crash spoils no other
        self._outcomes.get(partition, {})[entry.key] = entry
        return entry


def usage(folder: Path) -> dict[str, Any]:
    """What a run's model did, in all and for each kind of call. `dollars` is None where the price is unknown."""
    kinds: dict[str, Counter[str]] = {}
    causes: Counter[str] = Counter()
    dollars: float | None = 0.0
    unconfirmed, unsupported = 0.0, set()
    for entry in _entries(folder.glob("replies/*/*.jsonl")):
        kinds.setdefault(entry.kind, Counter()).update(_counts(entry))
        causes.update([entry.fallback] if entry.fallback else [])
        dollars = None if dollars is None or entry.dollars is None else dollars + entry.dollars
        unconfirmed += entry.unconfirmed_dollars
        unsupported.add(entry.unsupported)
    totals = {name: sum(counts[name] for counts in kinds.values()) for name in _counts(Entry(kind=""))}
    return {
        **totals,
        "dollars": None if dollars is None else round(dollars, 6),
        "unconfirmed_dollars": round(unconfirmed, 6),
        "unsupported": sorted(filter(None, unsupported)),
        "fallback_causes": dict(causes.most_common(10)),
        "by_kind": {kind: dict(counts) for kind, counts in sorted(kinds.items()) if counts.total()},
    }


def _counts(entry: Entry) -> dict[str, int]:
    return {
        "calls": entry.calls,
        "prompt_tokens": entry.prompt_tokens,
        "reply_tokens": entry.reply_tokens,
        "tokens": entry.prompt_tokens + entry.reply_tokens,
        "questions": int(entry.key is not None),
        "cached": int(entry.cached),
        "fallbacks": int(entry.fallback is not None),
    }


def _entries(paths: Iterable[Path]) -> Iterator[Entry]:
    for path in sorted(paths):
        with path.open("rb") as file:
            for line in file:
                try:
                    yield Entry.model_validate(json.loads(line))
                except ValueError:
                    continue  # empty, or torn by a crash: its question is asked again
