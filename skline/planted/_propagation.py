"""Belief propagation, which turns a rough solution into the likeliest one.

A *field* is half the log-odds that a variable is true, so tanh(field) is its mean as
a ±1 variable. A clause's *ratio* is its likelihood over that of a uniform clause.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.optimize import brentq

from skline.planted._inputs import count_true, symmetrize
from skline.planted._problem import Clauses, Problem

_FLOOR = 1e-3  # the least ratio: one violated clause must not veto a rough solution
_STEP = 0.7  # undamped parallel updates oscillate
_SWEEPS = 300
_PATIENCE = 20  # sweeps without better evidence before a start is given up
_CHUNK = 2**16  # numbers in a temporary array, so that it stays in the cache


@dataclass(frozen=True)
class Beliefs:
    """The outcome of belief propagation.

    Attributes
    ----------
    fields : ndarray of shape (n,)
        Positive where a variable is more likely true.
    evidence : float
        An estimate of the log-likelihood ratio of the planted model, summed over all
        solutions, to uniformly random clauses.
    tables : list of ndarray
        The planting of each group, as given or as learned.
    """

    fields: np.ndarray
    evidence: float
    tables: list[np.ndarray]

    @property
    def certainty(self) -> float:
        """The mean of the squared means: 0 for no opinion, and 1 for no doubt."""
        return float(np.mean(np.tanh(self.fields) ** 2))


def propagate(problem: Problem, fields: np.ndarray) -> Beliefs:
    """Iterate from the given fields, and learn the planting if it is unknown."""
    tables = [
        symmetrize(pattern_counts(g, fields > 0)) if g.table is None else g.table
        for g in problem.groups
    ]
    beliefs = _iterate(problem, fields, tables, halves=problem.hypergraph)
    if problem.hypergraph and beliefs.evidence > 0:
        # While beliefs are weak, all vertices swing from side to side together unless
        # the sides are held equal. Now they can take their true sizes.
        freed = _iterate(problem, beliefs.fields, beliefs.tables, halves=False)
        return freed if freed.evidence > beliefs.evidence - 1 else beliefs
    return beliefs


def pattern_counts(group: Clauses, solution: np.ndarray) -> np.ndarray:
    """Return the table of how many clauses show each pattern under a solution."""
    shape = (2,) * len(group.variables)
    true = solution[group.variables] == (group.signs > 0)
    patterns = np.ravel_multi_index(tuple(true), shape)
    return np.bincount(patterns, minlength=2 ** len(shape)).reshape(shape)


def log_likelihood(problem: Problem, solution: np.ndarray) -> float:
    """Return the log-likelihood ratio of one solution under a known planting."""
    return sum(
        float(np.sum(pattern_counts(g, solution) * np.log(_ratios(g.table, 0.0))))
        for g in problem.groups
        if g.table is not None
    )


def _ratios(table: np.ndarray, balance: float) -> np.ndarray:
    """Compare a planting with chance, when a random literal has the mean `balance`."""
    literal = np.array([1 - balance, 1 + balance]) / 2
    chance = reduce(np.multiply.outer, [literal] * table.ndim)
    return (1 - _FLOOR) * table / chance + _FLOOR


def _iterate(
    problem: Problem, fields: np.ndarray, tables: list[np.ndarray], *, halves: bool
) -> Beliefs:
    messages = [np.zeros(g.variables.shape, np.float32) for g in problem.groups]
    record, stalled, balance, shift = -np.inf, 0, 0.0, 0.0
    for sweep in range(_SWEEPS):
        means = np.tanh(fields)
        if problem.hypergraph and not halves:
            balance = float(np.clip(means.mean(), -0.98, 0.98))
            shift = _absent_edges(problem, tables[0], balance)
        # Row 0 is damped, for the next sweep. Row 1 is not, for the evidence.
        sums, held_out, bethe, counts = np.zeros((2, problem.n)), 0.0, 0.0, []
        for group, table, sent in zip(problem.groups, tables, messages, strict=True):
            step = _STEP if sweep else 1.0
            fit, offset, count = _sweep(
                group, _ratios(table, balance), fields, sent, step, sums
            )
            held_out += fit
            bethe += (1 - problem.width) * fit + offset
            counts.append(count)
        if halves:
            shift = _halving_shift(sums[0])
        fields, fresh = sums + shift
        bethe += float(np.sum(np.logaddexp(fresh, -fresh) - np.log(2)))
        bethe -= shift * balance * problem.n
        # Bethe's estimate can be too high away from a fixed point, and the fit of each
        # clause to the others' beliefs at a spurious one. Chance does not raise both.
        evidence = min(bethe, held_out)
        if problem.hypergraph:
            evidence -= problem.m * _distinct_gain(means, _ratios(tables[0], balance))
        if not problem.known:
            tables = [symmetrize(count) for count in counts]
        if sweep < 2:  # the start has seen every clause, which flatters it
            continue
        change = np.abs(np.tanh(fields) - means)
        stalled = 0 if evidence > record + 0.5 else stalled + 1
        record = record if stalled else evidence
        if change.max() < 1e-3 or stalled >= _PATIENCE:
            break
    return Beliefs(fields, evidence, tables)


def _distinct_gain(means: np.ndarray, ratios: np.ndarray) -> float:
    """Return the log-ratio that a random hyperedge earns by not repeating a vertex.

    The ratios take the vertices to be drawn with replacement. Without it, any split
    of a small, dense hypergraph has too many mixed hyperedges, and looks planted.
    """
    sides = np.array([np.sum(1 - means), np.sum(1 + means)]) / 2
    ways = np.ones((2, ratios.ndim + 1))
    ways[:, 1:] = np.maximum(sides[:, None] - np.arange(ratios.ndim), 0).cumprod(axis=1)
    chance = (ways[1] * ways[0, ::-1])[count_true(ratios.ndim)]
    return float(np.mean(means**2) * np.log(np.average(ratios, weights=chance)))


def _absent_edges(problem: Problem, table: np.ndarray, balance: float) -> float:
    """Return the field on every vertex from the hyperedges that it is not in."""
    true = float(np.sum(table * count_true(table.ndim)))
    excess = true / (1 + balance) - (table.ndim - true) / (1 - balance)
    return -excess * problem.m / problem.n


def _halving_shift(fields: np.ndarray) -> float:
    """Return the field to add everywhere so that the two sides are equal."""
    reach = np.abs(fields).max() + 1
    return brentq(lambda h: np.tanh(fields + h).sum(), -reach, reach, xtol=1e-6)


def _sweep(
    group: Clauses,
    ratios: np.ndarray,
    fields: np.ndarray,
    messages: np.ndarray,
    step: float,
    sums: np.ndarray,
) -> tuple[float, float, np.ndarray]:
    """Update each clause's messages in place, and add them into `sums`.

    Return the sum of the clauses' log mean ratios, the sum of the constants in their
    log messages, and the expected count of each pattern.
    """
    width, m = group.variables.shape
    fields, ratios = fields.astype(np.float32), ratios.astype(np.float32)
    fresh = np.empty_like(messages)
    fit, offset, counts = 0.0, 0.0, np.zeros(ratios.shape)
    size = _CHUNK // max(2 * width, 2 ** ((width + 1) // 2))
    for start in range(0, m, size):
        part = np.s_[:, start : start + size]
        signs = group.signs[part]
        half = np.tanh(fields[group.variables[part]] - messages[part]) * signs / 2
        given, mean, count = contract(ratios, np.stack([0.5 - half, 0.5 + half], 1))
        logs = np.log(given, out=given)
        fresh[part] = (logs[:, 1] - logs[:, 0]) * signs / 2
        messages[part] += step * (fresh[part] - messages[part])
        fit += float(np.log(mean).sum())
        offset += float(logs.sum()) / 2
        counts += count
    for total, sent in zip(sums, (messages, fresh), strict=True):
        total += np.bincount(group.variables.ravel(), sent.ravel(), len(total))
    return fit, offset, counts


def contract(
    ratios: np.ndarray, chances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Average a table over independent literals, for many clauses at once.

    The table is a matrix between the patterns of the two halves of a clause, so the
    2ᵏ terms of each clause cost one matrix product, and only 2^(k/2) are stored.

    Parameters
    ----------
    ratios : ndarray of shape (2,) * k
        The table.
    chances : ndarray of shape (k, 2, m)
        The probability that each literal is false, and that it is true.

    Returns
    -------
    given : ndarray of shape (k, 2, m)
        The table's mean when that one literal is fixed at that value.
    mean : ndarray of shape (m,)
        The table's mean.
    counts : ndarray of shape (2,) * k
        The posterior probability of each pattern, summed over the clauses.
    """
    width, _, m = chances.shape
    middle = width // 2
    matrix = ratios.reshape(2**middle, -1)
    left, right = _suffix_chances(chances[:middle]), _suffix_chances(chances[middle:])
    given = np.empty_like(chances)
    for first, suffixes, rest in (
        (0, left, matrix @ right[0]),
        (middle, right, matrix.T @ left[0]),
    ):
        for i, later in enumerate(suffixes[1:], first):
            rest = rest.reshape(2, -1, m)
            np.einsum("xpm,pm->xm", rest, later, out=given[i])
            rest = rest[0] * chances[i, 0] + rest[1] * chances[i, 1]
    mean = rest[0]
    return given, mean, ((left[0] / mean) @ right[0].T * matrix).reshape(ratios.shape)


def _suffix_chances(chances: np.ndarray) -> list[np.ndarray]:
    """Return the probability of each pattern of the literals from i on, for each i."""
    m = chances.shape[2]
    suffixes = [np.ones((1, m), chances.dtype)]
    for literal in chances[::-1]:
        suffixes.append((literal[:, None] * suffixes[-1]).reshape(-1, m))
    return suffixes[::-1]
