"""Write a GGUF model with random weights at a real model's shape. Its text is noise.

usage: synth_model.py SHAPE {q4_k_m|TYPE} OUT

1.1b, 7b         TinyLlama and Mistral
0.6b             A Llama of Qwen3-0.6B's size, with Qwen2's vocabulary from ../shared
qwen3-a3b        Qwen3-30B-A3B, with 8 of its 48 layers
qwen3.5-0.8b     Qwen3.5-0.8B with its draft head, which costs most at this size
qwen3.5-9b       Qwen3.5-9B
qwen3.5-a3b      Qwen3.5-35B-A3B, with 12 of its 40 layers
gemma4-e4b       Gemma 4 E4B
qwen3.5-9b-cut   5 of the 32 layers, for long prompts
qwen3.5-a3b-cut  5 of the 40 layers
gemma4-e4b-cut   12 of the 42 layers

Each module in shapes/ has more, in its own SHAPES.

Where layers are left out, the vocabulary shrinks in proportion, so that the
output layer keeps its share of the work. q4_k_m mixes types as llama-quantize
does. A TYPE, such as q8_0 or iq3_s, is given to every matrix.
"""

import importlib
import itertools
import math
import pkgutil
import string
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import cast

import gguf
import numpy as np
from numpy.typing import NDArray
from random_blocks import NAMES, RNG, TYPES, weights

# The token outweighs what the layers add to every token alike, so all experts are as busy.
MIXTURE_EMBEDDING = 8


class Model:
    """Collects tensors, and makes each only when it is written."""

    def __init__(self, kind: str, path: str) -> None:
        self.path = path
        self.usual, self.precise = ("Q4_K", "Q6_K") if kind == "Q4_K_M" else (kind, kind)
        self.makers: list[Callable[[], NDArray[np.generic]]] = []

    def begin(
        self, architecture: str, vocabulary: int, keys: dict[str, object], lender: str = ""
    ) -> None:
        self.out = gguf.GGUFWriter(self.path, architecture)
        self.out.add_quantization_version(2)
        for key, value in keys.items():
            kind = gguf.GGUFValueType.get_type(value)
            if kind == gguf.GGUFValueType.INT32:
                kind = gguf.GGUFValueType.UINT32
            self.out.add_key_value(f"{architecture}.{key}", value, kind)
        if lender:
            borrow_vocabulary(self.out, lender)
        else:
            add_vocabulary(self.out, vocabulary)

    def sensitive(self, layer: int, layers: int) -> str:
        """Returns the type of a layer's values and of its last matrix."""
        edge = not layers // 8 <= layer < 7 * layers // 8
        return self.precise if edge or (layer - layers // 8) % 3 == 2 else self.usual

    def matrix(self, name: str, *shape: int, kind: str = "", deviation: float = 0.02) -> None:
        kind, count = kind or self.usual, math.prod(shape)
        number, per_block, size = TYPES[kind]
        nbytes = count // per_block * size
        raw = cast(gguf.GGMLQuantizationType, number)
        self.out.add_tensor_info(f"{name}.weight", shape, np.dtype(np.float32), nbytes, raw)
        self.makers.append(partial(weights, kind, count, deviation))

    def vector(self, name: str, values: NDArray[np.float64]) -> None:
        narrow = values.astype(np.float32)
        self.out.add_tensor_info(name, narrow.shape, narrow.dtype, narrow.nbytes)
        self.makers.append(lambda: narrow)

    def norms(self, size: int, *names: str, value: float = 1) -> None:
        for name in names:
            self.vector(f"{name}.weight", np.full(size, value))

    def attention(self, blk: str, width: int, q: int, kv: int, out: int, kind: str) -> None:
        self.matrix(blk + "attn_q", q, width)
        self.matrix(blk + "attn_k", kv, width)
        self.matrix(blk + "attn_v", kv, width, kind=kind)
        self.matrix(blk + "attn_output", width, out)

    def feed_forward(self, name: str, width: int, hidden: int, kind: str, *experts: int) -> None:
        self.matrix(name.format("gate"), *experts, hidden, width)
        self.matrix(name.format("up"), *experts, hidden, width)
        self.matrix(name.format("down"), *experts, width, hidden, kind=kind)

    def write(self) -> None:
        self.out.write_header_to_file()
        self.out.write_kv_data_to_file()
        self.out.write_ti_data_to_file()
        for make in self.makers:
            self.out.write_tensor_data(make())
        self.out.close()


def words() -> Iterator[str]:
    for n in itertools.count(1):
        for letters in itertools.product(string.ascii_lowercase, repeat=n):
            yield "".join(letters)
            yield "\u2581" + "".join(letters)


def add_vocabulary(out: gguf.GGUFWriter, size: int) -> None:
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{i:02X}>" for i in range(256)), "\u2581"]
    out.add_tokenizer_model("llama")
    out.add_token_list([*tokens, *itertools.islice(words(), size - len(tokens))])
    out.add_token_scores([-float(i) for i in range(size)])
    out.add_token_types([2, 3, 3] + [6] * 256 + [1] * (size - 259))
    out.add_unk_token_id(0)
    out.add_bos_token_id(1)
    out.add_eos_token_id(2)


def borrow_vocabulary(out: gguf.GGUFWriter, lender: str) -> None:
    for name, field in gguf.GGUFReader(lender).fields.items():
        if name.startswith("tokenizer."):
            out.add_key_value(name, field.contents(), field.types[0], sub_type=field.types[-1])


def llama(
    m: Model,
    width: int,
    layers: int,
    hidden: int,
    kv_heads: int,
    context: int,
    heads: int = 32,
    vocabulary: int = 32000,
    lender: str = "",
) -> None:
    keys: dict[str, object] = {
        "context_length": context,
        "embedding_length": width,
        "block_count": layers,
        "feed_forward_length": hidden,
        "attention.head_count": heads,
        "attention.head_count_kv": kv_heads,
        "attention.layer_norm_rms_epsilon": 1e-5,
    }
    m.begin("llama", vocabulary, keys, lender)
    m.matrix("token_embd", vocabulary, width)
    m.matrix("output", vocabulary, width, kind=m.precise)
    m.norms(width, "output_norm")
    for i in range(layers):
        blk, kind = f"blk.{i}.", m.sensitive(i, layers)
        m.norms(width, blk + "attn_norm", blk + "ffn_norm")
        m.attention(blk, width, width, width // heads * kv_heads, width, kind)
        m.feed_forward(blk + "ffn_{}", width, hidden, kind)


def qwen3_mixture(m: Model, layers: int) -> None:
    width, hidden, experts, heads, kv_heads, head = 2048, 768, 128, 32, 4, 128
    vocabulary = 151936 * layers // 48
    keys: dict[str, object] = {
        "context_length": 40960,
        "embedding_length": width,
        "block_count": layers,
        "feed_forward_length": 6144,
        "expert_count": experts,
        "expert_used_count": 8,
        "expert_feed_forward_length": hidden,
        "attention.head_count": heads,
        "attention.head_count_kv": kv_heads,
        "attention.key_length": head,
        "attention.value_length": head,
        "attention.layer_norm_rms_epsilon": 1e-6,
        "rope.freq_base": 1e6,
    }
    m.begin("qwen3moe", vocabulary, keys)
    m.matrix("token_embd", vocabulary, width, deviation=MIXTURE_EMBEDDING)
    m.matrix("output", vocabulary, width, kind=m.precise)
    m.norms(width, "output_norm")
    for i in range(layers):
        blk, kind = f"blk.{i}.", m.sensitive(i, layers)
        m.norms(width, blk + "attn_norm", blk + "ffn_norm")
        m.attention(blk, width, heads * head, kv_heads * head, heads * head, kind)
        m.norms(head, blk + "attn_q_norm", blk + "attn_k_norm")
        m.matrix(blk + "ffn_gate_inp", experts, width, kind="F32")
        m.feed_forward(blk + "ffn_{}_exps", width, hidden, kind, experts)


# Width, hidden units, heads, KV heads, value heads of the delta net, layers and experts.
QWEN35_SIZES = {
    "0.8b": (1024, 3584, 8, 2, 16, 24, 0),
    "9b": (4096, 12288, 16, 4, 32, 32, 0),
    "a3b": (2048, 512, 16, 2, 32, 40, 256),
}


def qwen35(m: Model, size: str, layers: int, drafts: bool = False) -> None:
    width, hidden, heads, kv_heads, value_heads, whole, experts = QWEN35_SIZES[size]
    vocabulary, head, key_heads, state = 248320 * layers // whole, 256, 16, 128
    channels, values = (2 * key_heads + value_heads) * state, value_heads * state
    keys: dict[str, object] = {
        "context_length": 262144,
        "embedding_length": width,
        "block_count": layers + drafts,
        "attention.head_count": heads,
        "attention.head_count_kv": kv_heads,
        "attention.key_length": head,
        "attention.value_length": head,
        "attention.layer_norm_rms_epsilon": 1e-6,
        "rope.freq_base": 1e7,
        "rope.dimension_count": 64,
        "rope.dimension_sections": [11, 11, 10, 0],
        "ssm.conv_kernel": 4,
        "ssm.state_size": state,
        "ssm.group_count": key_heads,
        "ssm.time_step_rank": value_heads,
        "ssm.inner_size": values,
        "full_attention_interval": 4,
    }
    if experts:
        keys |= {"expert_count": experts, "expert_used_count": 8}
        keys |= {"expert_feed_forward_length": hidden, "expert_shared_feed_forward_length": hidden}
    else:
        keys["feed_forward_length"] = hidden
    if drafts:
        keys["nextn_predict_layers"] = 1
    m.begin("qwen35moe" if experts else "qwen35", vocabulary, keys)
    m.matrix("token_embd", vocabulary, width, deviation=MIXTURE_EMBEDDING)
    m.matrix("output", vocabulary, width, kind=m.precise)
    m.norms(width, "output_norm")
    for i in range(layers + drafts):
        blk, kind = f"blk.{i}.", m.sensitive(i, layers)
        m.norms(width, blk + "attn_norm", blk + "post_attention_norm")
        if i == layers:
            m.matrix(blk + "nextn.eh_proj", width, 2 * width)
            m.norms(width, *(f"{blk}nextn.{name}norm" for name in ("e", "h", "shared_head_")))
        if i % 4 == 3 or i == layers:
            m.attention(blk, width, 2 * heads * head, kv_heads * head, heads * head, kind)
            m.norms(head, blk + "attn_q_norm", blk + "attn_k_norm")
        else:
            m.matrix(blk + "attn_qkv", channels, width, kind=kind)
            m.matrix(blk + "attn_gate", values, width)
            m.matrix(blk + "ssm_alpha", value_heads, width)
            m.matrix(blk + "ssm_beta", value_heads, width)
            m.matrix(blk + "ssm_conv1d", channels, 4, kind="F32", deviation=0.5)
            m.vector(blk + "ssm_a", -RNG.uniform(0.005, 0.3, value_heads))
            m.vector(blk + "ssm_dt.bias", np.zeros(value_heads))
            m.norms(state, blk + "ssm_norm")
            m.matrix(blk + "ssm_out", width, values)
        if experts:
            m.matrix(blk + "ffn_gate_inp", experts, width, kind="F32")
            m.matrix(blk + "ffn_gate_inp_shexp", width, kind="F32")
            m.feed_forward(blk + "ffn_{}_exps", width, hidden, kind, experts)
            m.feed_forward(blk + "ffn_{}_shexp", width, hidden, kind)
        else:
            m.feed_forward(blk + "ffn_{}", width, hidden, kind)


def gemma4(m: Model, slides: list[bool], shared: int) -> None:
    layers, width, hidden, heads, kv_heads, per_layer = len(slides), 2560, 10240, 8, 2, 256
    vocabulary = 1024 * layers // 42 * 256
    keys: dict[str, object] = {
        "context_length": 131072,
        "embedding_length": width,
        "embedding_length_per_layer_input": per_layer,
        "block_count": layers,
        "feed_forward_length": hidden,
        "final_logit_softcapping": 30.0,
        "attention.head_count": heads,
        "attention.head_count_kv": kv_heads,
        "attention.layer_norm_rms_epsilon": 1e-6,
        "attention.sliding_window": 512,
        "attention.sliding_window_pattern": slides,
        "attention.shared_kv_layers": shared,
        "rope.freq_base": 1e6,
        "rope.freq_base_swa": 1e4,
    }
    for key in ("attention.key_length", "attention.value_length", "rope.dimension_count"):
        keys |= {key: 512, key + "_swa": 256}
    m.begin("gemma4", vocabulary, keys)
    m.matrix("token_embd", vocabulary, width, kind=m.precise)
    m.matrix("per_layer_token_embd", vocabulary, layers * per_layer, kind=m.precise)
    m.matrix("per_layer_model_proj", layers * per_layer, width, kind="BF16")
    m.norms(per_layer, "per_layer_proj_norm")
    m.norms(width, "output_norm")
    m.vector("rope_freqs.weight", np.array([1] * 64 + [1e30] * 192))
    for i in range(layers):
        blk, kind, head = f"blk.{i}.", m.sensitive(i, layers), 256 if slides[i] else 512
        for name in ("attn", "post_attention", "ffn", "post_ffw", "post"):
            m.norms(width, f"{blk}{name}_norm")
        # As published, layers that share a cache have keys and values that nothing reads.
        m.attention(blk, width, heads * head, kv_heads * head, heads * head, kind)
        m.norms(head, blk + "attn_q_norm")
        m.norms(head, blk + "attn_k_norm", value=head**-0.5)  # nothing else scales the scores
        m.feed_forward(blk + "ffn_{}", width, hidden, kind)
        m.matrix(blk + "inp_gate", per_layer, width)
        m.matrix(blk + "proj", width, per_layer)
        m.norms(1, blk + "layer_output_scale", value=0.9)


# In a prompt, goclust skips the attention of the last layer that has a cache. So
# that a cut shape does not flatter it, each has full attention before that layer.
SHAPES: dict[str, Callable[[Model], None]] = {
    "0.6b": partial(
        llama,
        width=1024,
        layers=28,
        hidden=4096,
        kv_heads=8,
        context=8192,
        heads=16,
        vocabulary=151936,
        lender="../shared/data/vocab/ggml-vocab-qwen2.gguf",
    ),
    "1.1b": partial(llama, width=2048, layers=22, hidden=5632, kv_heads=4, context=2048),
    "7b": partial(llama, width=4096, layers=32, hidden=14336, kv_heads=8, context=32768),
    "qwen3-a3b": partial(qwen3_mixture, layers=8),
    "qwen3.5-0.8b": partial(qwen35, size="0.8b", layers=24, drafts=True),
    "qwen3.5-9b": partial(qwen35, size="9b", layers=32),
    "qwen3.5-9b-cut": partial(qwen35, size="9b", layers=5),
    "qwen3.5-a3b": partial(qwen35, size="a3b", layers=12),
    "qwen3.5-a3b-cut": partial(qwen35, size="a3b", layers=5),
    "gemma4-e4b": partial(gemma4, slides=[i % 6 != 5 for i in range(42)], shared=18),
    "gemma4-e4b-cut": partial(gemma4, slides=[i not in (2, 6) for i in range(12)], shared=5),
}


def main(shape: str, kind: str, path: str) -> None:
    for module in pkgutil.iter_modules([str(Path(__file__).with_name("shapes"))]):
        SHAPES.update(importlib.import_module(f"shapes.{module.name}").SHAPES)
    if shape not in SHAPES:
        sys.exit(f"there is no shape {shape}; use one of {', '.join(SHAPES)}")
    if kind.upper() not in ("Q4_K_M", *NAMES):
        sys.exit(f"there is no type {kind}; use q4_k_m or one of {', '.join(NAMES).lower()}")
    model = Model(kind.upper(), path)
    SHAPES[shape](model)
    model.out.add_name(f"synthetic-{shape}")
    model.write()


if __name__ == "__main__":
    main(*sys.argv[1:])
