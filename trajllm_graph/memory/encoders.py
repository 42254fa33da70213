"""LangChain `Embeddings`: hashed words, a sentence model in ONNX, and a model at an OpenAI-compatible endpoint."""

import json
import shutil
import tempfile
import weakref
import zlib
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import NoReturn

import numpy as np
from langchain_core.embeddings import Embeddings

from trajllm_graph.errors import InputError, RunStopped
from trajllm_graph.llm.access import Access
from trajllm_graph.llm.budget import Budget, Tokens, embedding_price
from trajllm_graph.llm.caller import Call, Caller, Throttle
from trajllm_graph.llm.faults import Fault, classify
from trajllm_graph.llm.question import rough_tokens
from trajllm_graph.llm.record import Record
from trajllm_graph.memory.words import terms, topics
from trajllm_graph.settings import Settings

Vectors = list[list[float]]

_HASH_DIMENSIONS = 256
_MAX_TOKENS = 256
_TEXTS_PER_CALL = 128
_WEIGHTS, _TOKENIZER, _POOLING = "onnx/model.onnx", "tokenizer.json", "1_Pooling/config.json"


class HashEmbeddings(Embeddings):
    """Signed counts of a text's words and topics. It needs no model."""

    def embed_documents(self, texts: list[str]) -> Vectors:
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        counts = np.bincount(np.fromiter(map(_slot, terms(text)), int), minlength=2 * _HASH_DIMENSIONS)
        vector: list[float] = (counts[:_HASH_DIMENSIONS] - counts[_HASH_DIMENSIONS:]).astype(float).tolist()
        return vector


class OnnxEmbeddings(Embeddings):
    """A Hugging Face model or a folder like one. ONNX weights hold no code, and no code of the model's is run."""

    def __init__(self, name: str, may_download: bool) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        folder = Path(name).expanduser()
        if not (folder / _TOKENIZER).is_file():
            folder = downloaded(name) or (_download(name) if may_download else _ask_for(name))
        try:
            onnxruntime.disable_telemetry_events()
            self._session = onnxruntime.InferenceSession(folder / _WEIGHTS, providers=["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER)).compile()
        except Exception as error:  # neither library's errors share a narrower base
            raise InputError(f"--embeddings: {folder} needs a readable {_WEIGHTS} and {_TOKENIZER}: {error}") from error
        self._encode = partial(tokenizer.encode, padding=None, truncation=Truncation(_MAX_TOKENS))
        self._pooling = json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).is_file() else {}

    def embed_documents(self, texts: list[str]) -> Vectors:
        return [self.embed_query(text) for text in texts]  # one by one, since a batch changes a vector's last digits

    def embed_query(self, text: str) -> list[float]:
        ids = np.array([self._encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[0][0]
        pooled = tokens[0] if self._pooling.get("pooling_mode_cls_token") else tokens.mean(axis=0)
        vector: list[float] = pooled.tolist()
        return vector


class EndpointEmbeddings(Embeddings):
    """Its calls share the budget, rate limits and record in a run's `llm/` folder. Without one they are temporary.

    It uses OpenAI's client directly, because LangChain's does not report the tokens that were billed.
    """

    def __init__(self, model: str, settings: Settings, access: Access, folder: Path | None = None) -> None:
        import openai

        self._model, self._access = model, access
        options = access.client_options(f"--embeddings openai:{model} needs a server")
        self._client = openai.OpenAI(timeout=settings.timeout, **options)
        if folder is None:
            folder = Path(tempfile.mkdtemp(prefix="trajllm-"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        price = embedding_price(model, settings, access.public_url)
        budget = Budget(folder, settings, access, model, price)
        self._caller = Caller(budget, price, Throttle(folder / "locks", settings.concurrency), Record(folder))

    def embed_documents(self, texts: list[str]) -> Vectors:
        batches = (texts[start : start + _TEXTS_PER_CALL] for start in range(0, len(texts), _TEXTS_PER_CALL))
        try:
            return list(chain.from_iterable(map(self._embed, batches)))
        except Fault as fault:
            advice = f"Check the model {self._model!r}, and --base-url."
            raise RunStopped(f"The embeddings endpoint gave no vectors ({fault}). {advice}") from None
        finally:
            self._caller.budget.release()

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]

    def _embed(self, texts: list[str]) -> Vectors:
        most = Tokens(sum(len(text.encode()) + 8 for text in texts))
        return self._caller.call("embeddings", "embeddings", lambda: Call(most, partial(self._send, texts)))

    def _send(self, texts: list[str]) -> tuple[Vectors, Tokens, bool]:
        try:
            response = self._client.embeddings.create(model=self._model, input=texts)
            vectors = [item.embedding for item, _ in zip(response.data, texts, strict=True)]
        except Exception as error:
            where = f"embedding model {self._model!r} at {self._access.public_url}"
            raise classify(error, where, self._access.secrets, not self._access.send_key) from None
        billed = response.usage and response.usage.prompt_tokens
        return vectors, Tokens(billed or sum(map(rough_tokens, texts))), bool(billed)


def downloaded(name: str) -> Path | None:
    """The folder of a model that is already in this user's Hugging Face cache. It uses no network."""
    from huggingface_hub import try_to_load_from_cache

    for repository in _repositories(name):
        weights, tokenizer = (try_to_load_from_cache(repository, file) for file in (_WEIGHTS, _TOKENIZER))
        if isinstance(weights, str) and isinstance(tokenizer, str):
            return Path(tokenizer).parent
    return None


@lru_cache(maxsize=2**16)
def _slot(term: str) -> int:
    """A dimension, plus `_HASH_DIMENSIONS` for a negative sign. Each topic has its own, and words share the rest."""
    reserved = list(topics())
    if term in reserved:
        return reserved.index(term)
    sign, dimension = divmod(zlib.crc32(term.encode()), _HASH_DIMENSIONS - len(reserved))
    return len(reserved) + dimension + sign % 2 * _HASH_DIMENSIONS


def _repositories(name: str) -> list[str]:
    """Where a name's weights may be: with sentence-transformers, or in Xenova's ONNX conversions of its models."""
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(name)
    except ValueError:
        return []
    short = name.removeprefix("sentence-transformers/")
    return [name] if "/" in short else [f"sentence-transformers/{short}", f"Xenova/{short}"]


def _ask_for(name: str) -> NoReturn:
    raise RunStopped(
        f"The run's sentence model, {name!r}, is not on this machine, and a run cannot have one downloaded. "
        'To fetch it, search with it once: trajllm recall RUN --agent 0 "a day" --embeddings NAME.'
    )


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    for repository in _repositories(name):
        with suppress(OSError):  # the Hub's errors, whether the model is missing or the network is
            hf_hub_download(repository, _WEIGHTS)
            folder = Path(hf_hub_download(repository, _TOKENIZER)).parent
            with suppress(OSError):
                hf_hub_download(repository, _POOLING)
            return folder
    raise InputError(
        f"--embeddings: {name!r} is not a model's folder, and no ONNX model of that name could be downloaded from "
        "Hugging Face. Use hash, a sentence model such as all-MiniLM-L6-v2, or openai:MODEL."
    )
