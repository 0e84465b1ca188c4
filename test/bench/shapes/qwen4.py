"""Qwen3.8-Flash-Next.

qwen3.8-flash  5 of its 48 layers, with 144 of the 512 experts and a small n-gram table
"""

from collections.abc import Callable
from functools import partial

import gguf
import numpy as np
from random_blocks import RNG
from synth_model import MIXTURE_EMBEDDING, Model

WIDTH, STREAMS, RANK, HIDDEN = 2560, 4, 320, 640
HEADS, KV_HEADS, HEAD, INDEX_HEADS, INDEX_HEAD = 24, 2, 256, 4, 128
KEY_HEADS, VALUE_HEADS, STATE, GRAM_HEADS = 16, 48, 128, 16


def narrow(m: Model, kind: str) -> str:
    """Returns what llama-quantize gives rows that are not whole blocks of 256."""
    return {"Q4_K": "Q5_0", "Q6_K": "Q8_0"}.get(kind, kind) if m.usual == "Q4_K" else kind


def mixer(m: Model, name: str) -> None:
    m.norms(STREAMS * WIDTH, f"{name}_norm")
    m.matrix(f"{name}_down", RANK, STREAMS * WIDTH)
    m.matrix(f"{name}_up", STREAMS * WIDTH, RANK, kind=narrow(m, m.usual))


def n_grams(m: Model, blk: str, rows: int) -> None:
    for key, values in {
        "layer_multipliers": [23703573157769, 20109073645365, 8052911324071],
        "head_offsets": [rows * head for head in range(GRAM_HEADS)],
        "head_vocab_sizes": [rows - head for head in range(GRAM_HEADS)],
    }.items():
        kinds = gguf.GGUFValueType.ARRAY, gguf.GGUFValueType.UINT64
        m.out.add_key_value(f"qwen4exp.ple.{key}", values, *kinds)
    m.matrix(blk + "ple_key", STREAMS * WIDTH, WIDTH)
    m.matrix(blk + "ple_value", WIDTH, WIDTH)
    m.matrix(blk + "ple_conv1d", STREAMS * WIDTH, 4, kind="F32")
    m.norms(STREAMS * WIDTH, *(f"{blk}ple_norm_{name}" for name in ("key", "query", "conv")))
    m.matrix("per_layer_token_embd", GRAM_HEADS * rows, WIDTH // GRAM_HEADS, kind="IQ4_NL")


def delta_net(m: Model, blk: str, kind: str) -> None:
    channels, values = (2 * KEY_HEADS + VALUE_HEADS) * STATE, VALUE_HEADS * STATE
    m.matrix(blk + "attn_qkv", channels, WIDTH, kind=kind)
    m.matrix(blk + "attn_gate", values, WIDTH)
    m.matrix(blk + "ssm_alpha", VALUE_HEADS, WIDTH)
    m.matrix(blk + "ssm_beta", VALUE_HEADS, WIDTH)
    m.matrix(blk + "ssm_conv1d", channels, 4, kind="F32", deviation=0.5)
    m.vector(blk + "ssm_a", -RNG.uniform(0.005, 0.3, VALUE_HEADS))
    m.vector(blk + "ssm_dt.bias", np.zeros(VALUE_HEADS))
    m.norms(STATE, blk + "ssm_norm")
    m.matrix(blk + "ssm_out", WIDTH, values)


def flash(m: Model, layers: int, experts: int, table_rows: int) -> None:
    vocabulary = 248320 * layers // 48
    keys: dict[str, object] = {
        "context_length": 262144,
        "embedding_length": WIDTH,
        "embedding_length_per_layer_input": WIDTH // GRAM_HEADS,
        "block_count": layers,
        "expert_count": experts,
        "expert_used_count": 10,
        "expert_feed_forward_length": HIDDEN,
        "expert_shared_feed_forward_length": HIDDEN,
        "attention.head_count": HEADS,
        "attention.head_count_kv": KV_HEADS,
        "attention.key_length": HEAD,
        "attention.value_length": HEAD,
        "attention.layer_norm_rms_epsilon": 1e-6,
        "attention.indexer.head_count": INDEX_HEADS,
        "attention.indexer.key_length": INDEX_HEAD,
        "attention.indexer.top_k": 2048,
        "attention.compress_ratios": [4 * (i % 4 == 3) for i in range(layers)],
        "rope.freq_base": 1e7,
        "rope.dimension_count": 64,
        "rope.dimension_sections": [11, 11, 10, 0],
        "ssm.conv_kernel": 4,
        "ssm.state_size": STATE,
        "ssm.group_count": KEY_HEADS,
        "ssm.time_step_rank": VALUE_HEADS,
        "ssm.inner_size": VALUE_HEADS * STATE,
        "full_attention_interval": 4,
        "hyper_connection.count": STREAMS,
        "hyper_connection.low_rank": RANK,
        "ple.layers": [1],
        "ple.ngram_size": 3,
        "ple.heads_per_ngram": GRAM_HEADS // 2,
        "ple.conv_kernel": 4,
        "ple.eos_token_id": 2,
    }
    m.begin("qwen4exp", vocabulary, keys)
    m.matrix("token_embd", vocabulary, WIDTH, deviation=MIXTURE_EMBEDDING)
    m.matrix("output", vocabulary, WIDTH, kind=m.precise)
    mixer(m, "output_hc")
    for i in range(layers):
        blk, kind = f"blk.{i}.", m.sensitive(i, layers)
        for name in ("hc_attn", "hc_ffn"):
            mixer(m, blk + name)
            m.matrix(f"{blk}{name}_inject", STREAMS, STREAMS * WIDTH)
        if i % 4 == 3:
            m.attention(blk, WIDTH, 2 * HEADS * HEAD, KV_HEADS * HEAD, HEADS * HEAD, kind)
            m.norms(HEAD, blk + "attn_q_norm", blk + "attn_k_norm")
            m.matrix(blk + "indexer.q_proj", INDEX_HEADS * INDEX_HEAD, WIDTH, kind="BF16")
            m.matrix(blk + "indexer.k_proj", INDEX_HEAD, WIDTH, kind="BF16")
            m.norms(INDEX_HEAD, blk + "indexer.q_norm", blk + "indexer.k_norm")
        else:
            delta_net(m, blk, kind)
        m.matrix(blk + "ffn_gate_inp", experts, WIDTH, kind="F32")
        m.matrix(blk + "ffn_gate_inp_shexp", WIDTH, kind="F32")
        m.feed_forward(blk + "ffn_{}_exps", WIDTH, HIDDEN, narrow(m, kind), experts)
        m.feed_forward(blk + "ffn_{}_shexp", WIDTH, HIDDEN, narrow(m, kind))
    n_grams(m, "blk.1.", table_rows)


SHAPES: dict[str, Callable[[Model], None]] = {
    "qwen3.8-flash": partial(flash, layers=5, experts=144, table_rows=100_000),
}
