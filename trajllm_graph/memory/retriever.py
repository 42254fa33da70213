"""Searches one agent's memories with Chroma, as a LangChain retriever."""

import datetime as dt
import threading
import uuid
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field, SkipValidation

from trajllm_graph.memory.embeddings import Embedder
from trajllm_graph.memory.record import Memory
from trajllm_graph.memory.search import search

if TYPE_CHECKING:
    from chromadb.api.rust import RustBindingsAPI

_INDEX: Any = {"hnsw": {"space": "ip", "max_neighbors": 128, "ef_search": 256, "num_threads": 1}}  # no record is missed
_CHROMA_IN_USE = threading.Lock()


class MemoryRetriever(BaseRetriever):
    """The `k` memories that best match a query, best first. Each document's metadata has its `score`, up to 1.

    With `today`, the query is a person's question, which may name a date or ask for the last time.
    """

    memories: SkipValidation[Sequence[Memory]] = Field(repr=False)
    embedder: Embedder = Field(repr=False)
    k: int = Field(5, ge=1)
    today: dt.date | None = None
    name: str | None = "chroma_memories"

    def _get_relevant_documents(self, query: str, **_: Any) -> list[Document]:
        found = search(self.memories, query, self.embedder, self.today, _similarity)
        return [_document(memory, score) for memory, score in found[: self.k]]


def _similarity(vectors: np.ndarray, query: np.ndarray) -> np.ndarray:
    """The cosine of each unit vector with the query, from a Chroma collection that holds these alone.

    In a collection of many agents, a query that is restricted to one misses records and slows as the run grows.
    """
    from chromadb import Collection

    name, similarity = f"memories-{uuid.uuid4().hex}", np.zeros(len(vectors))
    with _CHROMA_IN_USE:
        collection = Collection(_chroma(), _chroma().create_collection(name, configuration=_INDEX), None)
        try:
            collection.add([str(index) for index in range(len(vectors))], vectors)
            found: Any = collection.query(query[None], n_results=len(vectors), include=["distances"])
        finally:
            _chroma().delete_collection(name)
    similarity[list(map(int, found["ids"][0]))] = 1 - np.array(found["distances"][0])
    return similarity


@cache
def _chroma() -> "RustBindingsAPI":
    """A Chroma in memory, since its files can hold uninitialised memory and so an API key.

    `EphemeralClient` is one for the whole process, and refuses to start if the user's own has other settings.
    """
    from chromadb.api.rust import RustBindingsAPI
    from chromadb.config import Settings, System

    system = System(Settings(is_persistent=False, anonymized_telemetry=False))
    server = system.instance(RustBindingsAPI)
    system.start()
    return server


def _document(memory: Memory, score: float) -> Document:
    about = {"agent_id": memory.agent_id, "level": memory.level, "date": memory.last.isoformat(), "score": score}
    return Document(memory.text, id=memory.id, metadata=about | {"synthetic": True})
