"""deepseek-v4: DeepSeek-V4-Flash, with 5 of its 43 layers and 24 of its 256 experts.

Only the experts take the given type. The rest is as llama.cpp's converter leaves it.
"""

import numpy as np
from random_blocks import RNG
from synth_model import MIXTURE_EMBEDDING, Model

WIDTH, HIDDEN, EXPERTS, ACTIVE, STREAMS = 4096, 2048, 24, 6, 4
HEADS, HEAD, RANK, GROUPS, INDEX_HEAD = 64, 512, 1024, 8, 128
RATIOS = [0, 4, 128, 4, 128]


def connection(m: Model, name: str, logits: int, kinds: int) -> None:
    m.matrix(name + "_fn", logits, STREAMS * WIDTH, kind="F32", deviation=0.005)
    m.norms(logits, name + "_base", value=0)
    m.norms(kinds, name + "_scale")


def compressor(m: Model, name: str, ratio: int, dim: int) -> None:
    width = 2 * dim if ratio == 4 else dim
    m.matrix(name + "kv", width, WIDTH, kind="BF16")
    m.matrix(name + "gate", width, WIDTH, kind="BF16")
    m.matrix(name + "ape", ratio, width, kind="F32")
    m.norms(dim, name + "norm")


def attention(m: Model, blk: str, ratio: int) -> None:
    for name, shape in {
        "q_a": (RANK, WIDTH),
        "q_b": (HEADS * HEAD, RANK),
        "kv": (HEAD, WIDTH),
        "output_a": (GROUPS * RANK, HEADS * HEAD // GROUPS),
        "output_b": (WIDTH, GROUPS * RANK),
    }.items():
        m.matrix(f"{blk}attn_{name}", *shape, kind="Q8_0")
    m.norms(RANK, blk + "attn_q_a_norm")
    m.norms(HEAD, blk + "attn_kv_a_norm")
    m.norms(HEADS, blk + "attn_sinks")
    if ratio:
        compressor(m, blk + "attn_compressor_", ratio, HEAD)
    if ratio == 4:
        compressor(m, blk + "indexer_compressor_", ratio, INDEX_HEAD)
        m.matrix(blk + "indexer.attn_q_b", HEADS * INDEX_HEAD, RANK, kind="Q8_0")
        m.matrix(blk + "indexer.proj", HEADS, WIDTH, kind="BF16")


def deepseek_v4(m: Model) -> None:
    layers = len(RATIOS)
    vocabulary = 129280 * layers // 43 // 16 * 16
    keys: dict[str, object] = {
        "context_length": 1048576,
        "embedding_length": WIDTH,
        "block_count": layers,
        "attention.head_count": HEADS,
        "attention.head_count_kv": 1,
        "attention.key_length": HEAD,
        "attention.value_length": HEAD,
        "attention.layer_norm_rms_epsilon": 1e-6,
        "attention.q_lora_rank": RANK,
        "attention.sliding_window": 128,
        "attention.indexer.head_count": HEADS,
        "attention.indexer.key_length": INDEX_HEAD,
        "attention.indexer.top_k": 512,
        "attention.output_group_count": GROUPS,
        "attention.output_lora_rank": RANK,
        "attention.compress_ratios": RATIOS,
        "attention.compress_rope_freq_base": 160000.0,
        "rope.freq_base": 10000.0,
        "rope.dimension_count": 64,
        "rope.scaling.type": "yarn",
        "rope.scaling.factor": 16.0,
        "rope.scaling.original_context_length": 65536,
        "expert_count": EXPERTS,
        "expert_used_count": ACTIVE,
        "expert_feed_forward_length": HIDDEN,
        "expert_gating_func": 4,
        "expert_shared_count": 1,
        "expert_weights_scale": 1.5,
        "expert_weights_norm": True,
        "swiglu_clamp_exp": [10.0] * layers,
        "swiglu_clamp_shexp": [10.0] * layers,
        "hyper_connection.count": STREAMS,
        "hyper_connection.sinkhorn_iterations": 20,
        "hyper_connection.epsilon": 1e-6,
        "hash_layer_count": 1,
    }
    m.begin("deepseek4", vocabulary, keys)
    m.matrix("token_embd", vocabulary, WIDTH, kind="BF16", deviation=MIXTURE_EMBEDDING)
    m.matrix("output", vocabulary, WIDTH, kind="BF16")
    m.norms(WIDTH, "output_norm")
    connection(m, "output_hc", STREAMS, 1)
    table = RNG.random((vocabulary, EXPERTS)).argsort()[:, :ACTIVE].astype(np.int32)
    m.out.add_tensor_info("blk.0.ffn_gate_tid2eid.weight", table.shape, table.dtype, table.nbytes)
    m.makers.append(lambda: table)
    for i, ratio in enumerate(RATIOS):
        blk = f"blk.{i}."
        for half in ("attn", "ffn"):
            m.norms(WIDTH, f"{blk}{half}_norm")
            connection(m, f"{blk}hc_{half}", (2 + STREAMS) * STREAMS, 3)
        attention(m, blk, ratio)
        m.matrix(blk + "ffn_gate_inp", EXPERTS, WIDTH, kind="BF16")
        if i > 0:
            m.vector(blk + "exp_probs_b.bias", np.zeros(EXPERTS))
        m.feed_forward(blk + "ffn_{}_exps", WIDTH, HIDDEN, m.usual, EXPERTS)
        m.matrix(blk + "ffn_gate_shexp", HIDDEN, WIDTH, kind="Q8_0")
        m.matrix(blk + "ffn_up_shexp", HIDDEN, WIDTH, kind="Q8_0")
        m.matrix(blk + "ffn_down_shexp", WIDTH, HIDDEN, kind="Q8_0")


SHAPES = {"deepseek-v4": deepseek_v4}
