"""Download a Llama-shaped model with SmolLM's tokenizer, and save it as an 8-bit GGUF: make_gguf.py REPO OUT."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import safetensors
from huggingface_hub import snapshot_download

from trajllm_graph.files import replacing

KEYS = gguf.Keys
SIZES = {
    KEYS.LLM.BLOCK_COUNT: "num_hidden_layers",
    KEYS.LLM.CONTEXT_LENGTH: "max_position_embeddings",
    KEYS.LLM.EMBEDDING_LENGTH: "hidden_size",
    KEYS.LLM.FEED_FORWARD_LENGTH: "intermediate_size",
    KEYS.Attention.HEAD_COUNT: "num_attention_heads",
    KEYS.Attention.HEAD_COUNT_KV: "num_key_value_heads",
}
CONSTANTS = {KEYS.Rope.FREQ_BASE: "rope_theta", KEYS.Attention.LAYERNORM_RMS_EPS: "rms_norm_eps"}


def add_architecture(writer: gguf.GGUFWriter, config: dict) -> None:
    for keys, add in ((SIZES, writer.add_uint32), (CONSTANTS, writer.add_float32)):
        for key, setting in keys.items():
            add(key.format(arch="llama"), config[setting])


def add_vocabulary(writer: gguf.GGUFWriter, source: Path) -> None:
    tokens, _, kinds = zip(*gguf.BpeVocab(source).all_tokens(), strict=True)
    controls = {added["id"] for added in json.loads((source / "tokenizer.json").read_bytes())["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if i in controls else gguf.TokenType.NORMAL for i in range(len(kinds))]
    )
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, source: Path, config: dict) -> None:
    rename = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head = config["hidden_size"] // config["num_attention_heads"]
    # Transformers rotates row i of a head together with row i + head/2; llama.cpp rotates neighbours.
    neighbours = np.arange(head).reshape(2, -1).T.ravel()
    for original, stored in safetensors.deserialize((source / "model.safetensors").read_bytes()):
        weights = np.frombuffer(stored["data"], ml_dtypes.bfloat16).astype(np.float32).reshape(stored["shape"])
        name = rename[original.removesuffix(".weight")]
        if name.endswith(("attn_q", "attn_k")):
            weights = weights[(np.arange(0, len(weights), head)[:, None] + neighbours).ravel()]
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(f"{name}.weight", gguf.quantize(weights, kind), raw_dtype=kind)


def main(repository: str, out: str) -> None:
    source = Path(snapshot_download(repository, allow_patterns=["*.json", "model.safetensors"]))
    config = json.loads((source / "config.json").read_bytes())
    with replacing(Path(out)) as scratch:
        writer = gguf.GGUFWriter(scratch, "llama")
        add_architecture(writer, config)
        add_vocabulary(writer, source)
        add_weights(writer, source, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
