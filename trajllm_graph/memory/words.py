"""Turns a summary or a query into terms: its own words, and the topics that they belong to."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from functools import cache, lru_cache

from trajllm_graph.files import resource

_CLOCK_TIME = re.compile(r"\d\d:\d\d")
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Chinese characters
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_LATIN_ACCENTS = re.compile("[\u0300-\u036f]")


def terms(text: str) -> frozenset[str]:
    """A topic's term begins with '#'."""
    return frozenset().union(*map(_terms_of, _CLOCK_TIME.sub(" ", text).split()))


@cache
def topics() -> dict[str, list[str]]:
    """Each topic's term, and the words that belong to it."""
    return {f"#{topic}": words.split() for topic, words in _vocabulary()["topics"].items()}


@lru_cache(maxsize=2**16)
def _terms_of(chunk: str) -> frozenset[str]:
    plain = unicodedata.normalize("NFC", _LATIN_ACCENTS.sub("", unicodedata.normalize("NFKD", chunk))).casefold()
    found: list[str] = []
    for word in _WORD.findall(plain):
        if re.match(f"[{_UNSPACED}]", word):
            found += [word[start : start + 2] for start in range(max(len(word) - 1, 1))]
            continue
        found += _topics_by_stem().get(_stem(word), [])
        if word not in _vocabulary()["ignored"]:
            found.append(_stem(word))
    return frozenset(found)


def _stem(word: str) -> str:
    """English plurals only. The topics list other forms."""
    if len(word) <= 3 or word.endswith("ss"):
        return word
    return word[:-3] + "y" if word.endswith("ies") else word.removesuffix("s")


@cache
def _topics_by_stem() -> dict[str, list[str]]:
    found = defaultdict(list)
    for topic, words in topics().items():
        for word in words:
            found[_stem(word)].append(topic)
    return found


@cache
def _vocabulary() -> dict:
    vocabulary = tomllib.loads(resource("data", "memory_words.toml").read_text(encoding="utf-8"))
    return vocabulary | {"ignored": frozenset(vocabulary["ignored"].split())}
