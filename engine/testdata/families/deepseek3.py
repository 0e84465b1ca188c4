"""DeepSeek V2 and V3, Kimi K2 and GLM-4.7-Flash, also as their makers and converters write them."""

import copy
import json
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
import torch
from family import Family, write_logits
from heads import summary
from published import Tensors, text_tensors
from safetensors.torch import save_file
from to_gguf import add_rope, add_sizes, add_vocabulary, rename, save, split_experts
from transformers import AutoModel, PreTrainedConfig, PreTrainedModel

GGUF_ENDS = {
    "e_score_correction_bias": "exp_probs_b.bias",
    "experts.gate_up_proj": "ffn_gate_up_exps.weight",
    "experts.down_proj": "ffn_down_exps.weight",
    ".eh_proj.weight": "nextn.eh_proj.weight",
    ".enorm.weight": "nextn.enorm.weight",
    ".hnorm.weight": "nextn.hnorm.weight",
    "shared_head.norm.weight": "nextn.shared_head_norm.weight",
    "shared_head.head.weight": "nextn.shared_head_head.weight",
    "own_embedding": "nextn.embed_tokens.weight",
}
FP8_TILE, INT4_GROUP = 128, 32


def perturb(model: PreTrainedModel) -> None:
    for name, w in model.state_dict().items():
        if name.endswith(("mlp.gate.weight", "e_score_correction_bias")):
            w.normal_(std=0.15)
        elif w.ndim == 1:
            w += 0.3 * torch.randn_like(w)


class Head:
    """The draft head, which transformers lacks: a join, and then a model of one layer."""

    def __init__(self, model: PreTrainedModel) -> None:
        torch.manual_seed(2)
        c = copy.deepcopy(model.config)
        c.num_hidden_layers, c.first_k_dense_replace, c.mlp_layer_types = 1, 0, ["sparse"]
        self.model, self.layer = model, AutoModel.from_config(c, attn_implementation="eager").eval()
        perturb(self.layer)
        self.join = torch.randn(c.hidden_size, 2 * c.hidden_size) * c.initializer_range
        self.norms = 1 + 0.3 * torch.randn(2, c.hidden_size)

    def tensors(self) -> Tensors:
        own = self.layer.layers[0].state_dict() | {
            "eh_proj.weight": self.join,
            "enorm.weight": self.norms[0],
            "hnorm.weight": self.norms[1],
            "shared_head.norm.weight": self.layer.norm.weight,
            "shared_head.head.weight": self.model.lm_head.weight,
            "embed_tokens.weight": self.model.model.embed_tokens.weight,
        }
        prefix = f"model.layers.{self.model.config.num_hidden_layers}."
        return {prefix + name: w.detach().clone() for name, w in own.items()}

    def logits(self, ids: list[int], spans: list[list[int]], depth: int) -> Iterator[np.ndarray]:
        """Yields them for so many tokens from each stop on, seeing nothing before its start."""
        embedded = self.model.model.embed_tokens(torch.tensor(ids))
        hidden = self.model.model(inputs_embeds=embedded[None]).last_hidden_state[0]
        before = torch.cat([torch.zeros_like(hidden[:1]), hidden])
        for start, stop in spans:
            states = before[start : stop + 1]
            for end in range(stop + 1, stop + 1 + depth):
                pair = torch.stack([embedded[start:end], states], 1)
                pair = torch.rms_norm(pair, pair.shape[2:], eps=self.model.config.rms_norm_eps)
                joined = (pair * self.norms).flatten(1) @ self.join.T
                out = self.layer(
                    inputs_embeds=joined[None], position_ids=torch.arange(start, end)[None]
                )
                states = torch.cat([states, out.last_hidden_state[0, -1:]])
                yield self.model.lm_head(states[-1]).numpy()


def all_tensors(model: PreTrainedModel) -> Tensors:
    has_head = hasattr(model.config, "draft_trial")
    return text_tensors(model) | (Head(model).tensors() if has_head else {})


def add_keys(out: gguf.GGUFWriter, c: PreTrainedConfig, form: str) -> None:
    key_dim = c.qk_nope_head_dim + c.qk_rope_head_dim
    add_sizes(out, c, key_dim)
    add_rope(out, c, round(c.qk_rope_head_dim / c.rope_parameters.get("partial_rotary_factor", 1)))
    add_vocabulary(out, c.vocab_size)
    out.add_leading_dense_block_count(getattr(c, "first_k_dense_replace", 1))
    if c.q_lora_rank:
        out.add_q_lora_rank(c.q_lora_rank)
    out.add_kv_lora_rank(c.kv_lora_rank)
    out.add_expert_shared_count(c.n_shared_experts)
    out.add_expert_weights_scale(c.routed_scaling_factor)
    if c.norm_topk_prob:
        out.add_expert_weights_norm(True)
    if c.n_group:
        out.add_expert_group_count(c.n_group)
        out.add_expert_group_used_count(c.topk_group)
    if c.model_type not in ("deepseek_v2", "mistral4"):
        out.add_expert_gating_func(gguf.ExpertGatingFuncType.SIGMOID)
    if mscale := c.rope_parameters.get("mscale_all_dim"):
        out.add_rope_scaling_yarn_log_mul(0.1 * mscale)
        out.add_rope_scaling_yarn_beta_fast(c.rope_parameters["beta_fast"])

    keys, cached = out.kv_data[0], c.kv_lora_rank + c.qk_rope_head_dim
    del keys[f"{out.arch}.attention.sliding_window"]
    keys[f"{out.arch}.attention.value_length"].value = c.v_head_dim
    if form == "ollama":
        out.add_key_length_mla(cached)
        out.add_value_length_mla(c.kv_lora_rank)
    elif form in ("current", "headed"):
        keys[f"{out.arch}.attention.head_count_kv"].value = 1
        keys[f"{out.arch}.attention.key_length"].value = cached
        keys[f"{out.arch}.attention.value_length"].value = c.kv_lora_rank
        out.add_key_length_mla(key_dim)
        out.add_value_length_mla(c.v_head_dim)


def write_gguf(model: PreTrainedModel, path: Path, form: str) -> None:
    """The form is llama.cpp's "current", "headed" or "old" one, or that of "ik" or "ollama"."""
    c, layers = model.config, model.config.num_hidden_layers
    arch = "mistral4" if c.model_type == "mistral4" else "deepseek2"
    out = gguf.GGUFWriter(path, "glm4moelite" if form == "ollama" else arch)
    add_keys(out, c, form)
    source = all_tensors(model) if form == "headed" else text_tensors(model)
    arrays = {
        name.replace(f"{layers}.embed_tokens.weight", f"{layers}.own_embedding"): w.numpy()
        for name, w in source.items()
    }
    tensors = rename(arrays, "deepseek2", layers, GGUF_ENDS)
    split_experts(tensors)
    if form == "headed":
        out.add_nextn_predict_layers(1)
        out.kv_data[0]["deepseek2.block_count"].value += 1
    for name in [name for name in tensors if "attn_kv_b" in name and form != "old"]:
        by_head = tensors[name].reshape(c.num_attention_heads, -1, c.kv_lora_rank)
        keys, values = np.split(by_head, [c.qk_nope_head_dim], axis=1)
        for part, w in (("k_b", keys.swapaxes(1, 2)), ("v_b", values)):
            tensors[name.replace("kv_b", part)] = w.reshape(-1, w.shape[2]) if form == "ik" else w
        if form != "ik":
            del tensors[name]
    save(out, tensors)


def separate_experts(tensors: Tensors) -> Tensors:
    """The parts share the memory of the model's tensors."""
    parts = {}
    for name, w in tensors.items():
        module, _, kind = name.partition("mlp.experts.")
        if not kind:
            parts[name] = w
            continue
        kinds = ["gate_proj", "up_proj"] if kind == "gate_up_proj" else [kind]
        for expert, matrices in enumerate(w):
            for own, matrix in zip(kinds, matrices.chunk(len(kinds)), strict=True):
                parts[f"{module}mlp.experts.{expert}.{own}.weight"] = matrix
    return parts


def to_fp8(name: str, w: torch.Tensor) -> Tensors:
    """Also leaves in w what the rounded weights stand for."""
    scales = torch.nn.functional.max_pool2d(w.abs()[None], FP8_TILE, ceil_mode=True)[0] / 448
    spread = scales.kron(torch.ones(FP8_TILE, FP8_TILE))[: w.shape[0], : w.shape[1]]
    rounded = (w / spread).to(torch.float8_e4m3fn)
    w.copy_(rounded.float() * spread)
    return {name: rounded, name + "_scale_inv": scales}


def to_int4(name: str, w: torch.Tensor) -> Tensors:
    """As to_fp8, in the layout of compressed-tensors."""
    groups = w.unflatten(1, (-1, INT4_GROUP))
    scales = (groups.abs().amax(2, keepdim=True) / 7.5).bfloat16()
    rounded = (groups / scales).round().clamp(-8, 7)
    groups.copy_(rounded * scales)
    words = ((rounded.long() + 8).reshape(len(w), -1, 8) << 4 * torch.arange(8)).sum(2).int()
    return {
        name + "_packed": words,
        name + "_scale": scales[..., 0],
        name + "_shape": torch.tensor(w.shape, dtype=torch.int32),
    }


def published_config(c: PreTrainedConfig) -> dict[str, object]:
    """Has the keys of transformers 4, and those of the makers' own code."""
    config = json.loads(c.to_json_string())
    rope = config.pop("rope_parameters")
    for key in ("head_dim", "qk_head_dim", "rope_interleave", "mlp_layer_types", "num_mtp_layers"):
        config.pop(key, None)
    config |= {"rope_theta": rope.pop("rope_theta"), "topk_method": "noaux_tc"}
    config |= {"rope_scaling": None, "num_nextn_predict_layers": int("draft_trial" in config)}
    if c.model_type == "glm4_moe_lite":
        return config | {"first_k_dense_replace": 1, "partial_rotary_factor": 1.0}
    config["rope_scaling"] = {"type": rope.pop("rope_type")} | rope
    return config | {"scoring_func": "sigmoid", "moe_layer_freq": 1, "ep_size": 1, "seq_aux": True}


def write_published(model: PreTrainedModel, path: Path, weights: str) -> None:
    """The weights are "f32", DeepSeek's "fp8", or "int4" in a model with vision, as Kimi K2.5's."""
    config, tensors = published_config(model.config), {}
    for name, w in separate_experts(all_tensors(model)).items():
        if weights == "fp8" and "_proj" in name and "eh_proj" not in name:
            tensors |= to_fp8(name, w)
        elif weights == "int4" and ".experts." in name:
            tensors |= to_int4(name, w)
        else:
            tensors[name] = w
    if weights == "fp8":
        tile = [FP8_TILE, FP8_TILE]
        config["quantization_config"] = {"quant_method": "fp8", "weight_block_size": tile}
    elif weights == "int4":
        numbers = {"type": "int", "num_bits": 4, "symmetric": True, "group_size": INT4_GROUP}
        config["quantization_config"] = {
            "quant_method": "compressed-tensors",
            "format": "pack-quantized",
            "config_groups": {"group_0": {"targets": ["Linear"], "weights": numbers}},
        }
        config = {
            "architectures": ["KimiK25ForConditionalGeneration"],
            "model_type": "kimi_k25",
            "text_config": config | {"model_type": "kimi_k2"},
            "vision_config": {"vt_num_hidden_layers": 1},
        }
        tensors = {"language_model." + name: w for name, w in tensors.items()}
        for name in ("vision_tower.encoder.blocks.0.wo.weight", "mm_projector.proj.0.weight"):
            tensors[name] = torch.ones(8, 8)
    path.mkdir()
    own = {name: w.clone().contiguous() for name, w in tensors.items()}
    save_file(own, path / "model.safetensors", {"format": "pt"})
    (path / "config.json").write_text(json.dumps(config, indent=2))


class DeepSeek(Family):
    """A config's draft_trial gives the model a head, and says where BASE.guesses tries that."""

    model_types = ("deepseek_v2", "deepseek_v3", "glm4_moe_lite")

    def build(self, settings: dict[str, object]) -> PreTrainedModel:
        return super().build(settings | {"q_lora_rank": settings["q_lora_rank"] or None})

    def perturb(self, model: PreTrainedModel) -> None:
        perturb(model)

    def write_gguf(self, model: PreTrainedModel, path: Path) -> None:
        write_gguf(model, path, "current")

    @torch.no_grad()
    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        for form in ("old", "ik", "ollama"):
            write_gguf(model, Path(f"{base}-{form}.gguf"), form)
        if trial := getattr(model.config, "draft_trial", None):
            write_gguf(model, Path(f"{base}-headed.gguf"), "headed")
            write_published(model, Path(f"{base}-published"), "f32")
            guesses = [summary(row) for row in Head(model).logits(ids, **trial)]
            base.with_suffix(".guesses").write_text(json.dumps(guesses))
        for weights in getattr(model.config, "published_as", []):
            rounded = copy.deepcopy(model)
            write_published(rounded, Path(f"{base}-{weights}"), weights)
            write_logits(rounded, Path(f"{base}-{weights}.logits"), ids)
