"""gpt-oss, also in MXFP4 as OpenAI publishes it, and as Ollama writes it."""

import copy
import json
from pathlib import Path

import gguf
import numpy as np
import torch
from family import Family, write_logits
from published import text_tensors
from safetensors.torch import save_file
from to_gguf import Arrays, add_rope, add_sizes, add_vocabulary, arrays, rename, save
from transformers import PreTrainedModel
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

ENDS = {
    "sinks": "attn_sinks.weight",
    "post_attention_layernorm.weight": "post_attention_norm.weight",
    "gate_up_proj": "ffn_gate_up_exps.weight",
    "gate_up_proj_bias": "ffn_gate_up_exps.bias",
    "down_proj": "ffn_down_exps.weight",
    "down_proj_bias": "ffn_down_exps.bias",
}
OLLAMA_NAMES = {
    "attn_output": "attn_out",
    "attn_sinks.weight": "attn_sinks",
    "post_attention_norm": "ffn_norm",
}


def convert(model: PreTrainedModel, path: Path, arch: str) -> tuple[gguf.GGUFWriter, Arrays]:
    c, out = model.config, gguf.GGUFWriter(path, arch)
    add_sizes(out, c, c.head_dim)
    add_rope(out, c, c.head_dim)
    add_vocabulary(out, c.vocab_size)
    out.add_expert_feed_forward_length(c.intermediate_size)
    out.add_rope_scaling_yarn_beta_fast(c.rope_parameters["beta_fast"])
    out.add_rope_scaling_yarn_beta_slow(c.rope_parameters["beta_slow"])
    tensors = {}
    for name, w in rename(arrays(model), "gpt-oss", c.num_hidden_layers, ENDS).items():
        if name.endswith("exps.weight"):
            w = w.swapaxes(1, 2)
        if "gate_up" in name:
            tensors[name.replace("gate_up", "gate")] = w[:, ::2]
            tensors[name.replace("gate_up", "up")] = w[:, 1::2]
        else:
            tensors[name] = w
    return out, tensors


def write_as_ollama(model: PreTrainedModel, path: Path) -> None:
    out, tensors = convert(model, path, "gptoss")
    for key in ("rope.scaling.type", "feed_forward_length", "expert_feed_forward_length"):
        del out.kv_data[0][f"gptoss.{key}"]
    for name in [name for name in tensors if ".attn_q." in name]:
        parts = [tensors.pop(name.replace("_q.", f"_{part}.")) for part in "qkv"]
        tensors[name.replace("_q.", "_qkv.")] = np.concatenate(parts)
    for new, old in OLLAMA_NAMES.items():
        tensors = {name.replace(new, old): w for name, w in tensors.items()}
    save(out, tensors)


def write_mxfp4(model: PreTrainedModel, path: Path, ids: list[int]) -> None:
    """Draws other experts, in blocks, which transformers decodes."""
    model = copy.deepcopy(model)
    tensors = text_tensors(model)
    for name in [name for name in tensors if name.endswith("_proj")]:
        w = tensors.pop(name)
        shape = (len(w), w.shape[2], w.shape[1] // 32)
        blocks = torch.randint(0, 256, (*shape, 16), dtype=torch.uint8)
        scales = torch.randint(120, 123, shape, dtype=torch.uint8)
        w.copy_(convert_moe_packed_tensors(blocks, scales, dtype=torch.float32))
        tensors |= {name + "_blocks": blocks, name + "_scales": scales}
    path.mkdir()
    save_file(tensors, path / "model.safetensors", {"format": "pt"})
    config = json.loads(model.config.to_json_string())
    rope = config.pop("rope_parameters")
    config |= {"rope_theta": rope.pop("rope_theta"), "rope_scaling": rope}
    config |= {"experts_per_token": config["num_experts_per_tok"], "initial_context_length": 4096}
    config["quantization_config"] = {"quant_method": "mxfp4", "modules_to_not_convert": ["lm_head"]}
    (path / "config.json").write_text(json.dumps(config))
    write_logits(model, Path(f"{path}.logits"), ids)

    out, plain = convert(model, Path(f"{path}.gguf"), "gpt-oss")
    kind = gguf.GGMLQuantizationType.MXFP4
    for name in [name for name in plain if name.endswith("exps.weight")]:
        out.add_tensor(name, gguf.quantize(plain.pop(name).copy(), kind), raw_dtype=kind)
    save(out, plain)


class GptOss(Family):
    model_types = ("gpt_oss",)

    def perturb(self, model: PreTrainedModel) -> None:
        super().perturb(model)
        for name, weights in model.state_dict().items():
            if name.endswith("sinks"):
                weights.normal_(mean=3, std=2)
            elif name.endswith("gate_up_proj_bias"):
                weights.normal_(std=3.5)  # some units pass the limit of 7
            elif name.endswith("down_proj_bias"):
                weights.normal_(std=0.3)
            elif name.endswith("down_proj"):
                weights *= 0.2

    def write_gguf(self, model: PreTrainedModel, path: Path) -> None:
        save(*convert(model, path, "gpt-oss"))

    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        write_as_ollama(model, Path(f"{base}-ollama.gguf"))
        write_mxfp4(model, Path(f"{base}-mxfp4"), ids)
