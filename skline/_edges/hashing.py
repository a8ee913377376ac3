"""Hashes that stand in for random draws, so that the order of rows never matters."""

import numpy as np

_GRAIN = 30 * np.pi  # steps to a unit; irrational, so that no round value is at an edge


def mix(values: np.ndarray, salt: int = 0) -> np.ndarray:
    """Scramble integers into 64 well-mixed bits, by the SplitMix64 finaliser."""
    bits = values.astype(np.uint64)
    bits += np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    return bits


def uniform(keys: np.ndarray, salt: int = 0) -> np.ndarray:
    """Give each key a number in the open interval from 0 to 1."""
    return ((mix(keys, salt) >> np.uint64(12)).view(np.int64) + 0.5) / 2.0**52


def hash_rows(columns: np.ndarray) -> np.ndarray:
    """Hash each row of some standardised columns, whatever their signs and rounding."""
    return mix(np.nansum(np.abs(columns), axis=0, dtype=float) * _GRAIN)
