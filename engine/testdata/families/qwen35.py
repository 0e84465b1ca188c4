"""Qwen3.5, also as Qwen and Ollama publish it."""

from pathlib import Path

import torch
from family import Family
from published import write_nested
from to_gguf import write_gguf
from transformers import PreTrainedModel


class Qwen35(Family):
    model_types = ("qwen3_5_text", "qwen3_5_moe_text")

    def perturb(self, model: PreTrainedModel) -> None:
        super().perturb(model)
        keys = model.config.linear_num_key_heads * model.config.linear_key_head_dim
        for name, weights in model.state_dict().items():
            if name.endswith("A_log"):
                # Some heads remember a token or two, and some hundreds.
                weights.copy_(torch.linspace(-6, 0, len(weights))[torch.randperm(len(weights))])
            elif name.endswith("linear_attn.conv1d.weight"):
                weights.normal_(std=0.5)
            if name.endswith(("in_proj_qkv.weight", "linear_attn.conv1d.weight")):
                # Queries resemble keys. Were their product near 0, the norm would magnify rounding.
                weights[:keys] = 0.5 * weights[:keys] + weights[keys : 2 * keys]

    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        write_gguf(model, Path(f"{base}-ollama.gguf"), as_ollama=True)
        write_nested(model, Path(f"{base}-published"))
