"""Chroma, as the in-memory index of one shard's journal.

The journal's files are the stored form, and the index is built from them when it is first searched. Chroma writes
nothing to disk: its index files hold uninitialised memory, which can include an API key.
"""

import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import numpy as np

from trajllm_graph.memory.embeddings import Embedder
from trajllm_graph.memory.record import Memory

if TYPE_CHECKING:
    from chromadb import Collection

_BATCH = 5000  # Chroma takes 5,461 at most


class ChromaIndex:
    """Holds changes back, and writes them in large batches when a look-up needs them. Threads may share it."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._new: dict[Memory, None] = {}
        self._deleted: list[str] = []
        self._lock = threading.RLock()
        self._cleanup = ExitStack()
        self._collection: Collection | None = None

    def add(self, memories: Iterable[Memory]) -> None:
        with self._lock:
            self._new.update(dict.fromkeys(memories))

    def delete(self, memories: Iterable[Memory]) -> None:
        with self._lock:
            for memory in memories:
                if memory in self._new:
                    del self._new[memory]
                else:
                    self._deleted.append(memory.id)

    def collection(self, needed: Iterable[Memory] | None = None) -> "Collection":
        """The Chroma collection, with every change written, or at least the memories that are `needed`."""
        with self._lock:
            if self._collection is None:
                self._collection = self._cleanup.enter_context(_private_collection())
            if needed is None or any(memory in self._new for memory in needed):
                self._write(self._collection)
            return self._collection

    def vectors(self, memories: Sequence[Memory]) -> np.ndarray:
        """One agent's vectors. Unlike a filtered query, a look-up by id is exact and stays fast as the store grows."""
        ids = [memory.id for memory in memories]
        with self._lock:
            found = self.collection(memories).get(ids, include=["embeddings"])
        by_id = dict(zip(found["ids"], np.asarray(found["embeddings"], np.float32), strict=True))
        return np.array([by_id[id] for id in ids])

    def close(self) -> None:
        self._cleanup.close()

    def _write(self, collection: "Collection") -> None:
        while self._deleted:
            collection.delete(self._deleted[-_BATCH:])
            del self._deleted[-_BATCH:]
        new = list(self._new)
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            collection.upsert(
                ids=[memory.id for memory in batch],
                embeddings=self._embedder.vectors_of(batch),
                documents=[memory.text for memory in batch],
                metadatas=[{"agent_id": m.agent_id, "level": m.level, "date": m.last.isoformat()} for m in batch],
            )
        self._new.clear()


@contextmanager
def _private_collection() -> Iterator["Collection"]:
    """A collection in a Chroma of its own.

    `EphemeralClient` is one for the whole process, and refuses to start if the user's own has other settings.
    """
    from chromadb import Collection
    from chromadb.api.rust import RustBindingsAPI
    from chromadb.config import Settings, System

    system = System(Settings(is_persistent=False, anonymized_telemetry=False))
    server = system.instance(RustBindingsAPI)
    system.start()
    name = f"memories-{uuid.uuid4().hex}"
    model = server.create_collection(name, configuration={"hnsw": {"ef_construction": 16, "max_neighbors": 8}})
    try:
        yield Collection(server, model, embedding_function=None)
    finally:
        server.delete_collection(name)
        system.stop()
