"""Finds the files that ship with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def resource(*parts: str) -> Path:
    """A path under `data` or `prompts`: beside the package in a checkout, inside it in a wheel."""
    in_checkout = (_PACKAGE.parent / "langgraph.json").exists()
    return (_PACKAGE.parent if in_checkout else _PACKAGE / "_bundled").joinpath(*parts)
