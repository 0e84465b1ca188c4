"""Print ggml's type names and the weights of a GGUF file, as Python's gguf has them."""

import json
import sys

import gguf


def main(path: str) -> None:
    names = {t.value: t.name for t in gguf.GGMLQuantizationType}
    weights = {
        t.name: gguf.dequantize(t.data, t.tensor_type).ravel().tolist()
        for t in gguf.GGUFReader(path).tensors
    }
    json.dump({"names": names, "weights": weights}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
