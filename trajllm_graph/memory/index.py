"""Chroma, as the index of one shard's journal.

The journal is the truth. A store found on disk may be behind, half-written or someone else's, and opening it would
load its pickle; nothing inside its folder can prove otherwise. So it is deleted unread and built again.
"""

import shutil
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock, Timeout

from trajllm_graph.errors import RunStopped, TrajLLMError
from trajllm_graph.memory.embeddings import Embedder
from trajllm_graph.memory.record import Memory

if TYPE_CHECKING:
    from chromadb import Collection
    from chromadb.api.client import Client

COLLECTION = "memories"
_BATCH = 5000  # Chroma takes 5,461 at most
_STARTING = threading.Lock()  # Chroma's registry of clients is shared by the whole process


class ChromaIndex:
    """Holds changes back, and writes them in large batches when vectors are asked for, and on closing."""

    def __init__(self, folder: Path, embedder: Embedder) -> None:
        self._folder, self._embedder = folder, embedder
        self._new: dict[Memory, None] = {}
        self._stale: list[str] = []
        self._turn = threading.Lock()
        self._client: Client | None = None
        self._collection: Collection | None = None
        self._owner = _claim(folder)

    def add(self, memories: Iterable[Memory]) -> None:
        with self._turn:
            self._new.update(dict.fromkeys(memories))

    def delete(self, memories: Iterable[Memory]) -> None:
        with self._turn:
            for memory in memories:
                if memory in self._new:
                    del self._new[memory]
                else:
                    self._stale.append(memory.id)

    def vectors(self, memories: Sequence[Memory]) -> np.ndarray:
        """One agent's vectors. Unlike a filtered query, a look-up by id is exact and stays fast as the store grows."""
        ids = [memory.id for memory in memories]
        with self._turn:
            if any(memory in self._new for memory in memories):
                self._flush()
            found = self._open().get(ids, include=["embeddings"])
        by_id = dict(zip(found["ids"], np.asarray(found["embeddings"], np.float32), strict=True))
        return np.array([by_id[id] for id in ids])

    def close(self) -> None:
        try:
            with self._turn:
                self._flush()
        finally:
            if self._client:
                with _STARTING:
                    self._client.close()
            self._client = self._collection = None
            self._owner.release()

    def _flush(self) -> None:
        if self._stale or self._new:
            from chromadb.errors import InternalError

            try:
                self._write()
            except InternalError as error:  # how Chroma reports a full disk
                self._blank("data_level0.bin")  # the store is lost anyway
                self._blank("length.bin")
                raise RunStopped(f"Chroma could not write {self._folder}: {error}.") from error

    def _write(self) -> None:
        while self._stale:
            self._open().delete(self._stale[-_BATCH:])
            del self._stale[-_BATCH:]
        new = list(self._new)
        if new and self._collection is None:
            self._upsert([new.pop(0)])  # makes the index's files, but is too little to be saved in them yet
            self._blank("data_level0.bin")
        for start in range(0, len(new), _BATCH):
            self._upsert(new[start : start + _BATCH])
        self._new.clear()
        self._blank("length.bin")  # which only the cosine metric fills

    def _upsert(self, batch: Sequence[Memory]) -> None:
        self._open().upsert(
            ids=[memory.id for memory in batch],
            embeddings=self._embedder.vectors_of(batch),
            documents=[memory.text for memory in batch],
            metadatas=[{"agent_id": m.agent_id, "level": m.level, "date": m.last.isoformat()} for m in batch],
        )

    def _open(self) -> "Collection":
        if self._collection is None:
            from chromadb.api.client import Client
            from chromadb.config import Settings

            _discard(self._folder)
            settings = Settings(is_persistent=True, persist_directory=str(self._folder), anonymized_telemetry=False)
            with _STARTING:
                self._client = Client(settings=settings)
            self._collection = self._client.create_collection(
                COLLECTION,
                embedding_function=None,
                metadata={"synthetic": True, "embeddings": self._embedder.name},
                configuration={
                    "hnsw": {"ef_construction": 16, "max_neighbors": 8}
                },  # we rank exactly: build it cheaply
            )
        return self._collection

    def _blank(self, name: str) -> None:
        """Chroma saves buffers that it has not initialised. They hold this process's freed memory, keys included."""
        for path in self._folder.glob(f"*/{name}"):
            with path.open("r+b") as file:
                file.write(bytes(path.stat().st_size))


def _claim(folder: Path) -> FileLock:
    """Two processes on one store corrupt it silently."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_suffix(".lock"), blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise TrajLLMError(f"Another process is writing {folder}. Wait for it to finish.") from None
    return lock


def _discard(folder: Path) -> None:
    if folder.is_dir() and not folder.is_symlink():
        shutil.rmtree(folder)
    folder.unlink(missing_ok=True)
