"""Quantise the float32 values on standard input to the type that the argument names."""

import sys

import gguf
import numpy as np

if __name__ == "__main__":
    weights = np.frombuffer(sys.stdin.buffer.read(), np.float32)
    blocks = gguf.quantize(weights, gguf.GGMLQuantizationType[sys.argv[1]])
    sys.stdout.buffer.write(blocks.tobytes())
