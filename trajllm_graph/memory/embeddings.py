"""The embedders that `--embeddings` names."""

import base64
import threading
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from trajllm_graph.errors import InputError, RunStopped
from trajllm_graph.llm.access import Access
from trajllm_graph.memory import encoders
from trajllm_graph.memory.record import Memory
from trajllm_graph.memory.words import terms, topics

HASH = "hash"
ENDPOINT = "openai:"
_HASH_DIMENSIONS = 256


class Embedder:
    """Turns texts into unit vectors. It loads and calls nothing until it is first used.

    `may_download` is for a name that the user gave, as against one that a run's settings hold.
    """

    def __init__(self, name: str, access: Access | None = None, may_download: bool = False) -> None:
        self.name, self._access, self._may_download = name, access, may_download
        self.is_model = name != HASH
        self._encode: encoders.Encode | None = None if self.is_model else _hash_terms
        self._loading = threading.Lock()
        self._dimensions: int | None = None

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        with self._loading:
            self._encode = self._encode or self._load()
        vectors = self._checked(np.asarray(self._encode(texts), np.float32))
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))

    def vectors_of(self, memories: Sequence[Memory]) -> np.ndarray:
        """A model's vectors are made once and kept in their records, so a resume ranks with the very same ones."""
        if not self.is_model:
            return self.embed([memory.text for memory in memories])
        if missing := [memory for memory in memories if memory.vector is None]:
            for memory, vector in zip(missing, self.embed([memory.text for memory in missing]), strict=True):
                memory.vector = base64.b64encode(vector.astype("<f2").tobytes()).decode()
        kept = [self._checked(np.frombuffer(base64.b64decode(memory.vector or ""), "<f2")) for memory in memories]
        return np.array(kept, np.float32)

    def _load(self) -> encoders.Encode:
        if self.name.startswith(ENDPOINT):
            return encoders.endpoint(self.name.removeprefix(ENDPOINT), self._access or Access.given())
        return encoders.sentence_model(self.name, self._may_download)

    def _checked(self, vectors: np.ndarray) -> np.ndarray:
        self._dimensions = self._dimensions or vectors.shape[-1]
        if vectors.shape[-1] != self._dimensions or not np.isfinite(vectors).all():
            raise RunStopped(f"The vectors of {self.name!r} do not match the journal's. Is it still the same model?")
        return vectors


def load_embedder(name: str, access: Access | None = None) -> Embedder:
    """The named embedder, tried once, so that a bad name, key or address fails before a run begins."""
    embedder = Embedder(name, access, may_download=True)
    try:
        embedder.embed(["a day"])
    except RunStopped as error:
        raise InputError(str(error)) from None
    return embedder


def is_at_hand(name: str) -> bool:
    """Whether a name that a run gives can be used unasked: it downloads nothing, calls nothing and is no folder."""
    if name == HASH:
        return True
    return not name.startswith(ENDPOINT) and encoders.downloaded(name) is not None and not Path(name).exists()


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
