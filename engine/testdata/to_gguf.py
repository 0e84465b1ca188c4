"""Writes a model as an F32 GGUF file, by the conventions of llama.cpp's converter or Ollama's."""

import math
from pathlib import Path

import gguf
import numpy as np
from published import extra_tensors, text_tensors
from transformers import PreTrainedConfig, PreTrainedModel

Arrays = dict[str, np.ndarray]

ARCHITECTURES = {
    "mistral": "llama",
    "mixtral": "llama",
    "gemma3_text": "gemma3",
    "gemma4_text": "gemma4",
    "gemma4_unified_text": "gemma4",
    "qwen3_moe": "qwen3moe",
    "qwen3_5_text": "qwen35",
    "qwen3_5_moe_text": "qwen35moe",
}

# The ends of the names that the gguf package does not map.
NAMES = {
    "dt_bias": "ssm_dt.bias",
    "layer_scalar": "layer_output_scale.weight",
    "router.scale": "ffn_gate_inp.scale",
    "router.per_expert_scale": "ffn_down_exps.scale",
    "experts.gate_up_proj": "ffn_gate_up_exps.weight",
    "experts.down_proj": "ffn_down_exps.weight",
    "mtp.fc.weight": "nextn.eh_proj.weight",
    "mtp.pre_fc_norm_embedding.weight": "nextn.enorm.weight",
    "mtp.pre_fc_norm_hidden.weight": "nextn.hnorm.weight",
    "mtp.norm.weight": "nextn.shared_head_norm.weight",
}


def arrays(model: PreTrainedModel) -> Arrays:
    return {name: w.numpy() for name, w in text_tensors(model).items()}


def rename(tensors: Arrays, arch: str, layers: int, ends: dict[str, str] = NAMES) -> Arrays:
    """Gives tensors their GGUF names, by their ends or else by the package's table for arch.

    A draft head becomes one more layer.
    """
    kind = next(k for k, name in gguf.MODEL_ARCH_NAMES.items() if name == arch)
    names, renamed = gguf.get_tensor_name_map(kind, layers + 1), {}
    for name, w in tensors.items():
        name = name.replace("mtp.layers.0.", f"model.layers.{layers}.")
        if end := next((end for end in ends if name.endswith(end)), None):
            layer = layers if name.startswith("mtp.") else name.split(".")[2]
            renamed[f"blk.{layer}.{ends[end]}"] = w
        elif new := names.get_name(name, try_suffixes=(".weight", ".bias")):
            renamed[new] = w
        else:
            raise KeyError(f"{name} has no name in {arch}")
    return renamed


def split_experts(tensors: Arrays) -> None:
    for name in [name for name in tensors if "gate_up_exps" in name]:
        gate, up = np.split(tensors.pop(name), 2, axis=1)
        tensors[name.replace("gate_up", "gate")] = gate
        tensors[name.replace("gate_up", "up")] = up


def pair_neighbours(tensors: Arrays, head_dim: int) -> None:
    """Puts the rows that RoPE turns together side by side."""
    for name, w in tensors.items():
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            halves = w.reshape(-1, 2, head_dim // 2, w.shape[1])
            tensors[name] = halves.swapaxes(1, 2).reshape(w.shape)


def shift_norms(tensors: Arrays) -> None:
    for name, w in tensors.items():
        if name.endswith("norm.weight") and "ssm_norm" not in name:
            tensors[name] = w + 1


def add_sizes(out: gguf.GGUFWriter, c: PreTrainedConfig, head_dim: int) -> None:
    out.add_block_count(c.num_hidden_layers)
    out.add_context_length(c.max_position_embeddings)
    out.add_embedding_length(c.hidden_size)
    out.add_head_count(c.num_attention_heads)
    out.add_head_count_kv(c.num_key_value_heads)
    out.add_key_length(head_dim)
    out.add_value_length(head_dim)
    out.add_layer_norm_rms_eps(c.rms_norm_eps)
    for setting, add in {
        "intermediate_size": out.add_feed_forward_length,
        "attn_logit_softcapping": out.add_attn_logit_softcapping,
        "final_logit_softcapping": out.add_final_logit_softcapping,
        "num_experts_per_tok": out.add_expert_used_count,
        "top_k_experts": out.add_expert_used_count,
        "moe_intermediate_size": out.add_expert_feed_forward_length,
        "shared_expert_intermediate_size": out.add_expert_shared_feed_forward_length,
        "embedding_multiplier": out.add_embedding_scale,
        "attention_multiplier": out.add_attention_scale,
        "residual_multiplier": out.add_residual_scale,
        "logits_scaling": out.add_logit_scale,
    }.items():
        if value := getattr(c, setting, None):
            add(value)
    if out.arch not in ("qwen35", "qwen35moe", "granite", "smollm3"):
        out.add_sliding_window(getattr(c, "sliding_window", None) or 0)
    if experts := getattr(c, "num_local_experts", None) or getattr(c, "num_experts", None):
        out.add_expert_count(experts)


def add_rope(out: gguf.GGUFWriter, c: PreTrainedConfig, head_dim: int) -> None:
    rope = c.rope_parameters.get("full_attention", c.rope_parameters)
    if "sliding_attention" in c.rope_parameters:
        out.add_rope_freq_base_swa(c.rope_parameters["sliding_attention"]["rope_theta"])
    out.add_rope_freq_base(rope["rope_theta"])
    out.add_rope_dimension_count(int(head_dim * rope.get("partial_rotary_factor", 1)))
    kind, original = rope["rope_type"], rope.get("original_max_position_embeddings")
    if original:
        out.add_rope_scaling_orig_ctx_len(original)
    if kind in ("linear", "yarn"):
        out.add_rope_scaling_type(gguf.RopeScalingType(kind))
        out.add_rope_scaling_factor(rope["factor"])
    elif kind == "longrope":
        growth = math.log(c.max_position_embeddings / original) / math.log(original)
        out.add_rope_scaling_attn_factors(math.sqrt(1 + growth))
        for length in ("short", "long"):
            factors = np.array(rope[f"{length}_factor"], np.float32)
            out.add_tensor(f"rope_factors_{length}.weight", factors)


def add_vocabulary(out: gguf.GGUFWriter, size: int) -> None:
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{i:02X}>" for i in range(256))]
    out.add_tokenizer_model("llama")
    out.add_add_space_prefix(not out.arch.startswith("gemma"))
    out.add_token_scores([0.0] * size)
    out.add_token_types([2, 3, 3] + [6] * 256 + [1] * (size - len(tokens)))
    tokens += [chr(0x2581 + i) for i in range(size - len(tokens))]
    # llama.cpp looks for this one in a Phi-3.
    out.add_token_list([*tokens[:-1], "<|endoftext|>"])


def convert_qwen35(out: gguf.GGUFWriter, c: PreTrainedConfig, tensors: Arrays) -> None:
    key_heads, value_heads = c.linear_num_key_heads, c.linear_num_value_heads
    out.add_ssm_conv_kernel(c.linear_conv_kernel_dim)
    out.add_ssm_state_size(c.linear_key_head_dim)
    out.add_ssm_group_count(key_heads)
    out.add_ssm_time_step_rank(value_heads)
    out.add_ssm_inner_size(value_heads * c.linear_value_head_dim)
    out.add_full_attention_interval(c.layer_types.index("full_attention") + 1)
    out.add_rope_dimension_sections([*c.rope_parameters["mrope_section"], 0])
    if any(".nextn." in name for name in tensors):
        out.add_nextn_predict_layers(1)
        out.kv_data[0][f"{out.arch}.block_count"].value += 1

    # In GGUF the key heads take turns: value head h belongs to key head h % key_heads.
    heads = np.arange(value_heads).reshape(key_heads, -1).T.ravel()
    values = (
        np.arange(value_heads * c.linear_value_head_dim).reshape(value_heads, -1)[heads].ravel()
    )
    first_value = 2 * key_heads * c.linear_key_head_dim
    channels = np.concatenate([np.arange(first_value), first_value + values])
    for name, w in tensors.items():
        match name.split(".")[2:3]:
            case ["attn_qkv"]:
                tensors[name] = w[channels]
            case ["ssm_conv1d"]:
                tensors[name] = w[channels, 0]
            case ["attn_gate"]:
                tensors[name] = w[values]
            case ["ssm_out"]:
                tensors[name] = w[:, values]
            case ["ssm_alpha" | "ssm_beta" | "ssm_dt"]:
                tensors[name] = w[heads]
            case ["ssm_a"]:
                tensors[name] = -np.exp(w[heads])


def convert_gemma4(out: gguf.GGUFWriter, c: PreTrainedConfig, tensors: Arrays) -> None:
    local, full = c.per_layer_config["sliding_attention"], c.per_layer_config["full_attention"]
    slides = [kind == "sliding_attention" for kind in c.layer_types]
    out.add_sliding_window_pattern(slides)
    out.add_key_length_swa(local.head_dim)
    out.add_value_length_swa(local.head_dim)
    out.add_shared_kv_layers(c.num_kv_shared_layers)
    out.add_embedding_length_per_layer_input(getattr(c, "hidden_size_per_layer_input", 0))
    keys = out.kv_data[0]
    if c.attention_k_eq_v:
        del keys[f"{out.arch}.attention.head_count_kv"]
        out.add_head_count_kv([(local if s else full).num_key_value_heads for s in slides])
    if c.use_double_wide_mlp:
        del keys["gemma4.feed_forward_length"]
        widths = [len(tensors[f"blk.{i}.ffn_up.weight"]) for i in range(len(slides))]
        out.add_feed_forward_length(widths)

    # RoPE spans the whole of a global head, and a huge divisor stills most of its pairs.
    out.add_rope_dimension_count_swa(local.head_dim)
    keys[f"{out.arch}.rope.dimension_count"].value = full.head_dim
    pairs = full.head_dim // 2
    turning = int(pairs * c.rope_parameters["full_attention"]["partial_rotary_factor"])
    tensors["rope_freqs.weight"] = np.array([1] * turning + [1e30] * (pairs - turning), np.float32)


def imitate_ollama(out: gguf.GGUFWriter, c: PreTrainedConfig, tensors: Arrays) -> None:
    keys, filler = out.kv_data[0], np.ones((4, 4), np.float32)
    tensors["v.blk.0.attn_q.weight"] = filler
    if out.arch == "gemma3":
        for key in ("attention.layer_norm_rms_epsilon", "rope.scaling.type", "rope.scaling.factor"):
            del keys[f"gemma3.{key}"]
        del keys["tokenizer.ggml.add_space_prefix"]
        keys["gemma3.rope.global.freq_base"] = keys.pop("gemma3.rope.freq_base")
        keys["gemma3.rope.local.freq_base"] = keys.pop("gemma3.rope.freq_base_swa")
        keys["gemma3.context_length"].value = 131072
        out.add_sliding_window_pattern([kind == "sliding_attention" for kind in c.layer_types])
        for key, extra in (("tokens", "<image_soft_token>"), ("scores", 0.0), ("token_type", 4)):
            keys[f"tokenizer.ggml.{key}"].value.append(extra)
        return
    out.add_uint32(f"{out.arch}.vision.block_count", 1)
    if out.arch == "gemma4":
        tensors["a.blk.0.attn_q.weight"] = tensors["mm.input_projection.weight"] = filler
        split_experts(tensors)
        old, new = "ffn_down_exps.scale", "ffn_gate_inp.per_expert_scale"
    else:
        tensors["mtp.fc.weight"] = tensors["mtp.layers.0.attn_q.weight"] = filler
        del keys[f"{out.arch}.attention.head_count_kv"]
        out.add_head_count_kv(
            [c.num_key_value_heads * (t == "full_attention") for t in c.layer_types]
        )
        keys[f"{out.arch}.rope.dimension_sections"].value.pop()
        out.add_bool(f"{out.arch}.ssm.v_head_reordered", True)
        if out.arch == "qwen35moe":
            out.add_feed_forward_length(0)
        old, new = "ssm_dt.bias", "ssm_dt"
    for name in [name for name in tensors if name.endswith(old)]:
        tensors[name.replace(old, new)] = tensors.pop(name)


def write_gguf(model: PreTrainedModel, path: Path, as_ollama: bool = False) -> None:
    c = model.config
    arch = ARCHITECTURES.get(c.model_type, c.model_type)
    out = gguf.GGUFWriter(path, arch)
    # Gemma 4's plain keys describe its global layers.
    sizes = c.per_layer_config["full_attention"] if arch == "gemma4" else c
    head_dim = getattr(sizes, "head_dim", None) or c.hidden_size // c.num_attention_heads
    add_sizes(out, sizes, head_dim)
    add_rope(out, c, head_dim)
    add_vocabulary(out, c.vocab_size)

    source = text_tensors(model) | ({} if as_ollama else extra_tensors(model))
    tensors = rename({name: w.numpy() for name, w in source.items()}, arch, c.num_hidden_layers)
    if c.rope_parameters.get("rope_type") == "llama3":
        plain = c.rope_parameters["rope_theta"] ** (-np.arange(0, head_dim, 2) / head_dim)
        factors = plain / model.model.rotary_emb.inv_freq.numpy()
        tensors["rope_freqs.weight"] = factors.astype(np.float32)
    if arch in ("llama", "granite", "smollm3"):
        pair_neighbours(tensors, head_dim)
    if arch in ("gemma2", "gemma3", "qwen35", "qwen35moe"):
        shift_norms(tensors)
    if arch.startswith("qwen35"):
        convert_qwen35(out, c, tensors)
    if arch == "gemma4":
        convert_gemma4(out, c, tensors)
    else:
        split_experts(tensors)
    if as_ollama:
        imitate_ollama(out, c, tensors)
    save(out, tensors)


def save(out: gguf.GGUFWriter, tensors: Arrays) -> None:
    for name, w in tensors.items():
        out.add_tensor(name, np.ascontiguousarray(w))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
