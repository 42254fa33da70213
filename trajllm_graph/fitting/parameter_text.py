"""Writes parameters as TOML for people to read, with each field's description as its comment."""

import datetime as dt
from typing import Any

import tomlkit
from pydantic import BaseModel


def parameter_text(parameters: BaseModel, heading: str) -> str:
    values, document = parameters.model_dump(exclude_defaults=True), tomlkit.document()
    parts = [_comment(heading)]
    for name, field in type(parameters).model_fields.items():
        document.clear()
        document[name] = _item(values[name], depth=0)
        text = tomlkit.dumps(document).strip()
        for inner, described in getattr(field.annotation, "model_fields", {}).items():
            header = f"[{name}.{inner}]\n"
            text = text.replace(header, _comment(described.description or "") + header)
        parts.append(_comment(field.description or "") + text + "\n")
    return "\n".join(parts)


def rounded(number: float) -> float:
    """Three significant digits, and no decimal point where none is needed."""
    short = float(f"{number:.3g}")
    return int(short) if short.is_integer() else short


def _comment(text: str) -> str:
    return "".join(f"# {line}".rstrip() + "\n" for line in text.splitlines())


def _item(value: Any, depth: int) -> Any:
    """Small tables below the top go on one line."""
    if isinstance(value, dict):
        if depth and not any(isinstance(each, dict | list) for each in value.values()):
            inline = tomlkit.inline_table()
            inline.update({key: _item(each, depth + 1) for key, each in value.items()})
            return inline
        return {key: _item(each, depth + 1) for key, each in value.items()}
    if isinstance(value, list):
        return [_item(each, depth) for each in value]
    if isinstance(value, dt.time):
        return f"{value:%H:%M}"
    return rounded(value) if isinstance(value, float) else value
