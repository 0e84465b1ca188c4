"""Gemma 3, also beside a vision tower and as Ollama writes it."""

from pathlib import Path

from family import Family, write_logits
from published import write_with_vision
from to_gguf import write_gguf
from transformers import PreTrainedModel


class Gemma3(Family):
    model_types = ("gemma3_text",)

    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        write_gguf(model, Path(f"{base}-ollama.gguf"), as_ollama=True)
        whole = write_with_vision(model, Path(f"{base}-vision"))
        write_logits(whole, Path(f"{base}-vision.logits"), ids)
