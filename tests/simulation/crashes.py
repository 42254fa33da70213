"""Runs that are made to fail at a chosen moment, each in a process of its own."""

import errno
import itertools
import multiprocessing
import os
import signal
import sys

import trajllm_graph as tg
from trajllm_graph.persona import population

OPTIONS = {"agents": 24, "days": 8, "journal": 15, "workers": 1}
SHARD_SIZE = 12

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["trajllm_graph.api", "trajllm_graph.simulation.shard"])


def crash(folder, fault, when):
    """Run or resume until the fault strikes, and return the process's exit code."""
    process = PROCESSES.Process(target=_simulate, args=(folder, fault, when))
    process.start()
    process.join(120)
    return process.exitcode


def _simulate(folder, fault, when):
    population.SHARD_SIZE = SHARD_SIZE
    _strike_at_write(when, {"kill": _kill, "interrupt": _interrupt, "full disk": _full_disk}[fault])
    try:
        tg.resume(folder, workers=1) if folder.exists() else tg.simulate(out=folder, **OPTIONS)
    except (KeyboardInterrupt, tg.RunStopped):
        sys.exit(3)


def _strike_at_write(count, strike):
    writes = itertools.count(1)

    def hook(event, args):
        writing = event in ("os.rename", "os.mkdir") or (event == "open" and args[1] and "w" in args[1])
        if writing and ((write := next(writes)) == count or (write > count and strike is _full_disk)):
            strike()

    sys.addaudithook(hook)


def _kill():
    os.kill(os.getpid(), signal.SIGKILL)


def _interrupt():
    raise KeyboardInterrupt


def _full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")
