"""The engine's random numbers, so that a reference can draw the same noise."""

import numpy as np


def split_mix(state):
    """SplitMix64 (Steele, Lea and Flood, 2014)."""
    while True:
        mixed = state = (state + 0x9E3779B97F4A7C15) % 2**64
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64
        yield mixed ^ mixed >> 31


def uniforms(seed, row, layer):
    """Those of the layer at this position, for this row of a batch."""
    start = next(split_mix(next(split_mix(seed + row)) + layer))
    return ((bits >> 11) / 2**53 for bits in split_mix(start))


def normals(source, count):
    """Box and Muller's method."""
    values = []
    while len(values) < count:
        radius, angle = np.sqrt(-2 * np.log(1 - next(source))), 2 * np.pi * next(source)
        values += [radius * np.cos(angle), radius * np.sin(angle)]
    return np.array(values[:count])
