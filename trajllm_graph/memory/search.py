"""Searches one agent's memories with Chroma, as a LangChain retriever."""

import datetime as dt
import math
import re
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever
from pydantic import Field, SkipValidation

from trajllm_graph.memory.embeddings import Embedder
from trajllm_graph.memory.record import Memory
from trajllm_graph.memory.summaries import day_name
from trajllm_graph.memory.words import terms

if TYPE_CHECKING:
    from chromadb.api.rust import RustBindingsAPI

_DIGITS = 4  # a score is rounded, so that the last bits of a machine's arithmetic decide nothing
_DAY = re.compile(r"\b(?:\d{4}-\d\d-\d\d|today|yesterday)\b", re.IGNORECASE)
_DAYS_AGO = {"today": 0, "yesterday": 1}
_LATEST = re.compile(r"\b(?:last|latest|recent|recently)\b", re.IGNORECASE)
_NEARLY_BEST = 0.8  # of the best score
_INDEX: Any = {"hnsw": {"space": "ip", "max_neighbors": 128, "ef_search": 256, "num_threads": 1}}  # no record is missed
_CHROMA_IN_USE = threading.Lock()

Matches = list[tuple[Memory, float]]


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
        found = self._search(query, self.today) if self.today else rank(self.memories, query, self.embedder)
        return [_document(memory, score) for memory, score in found[: self.k]]

    def _search(self, question: str, today: dt.date) -> Matches:
        found = rank(self.memories, _DAY.sub(lambda day: _spelt_out(day[0], today), question), self.embedder)
        if not _LATEST.search(question):
            return found
        best = [match for match in found if match[1] >= _NEARLY_BEST * found[0][1]]
        return sorted(best, key=lambda match: match[0].first, reverse=True) + found[len(best) :]


def rank(memories: Sequence[Memory], query: str, embedder: Embedder) -> Matches:
    """The memories that match at all, best first and then latest first, each with a score up to 1.

    The score is half cosine similarity and half shared words, since vectors blur names.
    """
    if not memories:
        return []
    shared = _shared_words(memories, query)
    scores = np.round((_similarity(embedder.vectors_of(memories), embedder.embed_query(query)) + shared) / 2, _DIGITS)
    matching = (scores > 0) & ((shared > 0) | embedder.is_model)
    found = [(memories[index], float(scores[index])) for index in np.flatnonzero(matching)[::-1]]
    return sorted(found, key=lambda pair: -pair[1])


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


def _spelt_out(day: str, today: dt.date) -> str:
    if day.lower() in _DAYS_AGO:
        return day_name(today - dt.timedelta(_DAYS_AGO[day.lower()]))
    with suppress(ValueError):
        return day_name(dt.date.fromisoformat(day))
    return day


def _shared_words(memories: Sequence[Memory], query: str) -> np.ndarray:
    """The share of the query that each memory holds, with rare words weighing more and one sentence beating two."""
    wanted = terms(query)
    sentences = [[terms(sentence) & wanted for sentence in memory.text.split(". ")] for memory in memories]
    held = [frozenset().union(*parts) for parts in sentences]
    weight = {term: math.log(1 + len(memories) / max(sum(term in each for each in held), 1)) for term in wanted}

    def share(found: frozenset[str]) -> float:
        return math.fsum(weight[term] for term in found) / (math.fsum(weight.values()) or 1)

    return np.array([(share(whole) + max(map(share, parts))) / 2 for whole, parts in zip(held, sentences, strict=True)])
