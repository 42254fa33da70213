import numpy as np
import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

import trajllm_graph as tg
from tests.memory.days import live, opened, recalled, workday
from trajllm_graph.errors import InputError, RunStopped
from trajllm_graph.memory import encoders
from trajllm_graph.memory.embeddings import is_at_hand, load_embedder
from trajllm_graph.memory.search import rank
from trajllm_graph.memory.summaries import summarize_day

EVENINGS = [
    None,
    ("meal", "restaurant", "Trattoria Luna", "Yui Sato"),
    ("meal", "restaurant", "Ramen house 4b7b88"),
    ("leisure", "bar", "Owl", "Ken Mori"),
    ("leisure", "cafe", "Café Ekberg"),
    ("worship", "worship", "明治神宮"),
    ("errand", "medical", "Sakura Clinic"),
    ("sport", "gym", "Iron Works"),
    None,
]
MEMORIES = [summarize_day(workday(0, index, evening)) for index, evening in enumerate(EVENINGS)]


def search(query, embedder):
    return [MEMORIES.index(memory) for memory, _ in rank(MEMORIES, query, embedder)]


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("restaurants", {1, 2}),
        ("dinner with friends", {1}),
        ("4b7b88", {2}),
        ("TRATTORIA luna", {1}),
        ("When did you last go for a beer?", {3}),
        ("Ken", {3}),
        ("cafe ekberg", {4}),
        ("神宮", {5}),
        ("seeing the doctor", {6}),
        ("exercise", {7}),
        ("Thursday", {3}),
    ],
)
def test_the_default_embedder_finds_the_right_days(query, best):
    assert set(search(query, load_embedder("hash"))[: len(best)]) == best


@pytest.mark.parametrize("query", ["zeppelin", "???", "the"])
def test_the_default_embedder_finds_nothing_that_is_not_there(query):
    assert search(query, load_embedder("hash")) == []


def test_a_sentence_model_finds_what_shares_no_word(minilm):
    assert search("Italian cuisine", load_embedder("hash")) == []
    assert search("Italian cuisine", minilm)[0] == 1
    assert search("4b7b88", minilm)[0] == 2
    alone, among = minilm.embed(["a cat"]), minilm.embed(["a cat", "word " * 2000])
    assert (alone[0] == among[0]).all()
    assert is_at_hand("sentence-transformers/all-MiniLM-L6-v2")


def test_a_sentence_model_can_be_a_folder_but_a_run_cannot_choose_one(minilm):
    folder = str(encoders.downloaded(minilm.name))
    assert np.allclose(load_embedder(folder).embed(["a cat"]), minilm.embed(["a cat"]))
    assert not is_at_hand(folder)


def test_a_sentence_model_recalls_by_meaning(tmp_path, minilm):
    journal = opened(tmp_path, minilm.name)
    live(journal, range(9), record=lambda agent, index: workday(agent, index, EVENINGS[index]))
    assert "Trattoria Luna" in recalled(journal, 0, 9, "Italian cuisine")[0]


@pytest.mark.parametrize("name", ["", "no such/model/at all", "../folder"])
def test_a_bad_name_is_refused(name):
    with pytest.raises(InputError, match="Use hash, a sentence model"):
        load_embedder(name)


def test_a_journal_downloads_no_model(tmp_path, monkeypatch):
    monkeypatch.setattr(encoders, "_download", pytest.fail)
    with pytest.raises(RunStopped, match="not on this machine"):
        live(opened(tmp_path, "someone/their-model"), [0])


def test_a_folder_without_weights_is_refused(tmp_path):
    (tmp_path / "tokenizer.json").write_text("{}")
    with pytest.raises(InputError, match=r"needs a readable onnx/model\.onnx"):
        load_embedder(str(tmp_path))


def test_an_endpoint_embeds_each_memory_once_even_across_a_resume(tmp_path, endpoint):
    for days in (range(5), range(5, 9)):
        journal = opened(tmp_path, "openai:small", days_done=days[0])
        live(journal, days, query="lunch")
    assert sorted(text for text in endpoint.texts if text != "lunch") == sorted(
        memory.text for memory in journal.of(0).records.values()
    )
    assert set(endpoint.keys) == {"Bearer sk-not-a-real-key"}
    assert not any(b"sk-not" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_an_endpoint_that_changed_its_model_stops_the_run(tmp_path, endpoint):
    journal = opened(tmp_path, "openai:small")
    live(journal, range(5))
    endpoint.dimensions = 12
    with pytest.raises(RunStopped, match="same model"):
        live(journal, [5])


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, None, "key was refused"),
        (404, None, "no embedding model 'small'"),
        (200, b"<html>", "vectors"),
        (200, b'{"data": []}', "vectors"),
    ],
)
def test_a_bad_endpoint_is_refused_without_showing_the_key(endpoint, status, body, message):
    endpoint.status, endpoint.body = status, body
    with pytest.raises(InputError, match=message) as refusal:
        load_embedder("openai:small")
    assert "sk-not" not in str(refusal.value)


def test_any_langchain_embeddings_can_index_a_journal(tmp_path):
    class Pointed(DeterministicFakeEmbedding):
        def embed_query(self, text):
            return super().embed_query(MEMORIES[2].text)

    journal = opened(tmp_path, Pointed(size=64))
    live(journal, range(9), record=lambda agent, index: workday(agent, index, EVENINGS[index]))
    assert "Ramen house" in recalled(journal, 0, 9, "zeppelin")[0]


@pytest.mark.parametrize(("status", "stop"), [(200, r"budget of \$0.05"), (504, "HTTP 504")])
def test_an_endpoints_calls_count_towards_the_budget(tmp_path, endpoint, status, stop):
    def fail_later(done, total):
        endpoint.status = status if len(endpoint.texts) > 30 else 200

    options = {"agents": 3, "days": 40, "embeddings": "openai:small", "price": (10, 0), "budget": 0.05}
    with pytest.raises(RunStopped, match=stop):
        tg.simulate(**options, out=tmp_path / "run", progress=fail_later)
    billed = sum(len(text) // 4 for text in endpoint.texts) * 10 / 1e6
    used = tg.Run(tmp_path / "run").manifest["model"]
    assert 0.01 < billed <= 0.05
    assert billed - 0.0001 < used["dollars"] + used["unconfirmed_dollars"] <= 0.05
    assert tg.estimate(**options).dollars > 0.05


def test_an_endpoint_of_unknown_price_cannot_hold_a_budget(tmp_path, endpoint):
    options = {"agents": 1, "days": 1, "budget": 1, "out": tmp_path / "run"}
    with pytest.raises(InputError, match="No price is known for the model 'small'"):
        tg.simulate(embeddings="openai:small", **options)
    assert not endpoint.texts
    assert tg.simulate(embeddings="openai:text-embedding-3-large", **options).manifest["model"]["dollars"] > 0
