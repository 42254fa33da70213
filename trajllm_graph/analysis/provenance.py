"""Whether a city has seen the data that it is scored on."""

import hashlib
import re
from pathlib import Path
from typing import Literal

from trajllm_graph.city.model import City
from trajllm_graph.tabular import existing_file

Status = Literal["fitted", "held out", "unknown", "not fitted"]
FINGERPRINT = re.compile(r"\b[0-9a-f]{64}\b")
MEANINGS: dict[Status, str] = {
    "fitted": "The city was fitted to this data, so the scores show the fit and not a prediction.",
    "held out": "The city was fitted to another file. Whether the two share people is not checked.",
    "unknown": "It is not known whether the city's parameters have seen this data.",
}


def fingerprint(path: str | Path) -> str:
    """The SHA-256 of a file. Fitting writes it into the parameter files that it makes."""
    with existing_file(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def status_of(data: str, city: City, parameters: str) -> Status:
    """How the file with the fingerprint `data` stands to the parameter file that data of its kind is fitted into."""
    if any(data in text for text in (*city.parameter_files.values(), str(city.report))):
        return "fitted"
    has_own = parameters not in city.borrowed and FINGERPRINT.search(city.parameter_files[parameters])
    return "held out" if has_own else "unknown"
