"""Embedding models: a sentence model in ONNX on this machine, or one behind an OpenAI-compatible endpoint."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import numpy as np

from trajllm_graph.errors import InputError, RunStopped
from trajllm_graph.llm.access import OPENAI_URL, Access

Encode = Callable[[Sequence[str]], np.ndarray]

_MAX_TOKENS = 256
_WEIGHTS, _TOKENIZER, _POOLING = "onnx/model.onnx", "tokenizer.json", "1_Pooling/config.json"


def sentence_model(name: str, may_download: bool) -> Encode:
    """A Hugging Face model or a folder like one. ONNX weights hold no code, and no code of the model's is run."""
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    folder = Path(name).expanduser()
    if not (folder / _TOKENIZER).is_file():
        folder = downloaded(name) or (_download(name) if may_download else _ask_for(name))
    try:
        onnxruntime.disable_telemetry_events()
        session = onnxruntime.InferenceSession(folder / _WEIGHTS, providers=["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER)).compile()
    except Exception as error:  # neither library's errors share a narrower base
        raise InputError(f"--embeddings: {folder} needs a readable {_WEIGHTS} and {_TOKENIZER}: {error}") from error
    pooling = json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).is_file() else {}

    def encode_one(text: str) -> np.ndarray:  # alone, since a vector's last digits depend on its batch
        ids = np.array([tokenizer.encode(text, padding=None, truncation=Truncation(_MAX_TOKENS)).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})[0][0]
        return np.asarray(tokens[0] if pooling.get("pooling_mode_cls_token") else tokens.mean(axis=0))

    return lambda texts: np.array([encode_one(text) for text in texts])


def downloaded(name: str) -> Path | None:
    """The folder of a model that is already in this user's Hugging Face cache. It uses no network."""
    from huggingface_hub import try_to_load_from_cache

    for repository in _repositories(name):
        weights, tokenizer = (try_to_load_from_cache(repository, file) for file in (_WEIGHTS, _TOKENIZER))
        if isinstance(weights, str) and isinstance(tokenizer, str):
            return Path(tokenizer).parent
    return None


def endpoint(model: str, access: Access) -> Encode:
    import openai
    from langchain_openai import OpenAIEmbeddings
    from pydantic import SecretStr

    if not access.key and access.url == OPENAI_URL:
        raise InputError(f"--embeddings openai:{model} needs OPENAI_API_KEY, or --base-url for a server of your own.")
    client = OpenAIEmbeddings(
        model=model,
        openai_api_base=access.url,
        openai_api_key=SecretStr(access.key or "none"),
        check_embedding_ctx_length=False,  # which would send token ids, and only OpenAI takes those
        chunk_size=128,
        request_timeout=60,
        max_retries=4,
    )

    def encode(texts: Sequence[str]) -> np.ndarray:
        try:
            return np.array(client.embed_documents(list(texts)), np.float32).reshape(len(texts), -1)
        except openai.APIStatusError as error:  # its text may quote the key
            problem = f"answered {error.status_code} {error.response.reason_phrase}"
        except openai.APIConnectionError:
            problem = "could not be reached"
        except (openai.OpenAIError, ValueError, TypeError, KeyError, AttributeError):
            problem = "did not answer with vectors"
        raise RunStopped(
            f"The embeddings endpoint {problem}. Check the model {model!r}, --base-url and OPENAI_API_KEY."
        )

    return encode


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
