"""What an evaluation and a comparison share: blocks of text, figures and tables, shown as one HTML page."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

import jinja2
import pandas as pd

from trajllm_graph.analysis.figures import Figure
from trajllm_graph.errors import unknown
from trajllm_graph.files import new_file, user_path

ABSENT = "–"


@dataclass(frozen=True)
class Block:
    name: str
    title: str
    text: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    draw: Callable[[], Figure] | None = None
    tag: str = ""


@dataclass(frozen=True, repr=False, eq=False)
class Report(ABC):
    title: ClassVar[str]
    subtitle: str
    notes: tuple[str, ...]
    credits: tuple[str, ...]

    @abstractmethod
    def blocks(self) -> list[Block]: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Every number, ready for JSON."""

    def plot(self, name: str | None = None) -> Figure:
        """One of the report's figures, by the name of its section; the first by default."""
        drawings = {block.name: block.draw for block in self.blocks() if block.draw}
        if (name := name or next(iter(drawings))) not in drawings:
            raise unknown("plot", name, drawings)
        return drawings[name]()

    def html(self) -> str:
        """One self-contained page, without scripts."""
        return self._render("page.html")

    def save(self, path: str | Path) -> None:
        """Write the page to a new file."""
        with new_file(user_path(path)) as scratch:
            scratch.write_text(self.html(), encoding="utf-8")

    def _repr_html_(self) -> str:
        return self._render("report.html")

    def _render(self, template: str) -> str:
        head = {"title": self.title, "subtitle": self.subtitle, "notes": self.notes}
        return render(template, **head, blocks=self.blocks(), credits=self.credits)

    def __repr__(self) -> str:
        tables = (f"{b.title}\n{pd.DataFrame(b.rows, columns=b.headers).to_string(index=False)}" for b in self.blocks())
        return "\n\n".join([f"{self.title}: {self.subtitle}", *self.notes, *tables])


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def figure_text(value: float, form: str) -> str:
    return ABSENT if pd.isna(value) else format(value, form)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def plain(table: pd.DataFrame, orient: str = "records") -> Any:
    """A table as lists and dicts, with None for NaN."""
    return json.loads(table.to_json(orient=orient))


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("trajllm_graph.analysis")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
