from contextlib import closing

import chromadb
import pytest

from tests.memory.days import day, indexed, live
from trajllm_graph.memory.journal import Journal

AGENTS = (0, 1, 2)


def kept(journal):
    return {memory.id: memory.text for agent in AGENTS for memory in journal.of(agent).records.values()}


@pytest.mark.parametrize("query", [None, "lunch"], ids=["indexed at the end", "indexed daily"])
def test_pruning_deletes_from_chroma(tmp_path, query):
    with closing(Journal(tmp_path, 0, "hash")) as journal:
        live(journal, range(35), AGENTS, query=query)
        assert "0-day-2025-04-16" not in kept(journal)
        assert indexed(journal) == kept(journal)


def test_the_index_is_built_again_from_the_journal(tmp_path):
    with closing(Journal(tmp_path, 0, "hash")) as first:
        live(first, range(10), AGENTS)
    with closing(Journal(tmp_path, 0, "hash", days_done=10)) as resumed:
        assert len(resumed.recall([2], day(10), ["lunch"])[0]) == 6
        assert indexed(resumed) == kept(first)


def test_chroma_writes_no_file_whatever_its_variables_say(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IS_PERSISTENT", "true")
    with closing(Journal(tmp_path, 0, "hash")) as journal:
        live(journal, range(8), range(150), query="lunch")  # Chroma would save its index after 1,000 records
        assert len(indexed(journal)) > 1000
        assert {path.suffix for path in tmp_path.rglob("*") if path.is_file()} == {".json"}


def test_journals_and_the_users_own_chroma_do_not_meet(tmp_path):
    with chromadb.EphemeralClient(chromadb.Settings(allow_reset=True, anonymized_telemetry=False)) as theirs:
        with closing(Journal(tmp_path, 0, "hash")) as one, closing(Journal(tmp_path, 1, "hash")) as other:
            live(one, range(2), [0])
            live(other, range(3), [1])
            assert (len(indexed(one)), len(indexed(other))) == (2, 3)
            assert not theirs.list_collections()
        assert theirs.create_collection("theirs").count() == 0
