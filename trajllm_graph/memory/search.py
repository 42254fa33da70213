"""Ranks one agent's memories against a query, by meaning and by shared words."""

import datetime as dt
import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from trajllm_graph.memory.embeddings import Embedder
from trajllm_graph.memory.record import Memory
from trajllm_graph.memory.summaries import day_name
from trajllm_graph.memory.words import terms

_DIGITS = 4  # a score is rounded, so that the last bits of a machine's arithmetic decide nothing
_DAY = re.compile(r"\b(?:\d{4}-\d\d-\d\d|today|yesterday)\b", re.IGNORECASE)
_DAYS_AGO = {"today": 0, "yesterday": 1}
_LATEST = re.compile(r"\b(?:last|latest|recent|recently)\b", re.IGNORECASE)
_NEARLY_BEST = 0.8  # of the best score

Similarity = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of each unit vector with the query's
Matches = list[tuple[Memory, float]]


def search(
    memories: Sequence[Memory], query: str, embedder: Embedder, today: dt.date | None, similarity: Similarity = np.dot
) -> Matches:
    """`rank`. With `today`, the query is a person's question, which may name a date or ask for the last time."""
    if today is None:
        return rank(memories, query, embedder, similarity)
    found = rank(memories, _DAY.sub(lambda day: _spelt_out(day[0], today), query), embedder, similarity)
    if not _LATEST.search(query):
        return found
    best = [match for match in found if match[1] >= _NEARLY_BEST * found[0][1]]
    return sorted(best, key=lambda match: match[0].first, reverse=True) + found[len(best) :]


def rank(memories: Sequence[Memory], query: str, embedder: Embedder, similarity: Similarity = np.dot) -> Matches:
    """The memories that match at all, best first and then latest first, each with a score up to 1.

    The score is half cosine similarity and half shared words, since vectors blur names.
    """
    if not memories:
        return []
    shared = _shared_words(memories, query)
    scores = np.round((similarity(embedder.vectors_of(memories), embedder.embed_query(query)) + shared) / 2, _DIGITS)
    matching = (scores > 0) & ((shared > 0) | embedder.is_model)
    found = [(memories[index], float(scores[index])) for index in np.flatnonzero(matching)[::-1]]
    return sorted(found, key=lambda pair: -pair[1])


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
