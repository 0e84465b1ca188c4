"""Print ggml's type names and the weights of a GGUF file, as Python's gguf has them."""

import ctypes
import json
import sys

import gguf
import numpy as np


def q1_0(tensor: gguf.ReaderTensor) -> list[float]:
    """Ask ggml itself, which llama.cpp installs, for the type that gguf cannot decode."""
    ggml = ctypes.CDLL(f"{sys.prefix}/lib/libggml-base.so")
    weights = np.empty(tensor.n_elements, np.float32)
    ggml.dequantize_row_q1_0(tensor.data.ctypes, weights.ctypes, ctypes.c_int64(weights.size))
    return weights.tolist()


def decode(tensor: gguf.ReaderTensor) -> list[float]:
    if tensor.tensor_type == gguf.GGMLQuantizationType.Q1_0:
        return q1_0(tensor)
    return gguf.dequantize(tensor.data, tensor.tensor_type).ravel().tolist()


def main(path: str) -> None:
    names = {t.value: t.name for t in gguf.GGMLQuantizationType}
    weights = {t.name: decode(t) for t in gguf.GGUFReader(path).tensors}
    json.dump({"names": names, "weights": weights}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
