"""The search that the three solvers share."""

import warnings
from collections.abc import Iterator

import numpy as np

from skline._checks import SklineWarning
from skline.planted._problem import Problem
from skline.planted._propagation import Beliefs, log_likelihood, propagate
from skline.planted._spectral import starts

_CONVINCING = 7.0  # random clauses reach a log-likelihood ratio of x once in eˣ
_SETTLED = 0.8  # the certainty beyond which another start has nothing to add
_START = 0.5  # the root-mean-square field of a start


def search(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """Return the best supported solution, with a warning if chance explains it."""
    best = Beliefs(np.zeros(problem.n), -np.inf, [])
    # A learned planting pays for its free shares, as in Schwarz's criterion.
    needed = _CONVINCING + (not problem.known) * problem.width * np.log1p(problem.m) / 2
    for fields in _signed_starts(problem, rng):
        best = max(best, propagate(problem, fields), key=lambda b: b.evidence)
        if best.evidence > needed and best.certainty > _SETTLED:
            break
    if best.evidence <= needed:
        warnings.warn(
            f"No planted solution was found: the {problem.m} rows on {problem.n} "
            "variables look random, so the result is a guess. They may be too few"
            + (", or follow another distribution." if problem.known else "."),
            SklineWarning,
            stacklevel=4,
        )
    elif not problem.known:
        best = _more_satisfying(best)
    elif _prefers_negation(problem, best.fields):
        # Under a nearly symmetric planting the negation is a fixed point too.
        best = max(best, propagate(problem, -best.fields), key=lambda b: b.evidence)
    return best.fields > 0


def _signed_starts(problem: Problem, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield each spectral start as fields, with both signs if they differ in fit."""
    if not problem.m:
        return
    lopsided = any(
        group.table is not None and not np.allclose(group.table, np.flip(group.table))
        for group in problem.groups
    )
    for vector in starts(problem, rng):
        fields = _START * vector / (np.sqrt(np.mean(vector**2)) or 1)
        if lopsided and _prefers_negation(problem, fields):
            fields = -fields
        yield fields
        if lopsided:
            yield -fields


def _prefers_negation(problem: Problem, fields: np.ndarray) -> bool:
    return log_likelihood(problem, fields <= 0) > log_likelihood(problem, fields > 0)


def _more_satisfying(beliefs: Beliefs) -> Beliefs:
    """Choose the sign under which fewer clauses are wholly false.

    A solution with a learned planting fits exactly as well as its negation with the
    mirrored one, so the sign is a convention.
    """
    table = beliefs.tables[0]
    if table.item(0) <= table.item(-1):
        return beliefs
    return Beliefs(-beliefs.fields, beliefs.evidence, [np.flip(table)])
