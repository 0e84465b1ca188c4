"""Random weights of any GGUF type, made as blocks of bytes without quantising."""

import functools
import math

import gguf
import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]

# Each type's number in GGUF, weights in a block and bytes in a block. The package lacks Q2_0.
TYPES = {t.name: (t.value, *sizes) for t, sizes in gguf.GGML_QUANT_SIZES.items()}
TYPES["Q2_0"] = (42, 64, 18)

# Where a block's 16-bit scale is, and the one of its offsets.
SCALE_AT = {"Q2_K": 80, "Q3_K": 108, "Q4_K": 0, "Q5_K": 0, "Q6_K": 208, "TQ1_0": 52, "TQ2_0": 64}
SCALE_AT |= dict.fromkeys(["Q1_0", "Q2_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0"], 0)
SCALE_AT |= {name: 0 for name in TYPES if name.startswith("IQ") and name != "IQ1_M"}
OFFSET_AT = {"Q2_K": 82, "Q4_1": 2, "Q5_1": 2, "Q4_K": 2, "Q5_K": 2}
NAMES = sorted([*SCALE_AT, "IQ1_M", "MXFP4", "NVFP4", "F32", "F16", "BF16"])

RNG = np.random.Generator(np.random.SFC64(1))


def half(x: float) -> Bytes:
    return np.array([x], np.float16).view(np.uint8)


def blocks(kind: str, count: int, scale: float, offset: float) -> Bytes:
    size = TYPES[kind][2]
    words = RNG.integers(0, 2**64, count * size // 8 + 1, np.uint64)
    b = words.view(np.uint8)[: count * size].reshape(count, size)
    if kind in ("TQ2_0", "Q2_0"):
        b &= ~((b & 0x55) << 1)  # the code 3 is not ternary
    # Each group's min equals its scale, which centres the group.
    if kind in ("Q4_K", "Q5_K"):
        b[:, 8:12] = b[:, 4:8]
        b[:, 12:16] = (b[:, 12:16] & 15) * 17
    elif kind == "Q2_K":
        b[:, :16] = (b[:, :16] & 15) * 17
    if kind == "MXFP4":
        b[:, 0] = 127 + round(math.log2(scale))
    elif kind == "NVFP4":
        subnormal = round(scale * 512)
        b[:, :4] = subnormal if subnormal < 8 else 8 * (7 + round(math.log2(scale)))
    elif kind == "IQ1_M":
        # The scale lies in the top four bits of the last four words.
        low, high = half(scale)
        b[:, 49::2] = b[:, 49::2] & 15 | np.array([low << 4, low & 0xF0, high << 4, high & 0xF0])
    else:
        b[:, SCALE_AT[kind] : SCALE_AT[kind] + 2] = half(scale)
    if kind in OFFSET_AT:
        b[:, OFFSET_AT[kind] : OFFSET_AT[kind] + 2] = half(offset)
    if kind in ("Q4_0", "Q5_0", "IQ4_NL"):
        # Their values lean to one side, so the scale takes a random sign.
        b[:, 1] |= RNG.integers(0, 2, count, np.uint8) << 7
    return b


@functools.cache
def unit_scales(kind: str) -> tuple[float, float]:
    """Returns the scale and the offset that give a mean of 0 and a deviation of 1."""
    if kind in ("Q1_0", "Q2_0"):  # which the package cannot decode
        return 1, 0

    def sample(scale: float, offset: float) -> NDArray[np.float32]:
        values = gguf.dequantize(
            blocks(kind, 1 << 14, scale, offset), gguf.GGMLQuantizationType[kind]
        )
        return np.asarray(values, np.float32)

    offset = -float(sample(1, 0).mean() / sample(0, 1).mean()) if kind in OFFSET_AT else 0
    deviation = float(sample(1, offset).std())
    return 1 / deviation, offset / deviation


def weights(kind: str, count: int, deviation: float) -> Bytes:
    """Returns that many weights, with a mean near 0."""
    if kind in ("F32", "F16", "BF16"):
        values = (RNG.random(count, np.float32) - 0.5) * (deviation * 12**0.5)
        if kind == "BF16":
            return (values.view(np.uint32) >> 16).astype(np.uint16).view(np.uint8)
        return values.astype(np.float16 if kind == "F16" else np.float32).view(np.uint8)
    scale, offset = unit_scales(kind)
    return blocks(kind, count // TYPES[kind][1], scale * deviation, offset * deviation)
