"""Find the vertex blocks that best explain a clustering of the edges."""

import warnings

import numpy as np
import scipy.sparse as sp
from scipy.special import entr
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from skline._core.pairs import pair_number
from skline._edges.rows import Chunk

_SAMPLE = 20_000  # vertices that place the centres


def vote(
    edges: Chunk,
    labels: np.ndarray,
    n: int,
    k: int,
    directed: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the block of each of n vertices, given a label for each edge."""
    c, w = int(labels.max()) + 1, edges.weights / edges.weights.mean()
    ends = np.concatenate([edges.u, edges.v])
    columns = np.concatenate([labels, labels + c * directed]).astype(np.int32)
    counts = sp.csr_array((np.tile(w, 2), (ends, columns)), (n, c * (1 + directed)))
    # Scaling each label by its rarity keeps a small block's labels in view.
    shares = counts.multiply(counts.sum(axis=0).clip(1e-12) ** -0.5).tocsr()
    shares = shares.multiply(1 / shares.sum(axis=1).clip(1e-12)[:, None]).tocsr().sqrt()
    chosen = np.sort(rng.permutation(n)[:_SAMPLE])
    best, best_fit = np.zeros(n, int), -np.inf
    for _ in range(5):
        means = KMeans(k, n_init=3, random_state=int(rng.integers(2**31)))
        with warnings.catch_warnings():  # fewer distinct shares than blocks is no fault
            warnings.simplefilter("ignore", ConvergenceWarning)
            means.fit(shares[chosen], sample_weight=counts.sum(axis=1)[chosen] ** 0.5)
        blocks, fit = _settle(edges, labels, w, means.predict(shares), k, directed, rng)
        if fit > best_fit:
            best, best_fit = blocks, fit
        if best_fit > -1e-9 or n > _SAMPLE:
            break
    return best


def _settle(
    edges: Chunk,
    labels: np.ndarray,
    w: np.ndarray,
    blocks: np.ndarray,
    k: int,
    directed: bool,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """Move vertices to where their block pairs predict their edges' labels.

    Also return minus the variation of information between the pairs and the labels.
    """
    n, c = len(blocks), int(labels.max()) + 1
    for sweep in range(30):
        r, s = blocks.take(edges.u), blocks.take(edges.v)
        out, back = s * c + labels, r * c + labels
        table = sp.csr_array((w, (r, out)), (k, k * c))
        mirror = sp.csr_array((w, (s, back)), (k, k * c))
        if not directed:
            table = mirror = table + mirror
        scores = np.zeros((n, k))
        for counts, ends, seen in ((table, edges.u, out), (mirror, edges.v, back)):
            entries = counts.tocoo()
            pairs = entries.row * k + entries.col // c
            sizes = np.bincount(pairs, entries.data, k * k)
            # log p(label | pair), as a sparse gain over a label that the pair lacks
            gains = sp.csr_array(
                (np.log1p(100 * entries.data), entries.coords), counts.shape
            )
            scores += (
                sp.coo_array((w, (ends, seen)), (n, k * c)).tocsr() @ gains.T
            ).toarray()
            others = sp.coo_array((w, (ends, seen // c)), (n, k))
            scores -= others @ np.log(100 * sizes.reshape(k, k) + c).T
        scores[np.arange(n), blocks] += 1e-6
        wanted = scores.argmax(axis=1)
        if (wanted == blocks).all():
            break
        # Moving only some at a time stops neighbours from swapping for ever.
        blocks = np.where(rng.random(n) < (0.7 if sweep > 1 else 1), wanted, blocks)
    pairs = pair_number(blocks.take(edges.u), blocks.take(edges.v), k, directed)
    joint = sp.csr_array((w / w.sum(), (pairs, labels)))
    entropies = (
        entr(p).sum() for p in (joint.data, joint.sum(axis=0), joint.sum(axis=1))
    )
    return blocks, float(np.dot([-2, 1, 1], list(entropies)))
