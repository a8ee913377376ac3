"""Checks of arguments, and the package's warning class."""

import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from skline._machine import memory_limit

Seed = int | np.random.RandomState | np.random.Generator | None


class SklineWarning(UserWarning):
    """A result that is valid but doubtful, such as that of a graph with no signal."""


def warn(message: str) -> None:
    """Report a doubtful result."""
    warnings.warn(message, SklineWarning, stacklevel=2)


def check_count(value: Any, name: str, *, least: int = 1, also: Sequence = ()) -> None:
    """Require an integer of at least `least`, or one of the values in `also`."""
    if (value is None or isinstance(value, str)) and value in also:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        others = "".join(f" or {other!r}" for other in also)
        raise ValueError(
            f"{name} must be an integer of at least {least}{others}; got {value!r}."
        )


def check_number(
    value: Any, name: str, *, least: float = 0.0, most: float = np.inf
) -> None:
    """Require a finite number in the closed interval from `least` to `most`."""
    real = isinstance(value, Real) and not isinstance(value, bool)
    if not (real and np.isfinite(float(value)) and least <= value <= most):
        span = f"from {least} to {most}" if most < np.inf else f"of at least {least}"
        raise ValueError(f"{name} must be a finite number {span}; got {value!r}.")


def check_option(value: Any, name: str, options: Sequence) -> None:
    """Require one of a few strings or booleans, or None."""
    if not isinstance(value, str | bool | np.bool_ | None) or value not in options:
        choices = " or ".join(map(repr, options))
        raise ValueError(f"{name} must be {choices}; got {value!r}.")


def check_memory(needed: float, request: str, remedy: str) -> None:
    """Refuse a request for more bytes than the machine has."""
    if needed > 2**28 and needed > (total := memory_limit()):
        raise ValueError(
            f"{request} would need about {needed / 2**30:.0f} GiB of memory, and this "
            f"machine allows {total / 2**30:.0f} GiB. {remedy}"
        )


def make_rng(random_state: Seed) -> np.random.Generator:
    """Turn a scikit-learn `random_state`, or a NumPy generator, into a generator."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if not isinstance(random_state, np.random.RandomState):
        check_count(random_state, "random_state", least=0, also=(None,))
    if isinstance(random_state, Integral):
        return np.random.default_rng(int(random_state))
    return np.random.default_rng(check_random_state(random_state).randint(2**31))
