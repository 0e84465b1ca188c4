"""What the families with Mamba-2 or short convolutions have in common."""

import json
from pathlib import Path

import gguf
import numpy as np
import torch
from published import Tensors
from safetensors.torch import load_file, save_file
from to_gguf import Arrays
from transformers import PreTrainedModel


def perturb_recurrence(model: PreTrainedModel) -> None:
    for name, weights in model.state_dict().items():
        if name.endswith("A_log"):
            # Some heads remember a token or two, and some hundreds.
            weights.copy_(torch.linspace(-6, 1, len(weights))[torch.randperm(len(weights))])
        elif name.endswith("dt_bias"):
            # Some steps are below time_step_min, which must not limit them.
            weights.copy_(torch.linspace(-8, 1, len(weights))[torch.randperm(len(weights))])
        elif name.endswith(("conv1d.weight", "conv.conv.weight")):
            weights.normal_(std=0.5)
        elif name.endswith(("e_score_correction_bias", "expert_bias")):
            weights.normal_(std=0.2)


def list_by_layer(out: gguf.GGUFWriter, key: str, value: int, layers: list[bool]) -> None:
    """Replaces a size by a list, with 0 for the layers that have no use for it."""
    out.kv_data[0].pop(f"{out.arch}.{key}", None)
    out.add_array(f"{out.arch}.{key}", [value * uses for uses in layers])


def add_mamba(
    out: gguf.GGUFWriter, heads: int, groups: int, inner: int, state: int, taps: int
) -> None:
    out.add_ssm_conv_kernel(taps)
    out.add_ssm_state_size(state)
    out.add_ssm_group_count(groups)
    out.add_ssm_inner_size(inner)
    out.add_ssm_time_step_rank(heads)


def convert_mamba(tensors: Arrays, groups: int) -> None:
    for name, w in tensors.items():
        match name.split(".")[2:]:
            case ["ssm_conv1d", "weight"]:
                tensors[name] = w[:, 0]
            case ["ssm_a"]:
                tensors[name] = -np.exp(w)[:, None]
            case ["ssm_d"]:
                tensors[name] = w[:, None]
            case ["ssm_norm", "weight"]:
                tensors[name] = w.reshape(groups, -1)


def saved(folder: Path) -> tuple[dict[str, object], Tensors]:
    """Reads what transformers has saved. That has the tensors under their published names."""
    tensors = {n: w for shard in folder.glob("*.safetensors") for n, w in load_file(shard).items()}
    return json.loads((folder / "config.json").read_text()), tensors


def publish(path: Path, config: dict[str, object], tensors: Tensors) -> None:
    """A key whose value is None is left out."""
    path.mkdir()
    save_file(tensors, path / "model.safetensors", {"format": "pt"})
    present = {key: value for key, value in config.items() if value is not None}
    (path / "config.json").write_text(json.dumps(present, indent=2))
