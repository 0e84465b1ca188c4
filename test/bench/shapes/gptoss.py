"""gpt-oss-20b with 4 of its 24 layers, and Ministral 3 8B with 8 of its 34."""

from functools import partial

import numpy as np
from synth_model import MIXTURE_EMBEDDING, Model


def gpt_oss(m: Model, layers: int) -> None:
    """Only the experts have the given type. As in ggml-org's files, the rest is Q8_0."""
    width, experts, heads, kv_heads, head = 2880, 32, 64, 8, 64
    vocabulary, kind = 201088 * layers // 24 // 64 * 64, m.usual
    m.usual = "Q8_0"
    keys: dict[str, object] = {
        "context_length": 131072,
        "embedding_length": width,
        "block_count": layers,
        "feed_forward_length": width,
        "expert_count": experts,
        "expert_used_count": 4,
        "expert_feed_forward_length": width,
        "attention.head_count": heads,
        "attention.head_count_kv": kv_heads,
        "attention.key_length": head,
        "attention.value_length": head,
        "attention.layer_norm_rms_epsilon": 1e-5,
        "attention.sliding_window": 128,
        "rope.freq_base": 150000.0,
        "rope.scaling.type": "yarn",
        "rope.scaling.factor": 32.0,
        "rope.scaling.original_context_length": 4096,
    }
    m.begin("gpt-oss", vocabulary, keys)
    m.matrix("token_embd", vocabulary, width, deviation=MIXTURE_EMBEDDING)
    m.matrix("output", vocabulary, width)
    m.norms(width, "output_norm")
    for i in range(layers):
        blk = f"blk.{i}."
        m.norms(width, blk + "attn_norm", blk + "post_attention_norm")
        m.attention(blk, width, heads * head, kv_heads * head, heads * head, "")
        m.norms(heads, blk + "attn_sinks")
        m.matrix(blk + "ffn_gate_inp", experts, width, kind="F32")
        sizes = {"attn_q": heads * head, "attn_k": kv_heads * head, "attn_v": kv_heads * head}
        for name, size in (sizes | {"attn_output": width, "ffn_gate_inp": experts}).items():
            m.vector(f"{blk}{name}.bias", np.zeros(size))
        for name in ("gate", "up", "down"):
            m.matrix(f"{blk}ffn_{name}_exps", experts, width, width, kind=kind)
            m.vector(f"{blk}ffn_{name}_exps.bias", np.zeros((experts, width)))


def ministral3(m: Model, layers: int) -> None:
    width, hidden, heads, kv_heads, head = 4096, 14336, 32, 8, 128
    vocabulary = 131072 * layers // 34 // 64 * 64
    keys: dict[str, object] = {
        "context_length": 262144,
        "embedding_length": width,
        "block_count": layers,
        "feed_forward_length": hidden,
        "attention.head_count": heads,
        "attention.head_count_kv": kv_heads,
        "attention.layer_norm_rms_epsilon": 1e-5,
        "attention.temperature_scale": 0.1,
        "rope.freq_base": 1e6,
        "rope.scaling.type": "yarn",
        "rope.scaling.factor": 16.0,
        "rope.scaling.original_context_length": 16384,
        "rope.scaling.yarn_log_multiplier": 1.0,
    }
    m.begin("mistral3", vocabulary, keys)
    m.matrix("token_embd", vocabulary, width)
    m.matrix("output", vocabulary, width, kind=m.precise)
    m.norms(width, "output_norm")
    for i in range(layers):
        blk, kind = f"blk.{i}.", m.sensitive(i, layers)
        m.norms(width, blk + "attn_norm", blk + "ffn_norm")
        m.attention(blk, width, heads * head, kv_heads * head, heads * head, kind)
        m.feed_forward(blk + "ffn_{}", width, hidden, kind)


SHAPES = {"gpt-oss": partial(gpt_oss, layers=4), "ministral3": partial(ministral3, layers=8)}
