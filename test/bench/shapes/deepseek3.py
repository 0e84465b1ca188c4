"""Models with latent attention.

glm-4.7-flash  GLM-4.7-Flash, with 7 of its 46 layers that have experts
deepseek-v3    DeepSeek V3, with its 3 dense layers and 2 of the other 58, with 32 of their 256 experts
mistral4       Mistral Small 4, with 4 of its 36 layers, with 64 of their 128 experts
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from synth_model import MIXTURE_EMBEDDING, Model

ROPE = 64


class Sizes(NamedTuple):
    vocabulary: int
    width: int
    heads: int
    query_rank: int
    key: int
    value: int
    dense_hidden: int
    hidden: int
    experts: int
    active: int
    groups: int
    rank: int = 512
    architecture: str = "deepseek2"


def deepseek(m: Model, s: Sizes, layers: int, dense: int) -> None:
    keys: dict[str, object] = {
        "context_length": 163840,
        "embedding_length": s.width,
        "block_count": layers,
        "leading_dense_block_count": dense,
        "feed_forward_length": s.dense_hidden,
        "expert_count": s.experts,
        "expert_used_count": s.active,
        "expert_group_count": s.groups,
        "expert_group_used_count": max(1, s.groups // 2),
        "expert_shared_count": 1,
        "expert_feed_forward_length": s.hidden,
        "expert_gating_func": 2,
        "expert_weights_norm": True,
        "expert_weights_scale": 1.8,
        "attention.head_count": s.heads,
        "attention.head_count_kv": 1,
        "attention.q_lora_rank": s.query_rank,
        "attention.kv_lora_rank": s.rank,
        "attention.key_length": s.rank + ROPE,
        "attention.value_length": s.rank,
        "attention.key_length_mla": s.key + ROPE,
        "attention.value_length_mla": s.value,
        "attention.layer_norm_rms_epsilon": 1e-6,
        "rope.dimension_count": ROPE,
        "rope.freq_base": 1e4,
    }
    m.begin(s.architecture, s.vocabulary, keys)
    m.matrix("token_embd", s.vocabulary, s.width, deviation=MIXTURE_EMBEDDING)
    m.matrix("output", s.vocabulary, s.width, kind=m.precise)
    m.norms(s.width, "output_norm")
    for i in range(layers):
        blk, kind = f"blk.{i}.", m.sensitive(i, layers)
        m.norms(s.width, blk + "attn_norm", blk + "ffn_norm")
        m.norms(s.query_rank, blk + "attn_q_a_norm")
        m.norms(s.rank, blk + "attn_kv_a_norm")
        m.matrix(blk + "attn_q_a", s.query_rank, s.width)
        m.matrix(blk + "attn_q_b", s.heads * (s.key + ROPE), s.query_rank)
        m.matrix(blk + "attn_kv_a_mqa", s.rank + ROPE, s.width)
        # Its rows are too short for blocks of 256.
        m.matrix(blk + "attn_k_b", s.heads, s.rank, s.key, kind="Q5_0" if "K" in m.usual else "")
        m.matrix(blk + "attn_v_b", s.heads, s.value, s.rank)
        m.matrix(blk + "attn_output", s.width, s.heads * s.value)
        if i < dense:
            m.feed_forward(blk + "ffn_{}", s.width, s.dense_hidden, kind)
            continue
        m.matrix(blk + "ffn_gate_inp", s.experts, s.width, kind="F32")
        m.vector(blk + "exp_probs_b.bias", np.zeros(s.experts))
        m.feed_forward(blk + "ffn_{}_exps", s.width, s.hidden, kind, s.experts)
        m.feed_forward(blk + "ffn_{}_shexp", s.width, s.hidden, kind)


GLM = Sizes(154880 * 7 // 47, 2048, 20, 768, 192, 256, 10240, 1536, 64, 4, 1)
V3 = Sizes(129280 * 5 // 61, 7168, 128, 1536, 128, 128, 18432, 2048, 32, 8, 8)
MISTRAL = Sizes(131072 * 4 // 36, 4096, 32, 1024, 64, 128, 12288, 2048, 64, 4, 1, 256, "mistral4")

SHAPES: dict[str, Callable[[Model], None]] = {
    "glm-4.7-flash": partial(deepseek, s=GLM, layers=7, dense=0),
    "deepseek-v3": partial(deepseek, s=V3, layers=5, dense=3),
    "mistral4": partial(deepseek, s=MISTRAL, layers=4, dense=0),
}
