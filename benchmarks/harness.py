"""What the benchmarks share: the datasets, the real Tokyo, and a timer for whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

_SCRATCH = tempfile.TemporaryDirectory(prefix="trajllm-benchmark-")


class Timing(NamedTuple):
    seconds: float
    peak_mb: float  # resident memory of the process and all its children
    stdout: str


def dataset(name: str) -> Path:
    path = Path(os.environ.get("TRAJLLM_DATA", "datasets")) / name
    if not path.exists():
        sys.exit(f"{path} is missing. Set TRAJLLM_DATA to the folder of datasets that docs/data.md lists.")
    return path


def scratch() -> Path:
    """An empty folder that is deleted when the benchmark ends."""
    return Path(tempfile.mkdtemp(dir=_SCRATCH.name))


def trajllm(*args: object) -> list[str]:
    return [str(Path(sys.executable).with_name("trajllm")), *map(str, args)]


def timed(argv: Sequence[str]) -> Timing:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(argv, stdout=out, stderr=err)
        while True:
            try:
                status = process.wait(0.1)
                break
            except psutil.TimeoutExpired:
                peak = max(peak, _resident(process))
        seconds = time.perf_counter() - began
        out.seek(0)
        err.seek(0)
        if status:
            raise subprocess.SubprocessError(f"{' '.join(argv)} failed:\n{err.read()}")
        return Timing(seconds, peak / 2**20, out.read())


@cache
def real_tokyo() -> Path:
    """The city built from the paper's 61,858 venues."""
    folder = scratch() / "tokyo"
    places, homes = dataset("tokyo_venues.csv.gz"), dataset("tokyo_pop_500m_2015.csv.gz")
    timed(trajllm("city", "build", "--places", places, "--homes", homes, "--out", folder))
    return folder


def _resident(process: psutil.Process) -> int:
    try:
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    except psutil.NoSuchProcess:
        return 0
