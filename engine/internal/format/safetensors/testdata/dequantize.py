"""Print the weights of a file of FP8 and MXFP4 tensors, as transformers has them."""

import json
import sys

import torch
from safetensors.torch import load_file
from transformers.integrations.finegrained_fp8 import Fp8Dequantize
from transformers.integrations.mxfp4 import convert_moe_packed_tensors


def scaled(values: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    return Fp8Dequantize(None)._dequantize_one(values, scales, torch.float32)


def ragged(values: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    """Pad to whole tiles of 128, which are all that transformers takes."""
    rows, cols = values.shape
    padded = torch.nn.functional.pad(values.float(), (0, -cols % 128, 0, -rows % 128))
    return scaled(padded, scales)[:rows, :cols]


def main(path: str) -> None:
    tensors = load_file(path)
    weights = {}
    for name, values in tensors.items():
        stem = name.rpartition("_")[0]
        if name.endswith("_blocks"):
            experts = convert_moe_packed_tensors(values, tensors[f"{stem}_scales"])
            weights[stem] = experts.transpose(1, 2)
        elif name.endswith("_packed"):
            weights[stem] = scaled(values.view(torch.int8), tensors[f"{stem}_scale"])
        elif name.endswith(".weight") and name.replace(".weight", ".scale") in tensors:
            weights[name] = scaled(values, tensors[name.replace(".weight", ".scale")])
        elif values.dtype == torch.float8_e4m3fn:
            scales = tensors.get(f"{name}_scale_inv", tensors.get(f"{name}_scale"))
            weights[name] = (ragged if name.startswith("ragged") else scaled)(values, scales)
    json.dump({name: w.flatten().tolist() for name, w in weights.items()}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
