"""Mistral Small 3 and 4 and Ministral 3, also in FP8 beside a vision tower, and as Ollama writes it."""

import copy
import json
from pathlib import Path

import gguf
import numpy as np
import torch
from family import Family, write_logits
from published import Tensors, text_tensors
from safetensors.torch import save_file
from to_gguf import (
    Arrays,
    add_rope,
    add_sizes,
    add_vocabulary,
    arrays,
    pair_neighbours,
    rename,
    save,
)
from transformers import (
    AutoConfig,
    AutoModelForImageTextToText,
    Mistral4ForCausalLM,
    PreTrainedModel,
)

from families import deepseek3


def convert(model: PreTrainedModel, path: Path) -> tuple[gguf.GGUFWriter, Arrays]:
    c, out = model.config, gguf.GGUFWriter(path, "mistral3")
    add_sizes(out, c, c.head_dim)
    add_rope(out, c, c.head_dim)
    add_vocabulary(out, c.vocab_size)
    out.add_rope_scaling_yarn_log_mul(c.rope_parameters["mscale_all_dim"])
    out.add_attn_temperature_scale(c.rope_parameters["llama_4_scaling_beta"])
    tensors = rename(arrays(model), "llama", c.num_hidden_layers)
    pair_neighbours(tensors, c.head_dim)
    return out, tensors


def write_as_ollama(model: PreTrainedModel, path: Path) -> None:
    out, tensors = convert(model, path)
    keys = out.kv_data[0]
    for new, old in {
        "rope.scaling.yarn_log_multiplier": "rope.scaling.mscale_all_dim",
        "attention.temperature_scale": "rope.scaling_beta",
    }.items():
        keys[f"mistral3.{old}"] = keys.pop(f"mistral3.{new}")
    out.add_float32("mistral3.rope.scaling.mscale", 1)
    for key in ("image_token_index", "spatial_merge_size", "vision.block_count"):
        out.add_uint32(f"mistral3.{key}", 2)
    tensors["v.blk.0.attn_q.weight"] = tensors["mm.norm.weight"] = np.ones((4, 4), np.float32)
    save(out, tensors)


def with_vision(model: PreTrainedModel) -> PreTrainedModel:
    sizes = {"hidden_size": 8, "intermediate_size": 8, "image_size": 32, "patch_size": 16}
    config = AutoConfig.for_model(
        "mistral3",
        text_config=model.config,
        vision_config={**sizes, "num_hidden_layers": 1, "num_attention_heads": 1},
        tie_word_embeddings=model.config.tie_word_embeddings,
    )
    whole = AutoModelForImageTextToText.from_config(config, attn_implementation="eager")
    whole.model.language_model.load_state_dict(model.model.state_dict())
    whole.lm_head.load_state_dict(model.lm_head.state_dict())
    return whole


def round_to_fp8(tensors: Tensors) -> None:
    """Gives each matrix of the layers one scale, and rounds the model's own weights to match."""
    for name in [name for name in tensors if name.endswith(("_proj.weight", "_proj"))]:
        w = tensors[name]
        scale = (w.abs().amax((-2, -1), keepdim=w.ndim == 3) / 440).bfloat16()
        tensors[name] = (w / scale.float()).to(torch.float8_e4m3fn)
        tensors[name + "_scale_inv"] = scale
        stem = name.removesuffix("weight") if w.ndim == 2 else name + "_"
        tensors[stem + "activation_scale"] = scale.clone()
        w.copy_(tensors[name].float() * scale.float())


def write_fp8(model: PreTrainedModel, path: Path, ids: list[int]) -> None:
    model = copy.deepcopy(model)
    tensors = {"language_model." + name: w for name, w in text_tensors(model).items()}
    round_to_fp8(tensors)
    tensors["vision_tower.ln_pre.weight"] = torch.ones(8)
    tensors["multi_modal_projector.norm.weight"] = torch.ones(8)
    path.mkdir()
    save_file(tensors, path / "model.safetensors", {"format": "pt"})
    config = json.loads(with_vision(model).config.to_json_string())
    config.pop("tie_word_embeddings", None)
    config["quantization_config"] = {
        "quant_method": "fp8",
        "activation_scheme": "static",
        "weight_block_size": None,
    }
    (path / "config.json").write_text(json.dumps(config))
    write_logits(model, Path(f"{path}.logits"), ids)


class Mistral(Family):
    model_types = ("mistral",)

    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        whole = with_vision(model)
        whole.save_pretrained(f"{base}-vision")
        write_logits(whole, Path(f"{base}-vision.logits"), ids)


class Ministral3(Mistral):
    model_types = ("ministral3",)

    def write_gguf(self, model: PreTrainedModel, path: Path) -> None:
        save(*convert(model, path))

    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        super().write_published(model, base, ids)
        write_as_ollama(model, Path(f"{base}-ollama.gguf"))
        write_fp8(model, Path(f"{base}-fp8"), ids)


class Mistral4(Family):
    model_types = ("mistral4",)

    def build(self, settings: dict[str, object]) -> PreTrainedModel:
        return Mistral4ForCausalLM(AutoConfig.for_model(**settings, attn_implementation="eager"))

    def write_gguf(self, model: PreTrainedModel, path: Path) -> None:
        deepseek3.write_gguf(model, path, "current")

    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        write_fp8(model, Path(f"{base}-fp8"), ids)
