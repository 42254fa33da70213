"""Errors whose message is meant for the user."""

import difflib
import importlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType


class TrajLLMError(Exception):
    """Something that the user can put right. The command line prints the message alone."""


class InputError(TrajLLMError, ValueError):
    """A bad option or file."""


class RunStopped(TrajLLMError, RuntimeError):  # Studio shows the message only of Python's usual errors
    """A run ended early, for example at its budget, and can be resumed."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    known = list(choices)
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


@contextmanager
def blamed_on(source: str) -> Iterator[None]:
    """Begin the message of any `InputError` with where the input came from."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise TrajLLMError(
            f"This needs {module}, from the '{extra}' extra. In the project's folder, run: pip install \".[{extra}]\""
        ) from error
