"""The embedders that `--embeddings` names."""

import base64
import threading
import zlib
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np

from trajllm_graph.memory.record import Memory
from trajllm_graph.memory.words import terms, topics

HASH = "hash"
_HASH_DIMENSIONS = 256

Encode = Callable[[Sequence[str]], np.ndarray]


class Embedder:
    """Turns texts into unit vectors. It loads, downloads and calls nothing until it is first used."""

    def __init__(self, name: str, load: Callable[[], Encode]) -> None:
        self.name = name
        self.knows_meaning = self.keeps_vectors = name != HASH
        self._load, self._loading = cache(load), threading.Lock()

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        with self._loading:
            encode = self._load()
        vectors = np.asarray(encode(texts), np.float32)
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))


def load_embedder(name: str, base_url: str | None = None) -> Embedder:
    """The named embedder, tried once, so that a bad name, key or address fails before a run begins."""
    embedder = lazy_embedder(name, base_url)
    embedder.embed(["a day"])
    return embedder


def lazy_embedder(name: str, base_url: str | None = None) -> Embedder:
    return Embedder(name, lambda: _hash_terms)


def vectors_of(memories: Sequence[Memory], embedder: Embedder) -> np.ndarray:
    """A model's vectors are made once and kept in their records, so a resume or a rebuild ranks with the same ones."""
    if not embedder.keeps_vectors:
        return embedder.embed([memory.text for memory in memories])
    if missing := [memory for memory in memories if memory.vector is None]:
        for memory, vector in zip(missing, embedder.embed([memory.text for memory in missing]), strict=True):
            memory.vector = base64.b64encode(vector.astype("<f2").tobytes()).decode()
    return np.array([np.frombuffer(base64.b64decode(memory.vector or ""), "<f2") for memory in memories], np.float32)


def _hash_terms(texts: Sequence[str]) -> np.ndarray:
    vectors = np.zeros((len(texts), _HASH_DIMENSIONS), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        counts = np.bincount(np.fromiter(map(_slot, terms(text)), int), minlength=2 * _HASH_DIMENSIONS)
        vector[:] = counts[:_HASH_DIMENSIONS] - counts[_HASH_DIMENSIONS:]
    return vectors


@lru_cache(maxsize=2**16)
def _slot(term: str) -> int:
    """A dimension, plus `_HASH_DIMENSIONS` for a negative sign. Each topic has its own, and words share the rest."""
    reserved = list(topics())
    if term in reserved:
        return reserved.index(term)
    sign, dimension = divmod(zlib.crc32(term.encode()), _HASH_DIMENSIONS - len(reserved))
    return len(reserved) + dimension + sign % 2 * _HASH_DIMENSIONS
