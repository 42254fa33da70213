"""Unit vectors for memories and queries, from any LangChain `Embeddings` or the one that `--embeddings` names."""

import base64
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from trajllm_graph.errors import InputError, RunStopped
from trajllm_graph.llm.access import Access
from trajllm_graph.memory.record import Memory
from trajllm_graph.settings import Settings

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

HASH = "hash"
ENDPOINT = "openai:"


class Embedder:
    """Wraps an `Embeddings` object. Given a name instead, it loads and calls nothing until it is first used.

    `may_download` is for a name that the user gave, as against one that a run's settings hold.
    """

    def __init__(self, source: "str | Embeddings", access: Access | None = None, may_download: bool = False) -> None:
        self.name = source if isinstance(source, str) else type(source).__name__
        self.is_model = source != HASH
        self._source, self._access, self._may_download = source, access, may_download
        self._loading = threading.Lock()
        self._dimensions: int | None = None

    @property
    def embeddings(self) -> "Embeddings":
        with self._loading:
            if isinstance(self._source, str):
                self._source = _named(self._source, self._access, self._may_download)
            return self._source

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self._unit(self.embeddings.embed_documents(list(texts)))

    def embed_query(self, text: str) -> np.ndarray:
        return self._unit(self.embeddings.embed_query(text))

    def vectors_of(self, memories: Sequence[Memory]) -> np.ndarray:
        """A model's vectors are made once and kept in their records, so a resume ranks with the very same ones."""
        if not self.is_model:
            return self.embed([memory.text for memory in memories])
        if missing := [memory for memory in memories if memory.vector is None]:
            for memory, vector in zip(missing, self.embed([memory.text for memory in missing]), strict=True):
                memory.vector = base64.b64encode(vector.astype("<f2").tobytes()).decode()
        kept = [self._checked(np.frombuffer(base64.b64decode(memory.vector or ""), "<f2")) for memory in memories]
        return np.array(kept, np.float32)

    def _unit(self, values: list[float] | list[list[float]]) -> np.ndarray:
        vectors = self._checked(np.asarray(values, np.float32))
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))

    def _checked(self, vectors: np.ndarray) -> np.ndarray:
        self._dimensions = self._dimensions or vectors.shape[-1]
        if vectors.shape[-1] != self._dimensions or not np.isfinite(vectors).all():
            raise RunStopped(f"The vectors of {self.name!r} do not match the journal's. Is it still the same model?")
        return vectors


def metered(settings: Settings, access: Access, folder: Path | None = None) -> "str | Embeddings":
    """A run's embedder. An endpoint's calls count towards the budget that is kept in `folder`, the run's `llm/`."""
    if not settings.embeddings.startswith(ENDPOINT):
        return settings.embeddings
    from trajllm_graph.memory.encoders import EndpointEmbeddings

    return EndpointEmbeddings(settings.embeddings.removeprefix(ENDPOINT), settings, access, folder)


def load_embedder(source: "str | Embeddings") -> Embedder:
    """An embedder that has been tried once, so that a bad name, key or address fails before a run begins."""
    embedder = Embedder(source, may_download=True)
    try:
        embedder.embed(["a day"])
    except RunStopped as error:
        raise InputError(str(error)) from None
    return embedder


def is_at_hand(name: str) -> bool:
    """Whether a name that a run gives can be used unasked: it downloads nothing, calls nothing and is no folder."""
    from trajllm_graph.memory.encoders import downloaded

    return name == HASH or not (name.startswith(ENDPOINT) or downloaded(name) is None or Path(name).exists())


def _named(name: str, access: Access | None, may_download: bool) -> "Embeddings":
    from trajllm_graph.memory import encoders  # which imports LangChain, so not before it is needed

    if name.startswith(ENDPOINT):
        return encoders.EndpointEmbeddings(name.removeprefix(ENDPOINT), Settings(), access or Access.given())
    return encoders.HashEmbeddings() if name == HASH else encoders.OnnxEmbeddings(name, may_download)
