"""Whether a city has seen the data that it is scored on."""

import hashlib
from pathlib import Path


def fingerprint(path: str | Path) -> str:
    """The SHA-256 of a file. Fitting writes it into the parameter files that it makes."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
