"""int4 storage: two values a byte, low nibble first, over the flattened tensor."""

import numpy as np


def pack_int4(values: np.ndarray) -> np.ndarray:
    nibbles = np.zeros(values.size + values.size % 2, np.uint8)
    nibbles[: values.size] = values.reshape(-1) & 15
    return nibbles[0::2] | nibbles[1::2] << 4


def unpack_int4(packed: np.ndarray, count: int) -> np.ndarray:
    in_high_nibble = np.stack([packed << 4, packed], axis=1).view(np.int8)
    return (in_high_nibble >> 4).reshape(-1)[:count]
