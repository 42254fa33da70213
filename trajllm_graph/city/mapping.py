"""Maps a source's own kinds of place to categories, by the lists in `data/mappings` and a user's additions."""

import re
import tomllib
import unicodedata

from trajllm_graph.resources import resource
from trajllm_graph.vocabulary import Category


def _words(text: str) -> tuple[str, ...]:
    plain = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    words = re.findall(r"[^\W_]+", plain.replace("'", "").replace("centre", "center"))
    return tuple(re.sub(r"ies$", "y", word).removesuffix("s") for word in words if word != "and")


class CategoryMap:
    def __init__(self) -> None:
        lists = tomllib.loads(resource("data", "mappings", "words.toml").read_text(encoding="utf-8"))
        self._phrases = {_words(label): label for label in Category.labels()}
        self._phrases |= {_words(phrase): label for label, text in lists.items() for phrase in text.split(",")}

    def category(self, kind: str) -> str | None:
        words = _words(kind)
        spans = (words[start:end] for end in range(len(words), 0, -1) for start in range(end))
        return next((self._phrases[span] for span in spans if span in self._phrases), None)
