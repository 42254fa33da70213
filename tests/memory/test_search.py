"""Chroma, and the retriever over it."""

import chromadb
import numpy as np
import pytest
from langchain_core.retrievers import BaseRetriever

from tests.memory.days import live
from trajllm_graph.memory import retriever as chroma
from trajllm_graph.memory.agent import MAX_RECORDS
from trajllm_graph.memory.journal import Journal


@pytest.mark.parametrize("seed", range(12))
def test_chroma_scores_every_record_even_among_duplicates(seed):
    rng = np.random.default_rng(seed)
    distinct = (rng.random((rng.integers(1, MAX_RECORDS), 256)) < 0.08) + 1e-3
    vectors = (distinct / np.linalg.norm(distinct, axis=1, keepdims=True))[rng.integers(0, len(distinct), MAX_RECORDS)]
    assert chroma._similarity(vectors, vectors[0]) == pytest.approx(vectors @ vectors[0], abs=1e-5)


def test_a_pruned_memory_is_not_found():
    live(journal := Journal(), range(17))
    assert "day-2025-04-16" in [memory.key for memory in journal.recall(0, "Wednesday 16 April")]
    live(journal, range(17, 35))
    assert "day-2025-04-16" not in [memory.key for memory in journal.recall(0, "Wednesday 16 April")]


def test_chroma_writes_no_file_whatever_its_variables_say(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IS_PERSISTENT", "true")
    chroma._chroma.cache_clear()
    assert len(live(Journal(), range(8), query="lunch")[-1][0]) == 6
    assert not list(tmp_path.iterdir())


def test_the_users_own_chroma_is_left_alone():
    with chromadb.EphemeralClient(chromadb.Settings(allow_reset=True, anonymized_telemetry=False)) as theirs:
        theirs.create_collection("theirs")
        live(Journal(), range(6), query="lunch")
        assert [collection.name for collection in theirs.list_collections()] == ["theirs"]


@pytest.mark.parametrize("agent", [3, 200], ids=["journaled", "replayed"])
def test_a_runs_retriever_finds_what_recall_does(week, agent):
    retriever, table = week.retriever(agent, limit=3), week.recall(agent, "Tuesday at home", limit=3)
    documents = (retriever | (lambda found: found)).invoke("Tuesday at home")
    assert isinstance(retriever, BaseRetriever)
    assert [(each.page_content, each.metadata["score"]) for each in documents] == list(
        zip(table.text, (pytest.approx(score, abs=2e-4) for score in table.score), strict=True)
    )
    assert {(each.metadata["agent_id"], each.metadata["synthetic"]) for each in documents} == {(agent, True)}
