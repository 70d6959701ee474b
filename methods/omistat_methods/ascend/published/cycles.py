"""The claims so far as bits, to see quickly whether one more would close a cycle."""

import numpy as np

from omistat_containers.arrays import Array, Bools, Ints
from omistat_methods.common.kernels import kernel


def as_bits(edges: Bools) -> Array:
    """Each node's targets as a set of 64-bit words."""
    padded = np.zeros((len(edges), -(-len(edges) // 64) * 64), bool)
    padded[:, : len(edges)] = edges
    return np.packbits(padded, axis=1, bitorder="little").view(np.int64)


@kernel
def set_edge(bits: Ints, source: int, target: int, value: bool) -> None:
    """Add or remove an edge."""
    bits[source, target >> 6] &= ~(1 << (target & 63))
    bits[source, target >> 6] |= value << (target & 63)


@kernel
def has_detour(bits: Ints, source: int, target: int) -> bool:
    """Whether a path of two or more edges leads from `source` to `target`."""
    seen, stack = np.zeros(bits.shape[1], np.int64), np.empty(len(bits), np.int64)
    seen[target >> 6] = 1 << (target & 63)
    stack[0], height = source, 1
    while height:
        height -= 1
        node = stack[height]
        if node != source and bits[node, target >> 6] >> (target & 63) & 1:
            return True
        for word in range(len(seen)):
            new = bits[node, word] & ~seen[word]
            seen[word] |= new
            for bit in range(64 if new else 0):
                if new >> bit & 1:
                    stack[height] = 64 * word + bit
                    height += 1
    return False
