"""Gemma 4, also as Google and Ollama publish it."""

from pathlib import Path

from family import Family
from published import write_nested
from to_gguf import write_gguf
from transformers import PreTrainedModel


class Gemma4(Family):
    model_types = ("gemma4_text", "gemma4_unified_text")

    def perturb(self, model: PreTrainedModel) -> None:
        super().perturb(model)
        for name, weights in model.state_dict().items():
            if name.endswith("layer_scalar"):
                weights.uniform_(0.6, 1.3)
            elif name.endswith("router.proj.weight"):
                # The router's input is shrunk, and the experts would all weigh the same.
                weights.normal_(std=1.5)
            elif name.endswith("k_norm.weight"):
                # Nothing else scales the scores.
                weights *= 1.5 / len(weights) ** 0.5

    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        write_gguf(model, Path(f"{base}-ollama.gguf"), as_ollama=True)
        write_nested(model, Path(f"{base}-published"))
