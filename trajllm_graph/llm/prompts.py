"""The prompts: those in `prompts/`, any of which a user's folder may replace."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from trajllm_graph.errors import InputError, blamed_on, unknown
from trajllm_graph.files import PathLike, resource, user_path
from trajllm_graph.tabular import read_text
from trajllm_graph.text import one_line

_DIVIDER = "\n---\n"


@dataclass(frozen=True)
class Prompts:
    """Each prompt is its instructions, a line of three dashes, and a Jinja template for its data."""

    own: tuple[tuple[str, str], ...] = ()  # the name and text of each that the user has replaced

    @classmethod
    def read(cls, folder: PathLike | None) -> "Prompts":
        if folder is None:
            return cls()
        if not (files := sorted(user_path(folder).glob("[!.]*.md"))):
            raise InputError(f"{folder} has no prompts. Copy those that you want to change from {resource('prompts')}.")
        prompts = cls(tuple((file.stem, read_text(file).replace("\r\n", "\n")) for file in files))
        for (name, text), file in zip(prompts.own, files, strict=True):
            with blamed_on(str(file)):
                _check(name, text, prompts)
        return prompts

    def write(self, folder: Path) -> None:
        for name, text in self.own:
            folder.mkdir(exist_ok=True)
            (folder / f"{name}.md").write_text(text, encoding="utf-8")

    @property
    def texts(self) -> dict[str, str]:
        return _shipped() | dict(self.own)

    def record(self) -> dict[str, Any]:
        """For run.json: a hash of all the prompts, and one of each that the user replaced."""
        return {"sha256": _hash(json.dumps(self.texts)), "own": {name: _hash(text) for name, text in self.own}}

    def render(self, name: str, facts: Mapping[str, Any]) -> tuple[str, str]:
        """A prompt's instructions, and its data."""
        try:
            data = _templates(self).get_template(name).render(facts)
        except (jinja2.TemplateError, TypeError) as error:
            raise InputError(f"The prompt {name}.md: {error}. It is given: {', '.join(sorted(facts))}.") from None
        return self.texts[name].partition(_DIVIDER)[0].strip(), data.strip()


def _check(name: str, text: str, prompts: Prompts) -> None:
    if name not in _shipped():
        raise unknown("prompt", name, _shipped())
    if _DIVIDER not in text:
        raise InputError("A prompt needs its instructions, then a line with only ---, then the template for its data.")
    try:
        _templates(prompts).get_template(name)
    except jinja2.TemplateSyntaxError as error:
        line = text.partition(_DIVIDER)[0].count("\n") + 2 + error.lineno
        raise InputError(f"line {line}: {error.message}") from None


@cache
def _shipped() -> dict[str, str]:
    return {file.stem: file.read_text(encoding="utf-8") for file in sorted(resource("prompts").glob("*.md"))}


@cache
def _templates(prompts: Prompts) -> jinja2.Environment:
    """Sandboxed, since a run carries its prompts and may be someone else's."""
    templates = ImmutableSandboxedEnvironment(
        loader=jinja2.DictLoader({name: text.partition(_DIVIDER)[2] for name, text in prompts.texts.items()}),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: one_line(str(value)),
    )
    templates.filters["quoted"] = lambda value: json.dumps(one_line(value), ensure_ascii=False)
    return templates


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
