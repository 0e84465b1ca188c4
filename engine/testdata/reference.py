"""What transformers computes, for the engine's tests.

usage: reference.py logits FOLDER OUT IDS   float32 logits after each token
       reference.py random FOLDER CONFIGS IDS

The second takes a JSON object of configs. For each it writes, under its name, a
folder with random weights, the same model as a .gguf file, and its .logits.
A Gemma 3 is also written as Google and Ollama publish it, with a vision tower:
NAME-vision and NAME-vision-renamed, NAME-vision.logits and NAME-ollama.gguf.
"""

import json
import math
import sys
from pathlib import Path

import gguf
import numpy as np
import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    PreTrainedConfig,
    PreTrainedModel,
)

ARCHITECTURES = {
    "mistral": "llama",
    "mixtral": "llama",
    "gemma3_text": "gemma3",
    "qwen3_moe": "qwen3moe",
}


def write_logits(model: PreTrainedModel, out: Path, ids: list[int]) -> None:
    with torch.no_grad():
        out.write_bytes(model.eval()(torch.tensor([ids])).logits.numpy().tobytes())


def random_model(settings: dict[str, object]) -> PreTrainedModel:
    torch.manual_seed(1)
    # Only the plain attention caps its scores.
    config = AutoConfig.for_model(**settings)
    model = AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    for weights in model.parameters():
        if weights.ndim == 1:  # norms and biases start as constants
            weights.data += 0.3 * torch.randn_like(weights)
    return model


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


def imitate_ollama(out: gguf.GGUFWriter, c: PreTrainedConfig) -> None:
    keys = out.kv_data[0]
    for key in ("attention.layer_norm_rms_epsilon", "rope.scaling.type", "rope.scaling.factor"):
        del keys[f"gemma3.{key}"]
    del keys["tokenizer.ggml.add_space_prefix"]
    keys["gemma3.rope.global.freq_base"] = keys.pop("gemma3.rope.freq_base")
    keys["gemma3.rope.local.freq_base"] = keys.pop("gemma3.rope.freq_base_swa")
    keys["gemma3.context_length"].value = 131072
    out.add_sliding_window_pattern([kind == "sliding_attention" for kind in c.layer_types])
    out.add_tensor("v.blk.0.attn_q.weight", np.ones((4, 4), np.float32))
    for key, extra in (("tokens", "<image_soft_token>"), ("scores", 0.0), ("token_type", 4)):
        keys[f"tokenizer.ggml.{key}"].value.append(extra)


def write_with_vision(model: PreTrainedModel, path: Path, ids: list[int]) -> None:
    sizes = {"hidden_size": 8, "intermediate_size": 8, "image_size": 32, "patch_size": 16}
    vision = {**sizes, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = AutoConfig.for_model(
        "gemma3", text_config=model.config, vision_config=vision, mm_tokens_per_image=4
    )
    whole = AutoModelForImageTextToText.from_config(config, attn_implementation="eager")
    whole.model.language_model.load_state_dict(model.model.state_dict())
    whole.save_pretrained(path)
    whole.save_pretrained(f"{path}-renamed", save_original_format=False)
    write_logits(whole, path.with_suffix(".logits"), ids)


def write_gguf(model: PreTrainedModel, path: Path, as_ollama: bool = False) -> None:
    c = model.config
    arch = ARCHITECTURES.get(c.model_type, c.model_type)
    head_dim = getattr(c, "head_dim", None) or c.hidden_size // c.num_attention_heads
    out = gguf.GGUFWriter(path, arch)
    out.add_block_count(c.num_hidden_layers)
    out.add_context_length(c.max_position_embeddings)
    out.add_embedding_length(c.hidden_size)
    out.add_feed_forward_length(c.intermediate_size)
    out.add_head_count(c.num_attention_heads)
    out.add_head_count_kv(c.num_key_value_heads)
    out.add_key_length(head_dim)
    out.add_value_length(head_dim)
    out.add_layer_norm_rms_eps(c.rms_norm_eps)
    out.add_sliding_window(getattr(c, "sliding_window", None) or 0)
    if getattr(c, "final_logit_softcapping", None):
        out.add_attn_logit_softcapping(c.attn_logit_softcapping)
        out.add_final_logit_softcapping(c.final_logit_softcapping)
    if experts := getattr(c, "num_local_experts", None) or getattr(c, "num_experts", None):
        out.add_expert_count(experts)
        out.add_expert_used_count(c.num_experts_per_tok)
    if hasattr(c, "moe_intermediate_size"):
        out.add_expert_feed_forward_length(c.moe_intermediate_size)
    add_rope(out, c, head_dim)
    if c.rope_parameters.get("rope_type") == "llama3":
        plain = c.rope_parameters["rope_theta"] ** (-np.arange(0, head_dim, 2) / head_dim)
        factors = plain / model.model.rotary_emb.inv_freq.numpy()
        out.add_tensor("rope_freqs.weight", factors.astype(np.float32))

    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{i:02X}>" for i in range(256))]
    out.add_tokenizer_model("llama")
    out.add_add_space_prefix(not arch.startswith("gemma"))
    out.add_token_scores([0.0] * c.vocab_size)
    out.add_token_types([2, 3, 3] + [6] * 256 + [1] * (c.vocab_size - len(tokens)))
    tokens += [chr(0x2581 + i) for i in range(c.vocab_size - len(tokens))]
    # llama.cpp looks for this one in a Phi-3.
    out.add_token_list([*tokens[:-1], "<|endoftext|>"])

    if as_ollama:
        imitate_ollama(out, c)

    kind = next(k for k, name in gguf.MODEL_ARCH_NAMES.items() if name == arch)
    names = gguf.get_tensor_name_map(kind, c.num_hidden_layers)
    for name, weights in model.named_parameters():
        w = weights.detach().numpy()
        if arch == "llama" and ("q_proj" in name or "k_proj" in name):
            w = w.reshape(-1, 2, head_dim // 2, w.shape[1]).swapaxes(1, 2).reshape(w.shape)
        if arch.startswith("gemma") and name.endswith("norm.weight"):
            w = w + 1
        if ".experts." in name:
            layer = name.split(".")[2]
            parts = ["gate", "up"] if "gate_up" in name else ["down"]
            for part, stack in zip(parts, np.split(w, len(parts), axis=1), strict=True):
                out.add_tensor(f"blk.{layer}.ffn_{part}_exps.weight", stack.copy())
            continue
        out.add_tensor(str(names.get_name(name, try_suffixes=(".weight", ".bias"))), w)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def main(command: str, folder: str, argument: str, tokens: str) -> None:
    ids = json.loads(tokens)
    if command == "logits":
        model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
        write_logits(model, Path(argument), ids)
        return
    for name, settings in json.loads(argument).items():
        model = random_model(settings)
        model.save_pretrained(Path(folder, name), max_shard_size="200KB")
        write_gguf(model, Path(folder, name + ".gguf"))
        write_logits(model, Path(folder, name + ".logits"), ids)
        if model.config.model_type == "gemma3_text":
            write_gguf(model, Path(folder, name + "-ollama.gguf"), as_ollama=True)
            write_with_vision(model, Path(folder, name + "-vision"), ids)


if __name__ == "__main__":
    main(*sys.argv[1:])
