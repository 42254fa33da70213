"""Maps a source's own kinds of place to categories, by the lists in `data/mappings` and a user's additions.

A kind is words ("Ramen Restaurant"), a hierarchy of them ("Retail > Bookstore") or an OpenStreetMap tag
("amenity=cafe"). A place that is of several kinds has them joined by "|".
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from trajllm_graph.errors import InputError, unknown
from trajllm_graph.files import resource
from trajllm_graph.tabular import read_toml
from trajllm_graph.vocabulary import Category

NO_DESTINATION = "none"
_MAX_WORDS = 12
_QUALIFIER = re.compile(r"[ _](?:of|for|with|in|-|–)[ _]|[(:]", re.IGNORECASE)  # what follows only qualifies a name
_PARTS = re.compile(r"[ _](?:and|or)[ _]|[&/,;]", re.IGNORECASE)
_ANY_PLACE = re.compile(
    "area|center|club|complex|facility|ground|house|location|other|parlor|place|practice|room|site|space|spot|stand|studio"
)

Phrase = tuple[str, ...]


class CategoryMap:
    def __init__(self, additions: str | Path | None = None) -> None:
        self._phrases: dict[Phrase, str] = {_phrase(label): label for label in Category.labels()}
        self._tags: dict[str, str] = {}
        for path in (*sorted(resource("data", "mappings").glob("*.toml")), *filter(None, [additions])):
            for label, entries in read_toml(path).items():
                self._add(_label(path, label), _entries(path, label, entries))

    def category(self, kind: str) -> str | None:
        """A category's label, `NO_DESTINATION`, or None if the kind is unknown."""
        labels = [self._tag(each) if "=" in each else self._hierarchy(each) for each in kind.split("|")]
        destinations = [label for label in labels if label not in (None, NO_DESTINATION)]
        return (destinations or labels)[0]

    def tags(self, label: str) -> list[str]:
        return [tag for tag, category in self._tags.items() if category == label]

    def _add(self, label: str, entries: Iterable[str]) -> None:
        for entry in entries:
            if "=" in entry:
                self._tags[re.sub(r"\s*=\s*", "=", entry.strip().lower())] = label
            else:
                self._phrases[_phrase(entry)] = label

    def _tag(self, tag: str) -> str | None:
        """A value that no list has under its key may be a known phrase, as in a user's own `amenity` column."""
        key, _, values = tag.lower().partition("=")
        tags = (f"{key}={value.strip()}" for value in (*values.split(";"), "*"))
        return next((self._tags[each] for each in tags if each in self._tags), self._phrases.get(_phrase(values)))

    def _hierarchy(self, kind: str) -> str | None:
        """The category of the most specific level that is known. A whole hierarchy is known only if a user lists it."""
        levels = kind.split(">")[::-1]
        found = chain([self._phrases.get(_phrase(kind))], map(self._words, levels), map(self._first_word, levels))
        return next(filter(None, found), None)

    def _words(self, text: str) -> str | None:
        """The category of the known phrase that ends a label, or else a part of it, as English names do.

        "Hotel Bar" is a bar, and "Eating disorder unit" is unknown. A word such as "center" may follow the phrase.
        """
        named = _QUALIFIER.split(text)[0]
        parts = (named, *reversed(_PARTS.split(named)), text)
        return next(filter(None, (self._phrases.get(_phrase(text)), *map(self._ending, map(_phrase, parts)))), None)

    def _ending(self, words: Phrase) -> str | None:
        for start in range(len(words)):
            if words[start:] in self._phrases:
                return self._phrases[words[start:]]
        return self._ending(words[:-1]) if words and _ANY_PLACE.fullmatch(words[-1]) else None

    def _first_word(self, text: str) -> str | None:
        """Other languages name the kind first, as in "Restaurant italien", and so does Overture in "b2b_textiles"."""
        leading = (*Category.labels()[1:], "b2b")
        return next((self._phrases[word,] for word in _phrase(text)[:1] if word in leading), None)


def kind_label(kind: str) -> str:
    """What to call a kind in a report: its first alternative's most specific level."""
    return kind.split("|")[0].split(">")[-1].strip(" '\"[]")


def _phrase(text: str) -> Phrase:
    plain = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text.casefold()))
    words = [word for word in re.findall(r"[^\W_]+", plain.replace("centre", "center")) if word != "and"]
    return tuple(re.sub(r"(?<=[sc]h)es$|s$", "", re.sub("ies$", "y", word)) for word in words[-_MAX_WORDS:])


def _label(path: str | Path, label: str) -> str:
    choices = [NO_DESTINATION, *Category.labels()]
    known = re.sub(r"[\s-]+", "_", label.strip().lower())
    if known not in choices:
        raise InputError(f"{path}: {unknown('category', label, choices)}")
    return known


def _entries(path: str | Path, label: str, entries: Any) -> list[str]:
    """A list, a text with commas, or a table of OpenStreetMap keys, as one list."""
    if isinstance(entries, dict):
        return [f"{key}={value}" for key, values in entries.items() for value in _entries(path, label, values)]
    if isinstance(entries, str):
        return entries.split(",")
    if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
        raise InputError(f'{path}: {label} should be a list of kinds, such as ["tea house", "amenity=cafe"].')
    return entries
