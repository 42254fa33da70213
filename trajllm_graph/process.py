"""Tuning for the processes that are ours alone: the command, and a pool's workers."""

import atexit
import gc


def collect_less_garbage() -> None:
    """Our libraries import many lasting objects. Scanning them, then and at exit, is a large part of a short run."""
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
