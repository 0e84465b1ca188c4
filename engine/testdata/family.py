"""How the tests make and write a random model. A module in families/ overrides what differs."""

import importlib
import pkgutil
from pathlib import Path

import families
import torch
from to_gguf import write_gguf
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel


def write_logits(model: PreTrainedModel, out: Path, ids: list[int]) -> None:
    with torch.no_grad():
        out.write_bytes(model.eval()(torch.tensor([ids])).logits.numpy().tobytes())


class Family:
    """A subclass serves the configs whose model_type is among its model_types."""

    model_types: tuple[str, ...] = ()

    def build(self, settings: dict[str, object]) -> PreTrainedModel:
        config = AutoConfig.for_model(**settings)
        # Only the plain attention caps its scores.
        return AutoModelForCausalLM.from_config(config, attn_implementation="eager")

    def perturb(self, model: PreTrainedModel) -> None:
        """Changes the weights that start as constants, which would hide a missing step."""
        for weights in model.parameters():
            if weights.ndim == 1:
                weights.data += 0.3 * torch.randn_like(weights)

    def write_folder(self, model: PreTrainedModel, path: Path) -> None:
        model.save_pretrained(path, max_shard_size="200KB")

    def write_gguf(self, model: PreTrainedModel, path: Path) -> None:
        write_gguf(model, path)

    def write_published(self, model: PreTrainedModel, base: Path, ids: list[int]) -> None:
        """Writes other layouts, as BASE-WORD or BASE-WORD.gguf.

        One whose results differ from the model's has its own BASE-WORD.logits.
        """


def family_of(model_type: str) -> Family:
    for module in pkgutil.iter_modules(families.__path__):
        for value in vars(importlib.import_module(f"families.{module.name}")).values():
            is_family = isinstance(value, type) and issubclass(value, Family)
            if is_family and model_type in value.model_types:
                return value()
    return Family()


def random_model(settings: dict[str, object]) -> PreTrainedModel:
    """A setting of None is left out."""
    torch.manual_seed(1)
    family = family_of(str(settings["model_type"]))
    model = family.build({k: v for k, v in settings.items() if v is not None})
    family.perturb(model)
    return model
