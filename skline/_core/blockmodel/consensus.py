"""Join several partitions of the vertices into the one that is nearest to them all."""

import numpy as np
import scipy.sparse as sp

_STEPS = 10  # of k-means, from each start


def consensus(fits: list[np.ndarray], ends: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Cluster the vertices by their labels in all the fits, with k-means from each fit
    that has the most blocks.

    The centres come from `ends`, a sample in which a vertex recurs by its degree.
    """
    firsts = np.cumsum([0] + [labels.max() + 1 for labels in fits])
    columns = (np.stack(fits, axis=1) + firsts[:-1]).ravel()
    pointers = np.arange(0, len(columns) + 1, len(fits))
    votes = sp.csr_array((np.ones(len(columns), np.float32), columns, pointers))
    chosen, weights = np.unique(ends, return_counts=True)
    sample, results = votes[chosen], []
    for start in fits:
        labels, count = start[chosen], start.max() + 1
        for _ in range(_STEPS):
            members = (labels[:, None] == np.arange(count)) * weights[:, None]
            members = members[:, members.any(axis=0)].astype(np.float32)
            centres = sample.T @ (members / members.sum(axis=0))
            sides = side[chosen[members.argmax(axis=0)]]
            nearness = _nearness(sample, centres, side[chosen, None] == sides)
            before, labels = labels, nearness.argmax(axis=1)
            if (before == labels).all():
                break
        results.append((len(sides), weights @ nearness.max(axis=1), centres, sides))
    *_, centres, sides = max(results, key=lambda result: result[:2])
    return _nearness(votes, centres, side[:, None] == sides).argmax(axis=1)


def _nearness(
    votes: sp.csr_array, centres: np.ndarray, open_: np.ndarray
) -> np.ndarray:
    return np.where(open_, 2 * (votes @ centres) - (centres**2).sum(axis=0), -np.inf)
