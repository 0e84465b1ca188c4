"""The families with Mamba-2 or short convolutions.

nemotron3-nano   Nemotron 3 Nano 30B-A3B, with 5 of its 52 layers
nemotron3-super  Nemotron 3 Super 120B-A12B, with 3 of its 88 layers
granite4-tiny    Granite 4.0-H Tiny, with 10 of its 40 layers
lfm2-1.2b        LFM2 1.2B
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from random_blocks import RNG
from synth_model import MIXTURE_EMBEDDING, Model

STATE, HEAD, TAPS = 128, 64, 4


def fitting(kind: str, columns: int) -> str:
    """Returns the type that llama-quantize falls back to where a row is not whole blocks."""
    return {"Q4_K": "Q5_0", "Q6_K": "Q8_0"}.get(kind, kind) if columns % 256 else kind


def mamba_keys(heads: int, groups: int) -> dict[str, object]:
    return {
        "ssm.conv_kernel": TAPS,
        "ssm.state_size": STATE,
        "ssm.group_count": groups,
        "ssm.time_step_rank": heads,
        "ssm.inner_size": heads * HEAD,
        "rope.scaling.finetuned": False,
    }


def common_keys(width: int, heads: int, kv_heads: list[int]) -> dict[str, object]:
    return {
        "context_length": 131072,
        "embedding_length": width,
        "block_count": len(kv_heads),
        "attention.head_count": heads,
        "attention.head_count_kv": kv_heads,
        "attention.layer_norm_rms_epsilon": 1e-5,
    }


def mamba(m: Model, blk: str, width: int, heads: int, groups: int) -> None:
    inner = heads * HEAD
    channels = inner + 2 * groups * STATE
    m.matrix(blk + "ssm_in", inner + channels + heads, width, kind=fitting(m.usual, width))
    m.matrix(blk + "ssm_conv1d", channels, TAPS, kind="F32", deviation=0.5)
    m.vector(blk + "ssm_conv1d.bias", np.zeros(channels))
    m.vector(blk + "ssm_dt.bias", RNG.uniform(-7, -2, heads))
    m.vector(blk + "ssm_a", -RNG.uniform(1, 16, (heads, 1)))
    m.vector(blk + "ssm_d", np.ones((heads, 1)))
    m.vector(blk + "ssm_norm.weight", np.ones((groups, inner // groups)))
    m.matrix(blk + "ssm_out", width, inner)


# Width, Mamba's heads, experts, active ones, their hidden units and width, and layers.
NEMOTRON_SIZES = {
    "nano": (2688, 64, 128, 6, 1856, 2688, 52),
    "super": (4096, 128, 512, 22, 2688, 1024, 88),
}


def nemotron(m: Model, size: str, pattern: str) -> None:
    width, heads, experts, active, hidden, latent, whole = NEMOTRON_SIZES[size]
    vocabulary = 512 * len(pattern) // whole * 256
    keys = common_keys(width, 32, [2 * (kind == "*") for kind in pattern]) | mamba_keys(heads, 8)
    keys |= {
        "attention.key_length": 128,
        "attention.value_length": 128,
        "attention.layer_norm_epsilon": 1e-5,
        "feed_forward_length": [hidden * (kind == "E") for kind in pattern],
        "expert_count": experts,
        "expert_used_count": active,
        "expert_feed_forward_length": hidden,
        "expert_shared_count": 1,
        "expert_shared_feed_forward_length": 2 * hidden,
        "expert_weights_norm": True,
        "expert_weights_scale": 2.5,
    }
    if latent != width:
        keys["moe_latent_size"] = latent
    m.begin("nemotron_h_moe", vocabulary, keys)

    def matrix(name: str, *shape: int, kind: str = m.usual) -> None:
        m.matrix(name, *shape, kind=fitting(kind, shape[-1]))

    embedding = fitting(m.usual, width)
    m.matrix("token_embd", vocabulary, width, kind=embedding, deviation=MIXTURE_EMBEDDING)
    matrix("output", vocabulary, width, kind=m.precise)
    m.norms(width, "output_norm")
    for i, block in enumerate(pattern):
        blk, kind = f"blk.{i}.", m.sensitive(i, len(pattern))
        m.norms(width, blk + "attn_norm")
        if block == "M":
            mamba(m, blk, width, heads, 8)
        elif block == "*":
            for name, rows in {"attn_q": 4096, "attn_k": 256, "attn_v": 256}.items():
                matrix(blk + name, rows, width)
            matrix(blk + "attn_output", width, 4096)
        else:
            matrix(blk + "ffn_gate_inp", experts, width, kind="F32")
            m.vector(blk + "exp_probs_b.bias", np.zeros(experts))
            if latent != width:
                matrix(blk + "ffn_latent_down", latent, width)
                matrix(blk + "ffn_latent_up", width, latent)
            matrix(blk + "ffn_up_exps", experts, hidden, latent)
            matrix(blk + "ffn_down_exps", experts, latent, hidden, kind=kind)
            matrix(blk + "ffn_up_shexp", 2 * hidden, width)
            matrix(blk + "ffn_down_shexp", width, 2 * hidden, kind=kind)


def granite(m: Model) -> None:
    width, hidden, experts, layers, vocabulary = 1536, 512, 64, 10, 100352 // 4
    keys = common_keys(width, 12, [4 * (i == 5) for i in range(layers)]) | mamba_keys(48, 1)
    keys |= {
        "feed_forward_length": hidden,
        "expert_count": experts,
        "expert_used_count": 6,
        "expert_shared_feed_forward_length": 2 * hidden,
        "attention.scale": 1 / 128,
        "embedding_scale": 12.0,
        "residual_scale": 0.22,
        "logit_scale": 6.0,
    }
    m.begin("granitehybrid", vocabulary, keys)
    m.matrix("token_embd", vocabulary, width, kind=m.precise, deviation=MIXTURE_EMBEDDING / 12)
    m.norms(width, "output_norm")
    for i in range(layers):
        blk, kind = f"blk.{i}.", m.sensitive(i, layers)
        m.norms(width, blk + "attn_norm", blk + "ffn_norm")
        if i == 5:
            m.attention(blk, width, width, 512, width, kind)
        else:
            mamba(m, blk, width, 48, 1)
        m.matrix(blk + "ffn_gate_inp", experts, width, kind="F32")
        m.feed_forward(blk + "ffn_{}_exps", width, hidden, kind, experts)
        m.feed_forward(blk + "ffn_{}_shexp", width, 2 * hidden, kind)


def lfm2(m: Model) -> None:
    width, hidden, vocabulary, pattern = 2048, 8192, 65536, "cc*cc*cc*c*c*c*c"
    keys = common_keys(width, 32, [8 * (kind == "*") for kind in pattern])
    keys |= {"feed_forward_length": hidden, "shortconv.l_cache": 3, "rope.freq_base": 1e6}
    m.begin("lfm2", vocabulary, keys)
    m.matrix("token_embd", vocabulary, width, kind=m.precise, deviation=MIXTURE_EMBEDDING)
    m.norms(width, "token_embd_norm")
    for i, block in enumerate(pattern):
        blk, kind = f"blk.{i}.", m.sensitive(i, len(pattern))
        m.norms(width, blk + "attn_norm", blk + "ffn_norm")
        if block == "*":
            m.attention(blk, width, width, 512, width, kind)
            m.norms(64, blk + "attn_q_norm", blk + "attn_k_norm")
        else:
            m.matrix(blk + "shortconv.in_proj", 3 * width, width)
            m.matrix(blk + "shortconv.conv", width, 3, kind="F32", deviation=0.5)
            m.matrix(blk + "shortconv.out_proj", width, width)
        m.feed_forward(blk + "ffn_{}", width, hidden, kind)


# In a prompt, goclust skips what follows the last layer that has a state. So that a
# cut Nemotron does not flatter it, that is its last.
SHAPES: dict[str, Callable[[Model], None]] = {
    "nemotron3-nano": partial(nemotron, size="nano", pattern="*EMEM"),
    "nemotron3-super": partial(nemotron, size="super", pattern="*EM"),
    "granite4-tiny": granite,
    "lfm2-1.2b": lfm2,
}
