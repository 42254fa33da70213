import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.memory.days import day, live, stored, workday
from trajllm_graph.errors import TrajLLMError
from trajllm_graph.memory.journal import Journal

AGENTS = (0, 1, 2)


def kept(journal):
    return {memory.id: memory.text for agent in AGENTS for memory in journal.of(agent).records.values()}


def journal_of(folder, days, query=None):
    journal = Journal(folder, 0, "hash")
    live(journal, range(days), AGENTS, query=query)
    journal.close()
    return journal


@pytest.mark.parametrize("query", [None, "lunch"], ids=["indexed at the end", "indexed daily"])
def test_pruning_deletes_from_chroma(tmp_path, query):
    journal = journal_of(tmp_path, 35, query)
    assert "0-day-2025-04-16" not in kept(journal)
    assert stored(tmp_path) == kept(journal)


def test_an_uncommitted_day_stays_out_of_chroma(tmp_path):
    journal = Journal(tmp_path, 0, "hash")
    live(journal, range(2))
    journal.remember([workday(0, 2)])
    journal.close()
    assert sorted(stored(tmp_path)) == ["0-day-2025-04-07", "0-day-2025-04-08"]


def test_no_freed_memory_reaches_the_store(tmp_path):
    """With this variable, glibc fills what it allocates with 0x5a, as a stand-in for a key that was there before."""
    code = f"from tests.memory.test_index import *; journal_of(Path({str(tmp_path)!r}), 3)"
    env = os.environ | {"MALLOC_PERTURB_": "165"}
    subprocess.run([sys.executable, "-c", code], env=env, cwd=Path(__file__).parents[2], check=True)
    files = list(tmp_path.rglob("*.bin"))
    assert files
    assert not [file.name for file in files if b"Z" * 16 in file.read_bytes()]


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("fault", ["missing", "damaged", "foreign", "link"])
def test_a_store_on_disk_is_rebuilt_and_never_opened(tmp_path, fault):
    folder, elsewhere = tmp_path / "memory", tmp_path / "elsewhere"
    expected, store = kept(journal_of(folder, 8)), folder / "chroma/shard-00000"
    if fault == "damaged":
        (store / "chroma.sqlite3").write_bytes(b"SQLite format 3\0 and then nothing")
    elif fault == "foreign":
        segment = next(path for path in store.iterdir() if path.is_dir())
        (segment / "index_metadata.pickle").write_bytes(pickle.dumps(Touch(tmp_path / "unpickled")))
    else:
        shutil.move(store, elsewhere)
        if fault == "link":
            store.symlink_to(elsewhere)
    Journal(folder, 0, "hash", days_done=8).close()
    assert stored(folder) == expected
    assert not list(store.rglob("*.pickle")) and not (tmp_path / "unpickled").exists()
    assert fault != "link" or (elsewhere / "chroma.sqlite3").exists()


def test_a_store_killed_in_mid_write_is_rebuilt(tmp_path):
    script = f"""
import os, pathlib, signal, threading, chromadb
from tests.memory.days import live
from trajllm_graph.memory.journal import Journal
journal = Journal(pathlib.Path({str(tmp_path)!r}), 0, "hash")
live(journal, range(10), range(100))
upsert = chromadb.Collection.upsert
def doomed(*args, **kwargs):
    threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGKILL)).start()
    upsert(*args, **kwargs)
chromadb.Collection.upsert = doomed
journal.close()
signal.pause()
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2]).returncode == -9
    resumed = Journal(tmp_path, 0, "hash", days_done=10)
    assert len(resumed.recall([7], day(10), ["lunch"])[0]) == 6
    resumed.close()
    assert len(stored(tmp_path)) == 100 * 11


def test_a_store_has_one_writer(tmp_path):
    journal = Journal(tmp_path, 0, "hash")
    with pytest.raises(TrajLLMError, match="Another process"):
        Journal(tmp_path, 0, "hash")
    Journal(tmp_path, 1, "hash").close()
    journal.close()
    Journal(tmp_path, 0, "hash").close()
