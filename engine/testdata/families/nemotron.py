"""Nemotron-H and Nemotron 3, also as NVIDIA and Ollama publish them.

transformers has no draft head. This one is made of its layers, joined as in vLLM.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np
import torch
from family import Family, write_logits
from heads import summary
from published import Tensors, text_tensors
from recurrent import add_mamba, convert_mamba, list_by_layer, perturb_recurrence, publish, saved
from to_gguf import NAMES, add_vocabulary, rename, save
from transformers import PreTrainedConfig, PreTrainedModel

ENDS = NAMES | {
    "experts.up_proj": "ffn_up_exps.weight",
    "e_score_correction_bias": "exp_probs_b.bias",
    "enorm.weight": "nextn.enorm.weight",
    "hnorm.weight": "nextn.hnorm.weight",
    "eh_proj.weight": "nextn.eh_proj.weight",
    "final_layernorm.weight": "nextn.shared_head_norm.weight",
    "second_norm.weight": "post_attention_norm.weight",
}


class Head:
    def __init__(self, c: PreTrainedConfig) -> None:
        torch.manual_seed(2)
        self.body = Nemotron().build(c.to_dict() | {"layers_block_type": ["attention", "moe"]})
        Nemotron().perturb(self.body)
        self.join = 0.1 * torch.randn(c.hidden_size, 2 * c.hidden_size)
        self.norms = 1 + 0.3 * torch.randn(2, c.hidden_size)
        self.epsilon = c.layer_norm_epsilon

    def tensors(self) -> Tensors:
        body = self.body.model
        return {f"mtp.layers.{name}": w for name, w in body.layers.state_dict().items()} | {
            "mtp.layers.0.enorm.weight": self.norms[0].clone(),
            "mtp.layers.0.hnorm.weight": self.norms[1].clone(),
            "mtp.layers.0.eh_proj.weight": self.join,
            "mtp.layers.1.final_layernorm.weight": body.norm_f.weight.data,
        }

    def logits(self, model: PreTrainedModel, ids: list[int]) -> Iterator[np.ndarray]:
        """Guesses guesses times from the end of each of guess_spans."""
        embedded = model.model.embeddings(torch.tensor(ids))
        hidden = model.model(torch.tensor([ids])).last_hidden_state[0]
        for start, stop in model.config.guess_spans:
            before = torch.cat([torch.zeros_like(hidden[:1]), hidden])[start : stop + 1]
            for _ in range(model.config.guesses):
                pairs = torch.stack([embedded[start : start + len(before)], before], 1)
                pairs = self.norms * torch.rms_norm(pairs, pairs.shape[-1:], eps=self.epsilon)
                joined = pairs.flatten(1) @ self.join.T
                after = self.body.model(inputs_embeds=joined[None]).last_hidden_state[0, -1:]
                yield model.lm_head(after)[0].numpy()
                before = torch.cat([before, after])


class Nemotron(Family):
    model_types = ("nemotron_h",)

    def perturb(self, model: PreTrainedModel) -> None:
        super().perturb(model)
        perturb_recurrence(model)

    def write_gguf(self, model: PreTrainedModel, path: Path, head: Tensors | None = None) -> None:
        save(*convert(model, path, head or {}))

    @torch.no_grad()
    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        c, (config, tensors) = model.config, saved(base)
        config |= {"layers_block_type": None, "hybrid_override_pattern": c.hybrid_override_pattern}
        config |= {"mtp_layers_block_type": None, "mtp_hybrid_override_pattern": "*E"}
        config |= {"num_hidden_layers": c.num_hidden_layers, "norm_eps": c.layer_norm_epsilon}
        config |= {"rope_theta": 10000, "partial_rotary_factor": 1.0}
        config["time_step_limit"] = list(c.time_step_limit)
        out, converted = convert(model, Path(f"{base}-ollama.gguf"), {})
        out.kv_data[0].pop(f"{out.arch}.moe_latent_size", None)
        converted = {
            name.replace("latent_down", "latent_in").replace("latent_up", "latent_out"): w
            for name, w in converted.items()
        }
        if c.num_nextn_predict_layers:
            head = Head(c)
            self.write_gguf(model, Path(f"{base}-headed.gguf"), head.tensors())
            guesses = [summary(row) for row in head.logits(model, ids)]
            base.with_suffix(".guesses").write_text(json.dumps(guesses))
            converted["mtp.layers.0.eh_proj.weight"] = head.join.numpy()
            for name, w in head.tensors().items():
                if ".experts." in name:
                    stem, part = name.rsplit(".", 1)
                    tensors |= {f"{stem}.{i}.{part}.weight": own.clone() for i, own in enumerate(w)}
                else:
                    tensors[name] = w
        save(out, converted)
        publish(Path(f"{base}-published"), config, tensors)
        if c.hidden_size % 64 == 0:
            stored, meant = as_model_optimizer(tensors)
            publish(Path(f"{base}-nvfp4"), config, stored)
            publish(Path(f"{base}-meant"), config, meant)
            write_logits(model.from_pretrained(f"{base}-meant"), Path(f"{base}-nvfp4.logits"), ids)


def convert(
    model: PreTrainedModel, path: Path, head: Tensors
) -> tuple[gguf.GGUFWriter, dict[str, np.ndarray]]:
    c, layers = model.config, model.config.num_hidden_layers
    pattern = c.hybrid_override_pattern + "H" * bool(head)
    out = gguf.GGUFWriter(path, "nemotron_h_moe" if "E" in pattern else "nemotron_h")
    out.add_block_count(len(pattern))
    out.add_context_length(c.max_position_embeddings)
    out.add_embedding_length(c.hidden_size)
    out.add_head_count(c.num_attention_heads)
    out.add_key_length(c.head_dim)
    out.add_value_length(c.head_dim)
    out.add_layer_norm_rms_eps(c.layer_norm_epsilon)
    out.add_layer_norm_eps(c.layer_norm_epsilon)
    out.add_rope_dimension_count(c.hidden_size // c.num_attention_heads)
    out.add_rope_scaling_finetuned(False)
    attends, feeds = [kind in "*H" for kind in pattern], [kind in "-EH" for kind in pattern]
    hidden = c.moe_intermediate_size if "E" in pattern else c.intermediate_size
    list_by_layer(out, "attention.head_count_kv", c.num_key_value_heads, attends)
    list_by_layer(out, "feed_forward_length", hidden, feeds)
    inner = c.mamba_num_heads * c.mamba_head_dim
    add_mamba(out, c.mamba_num_heads, c.n_groups, inner, c.ssm_state_size, c.conv_kernel)
    add_vocabulary(out, c.vocab_size)
    if "E" in pattern:
        out.add_expert_count(c.n_routed_experts)
        out.add_expert_used_count(c.num_experts_per_tok)
        out.add_expert_feed_forward_length(hidden)
        out.add_expert_shared_count(c.n_shared_experts)
        out.add_expert_shared_feed_forward_length(c.moe_shared_expert_intermediate_size)
        out.add_expert_weights_norm(c.norm_topk_prob)
        out.add_expert_weights_scale(c.routed_scaling_factor)
        out.add_expert_group_count(c.n_group)
        out.add_expert_group_used_count(c.topk_group)
    if c.moe_latent_size:
        out.add_moe_latent_size(c.moe_latent_size)
    if head:
        out.add_nextn_predict_layers(1)

    source = {n.replace("model.", "backbone.", 1): w for n, w in text_tensors(model).items()}
    for name, w in head.items():
        rest = name.replace("layers.1.norm.", "layers.1.second_norm.").split(".", 3)[3]
        source[f"backbone.layers.{layers}.{rest}"] = w
    tensors = rename({name: w.numpy() for name, w in source.items()}, out.arch, layers, ENDS)
    convert_mamba(tensors, c.n_groups)
    return out, tensors


def as_model_optimizer(tensors: Tensors) -> tuple[Tensors, Tensors]:
    """Returns the networks in NVFP4 and Mamba's matrices in FP8, and what those stand for."""
    levels = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    stored, meant = dict(tensors), dict(tensors)
    for name, w in tensors.items():
        if name.endswith(("up_proj.weight", "down_proj.weight")):
            groups, factor = w.reshape(len(w), -1, 16), w.abs().max() / (6 * 448)
            scales = (groups.abs().amax(-1, keepdim=True) / 6 / factor).to(torch.float8_e4m3fn)
            steps = scales.float() * factor
            sizes = ((groups / steps).abs()[..., None] - levels).abs().argmin(-1)
            codes = (sizes + 8 * (groups < 0)).reshape(w.shape).to(torch.uint8)
            stored[name] = codes[:, 0::2] | codes[:, 1::2] << 4
            stored |= {f"{name}_scale": scales[..., 0].contiguous(), f"{name}_scale_2": factor}
            meant[name] = (levels[sizes] * groups.sign() * steps).reshape(w.shape)
        elif name.endswith(("in_proj.weight", "out_proj.weight")):
            scale = w.abs().max() / 448
            stored |= {name: (w / scale).to(torch.float8_e4m3fn), f"{name}_scale": scale}
            stored[name.replace("weight", "input_scale")] = torch.tensor(0.1)
            meant[name] = stored[name].float() * scale
    return stored, meant
