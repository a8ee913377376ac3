"""The fitted block model, which judges rows, old or new."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp, softmax

from skline._core.blockmodel.fit import Blocks
from skline._core.blockmodel.kinds import merge_cells
from skline._core.blockmodel.objective import Objective
from skline._core.pairs import pair_chances, pair_table
from skline._core.terms.features import Features
from skline._core.terms.likelihood import Distributions
from skline._edges.rows import CodedRows

_AT_ONCE = 1 << 20  # densities that are held at a time


@dataclass(frozen=True)
class BlockModel:
    """The distribution p(i, j, x) = Σ π(r, s) p(i | r) p(j | s) p(x | r, s).

    A *cell* here is r·k + s. Per-vertex arrays end with an unseen vertex's entry.
    """

    features: Features
    labels: np.ndarray
    members: sp.csr_array  # vertices × k
    log_ends: np.ndarray  # log p(i | its block), as a source and as a target
    log_share: np.ndarray  # log π, for each cell
    rates: np.ndarray  # each cell's edges, over those that the degrees alone give it
    covariates: Distributions  # for each cell
    kinds: np.ndarray  # each cell's label

    @classmethod
    def of(
        cls, blocks: Blocks, features: Features, n_clusters: int | None
    ) -> "BlockModel":
        """Estimate the parameters from a fit's sums."""
        sums, k = blocks.sums, blocks.sums.k
        likelihood = Objective(features, blocks.weights).likelihood(sums)
        cells = sums.cells.reshape(k * k, -1)
        # Every port gets credit for one more edge; an unseen one has that alone.
        activity = blocks.activity.T + 1
        mass = np.array([np.bincount(blocks.labels, port, k) for port in activity])
        ends = np.c_[activity / mass[:, blocks.labels], 1 / mass.sum(axis=1)]
        rates = likelihood.rate(sums.cells, np.eye(k, dtype=int))
        share = rates * np.outer(mass[0], mass[-1])
        if sums.side.any():  # one edge in all may stay on its side
            share[sums.side[:, None] == sums.side] /= mass.sum()
        share *= (2 - sums.directed) / share.sum()  # an undirected pair has two orders
        kinds = pair_table(k, sums.directed).ravel()
        if n_clusters is not None:
            distinct = cells[np.unique(kinds, return_index=True)[1]]
            kinds = merge_cells(distinct, likelihood, n_clusters)[kinds]
        return cls(
            features,
            np.append(blocks.labels, -1).astype(np.int16),
            sp.csr_array(blocks.members.T),
            np.log(ends),
            np.log(share).ravel(),
            np.where(sums.cells[..., -1] > 0, rates, np.nan).ravel(),
            likelihood.distributions(cells),
            kinds,
        )

    @property
    def k(self) -> int:
        """The number of blocks."""
        return self.members.shape[1]

    def predict(self, chunk: CodedRows) -> np.ndarray:
        """Return each row's label."""
        cells, unseen = self._cells(chunk)
        labels = self.kinds.take(cells)
        for rows, options, _, joint in self._unseen(chunk, unseen):
            labels[rows] = self._by_kind(options, softmax(joint, axis=1)).argmax(axis=1)
        return labels

    def probabilities(self, chunk: CodedRows) -> np.ndarray:
        """Return each row's probability of each label."""
        _, unseen = self._cells(chunk)
        result = np.zeros((len(chunk), self.kinds.max() + 1))
        row, r, s, chances = pair_chances(
            self.members, chunk.u.clip(0), chunk.v.clip(0)
        )
        np.add.at(result, (row, self.kinds[r * self.k + s]), chances)
        result /= result.sum(axis=1, keepdims=True)
        for rows, options, _, joint in self._unseen(chunk, unseen):
            result[rows] = self._by_kind(options, softmax(joint, axis=1))
        return result

    def log_likelihood(self, chunk: CodedRows) -> np.ndarray:
        """Return log p(i, j, x) for each row."""
        cells, unseen = self._cells(chunk)
        terms = self._terms(self.features.encode(chunk), cells)
        result = self.log_share.take(cells) + terms @ np.ones(terms.shape[1])
        for rows, _, _, joint in self._unseen(chunk, unseen):
            result[rows] = logsumexp(joint, axis=1)
        return result + self._log_ends(chunk)

    def surprises(self, chunk: CodedRows) -> np.ndarray:
        """Return for each row: −log p(i, j); its covariates' deviance; the position of
        the covariate with most of that, or -1; and whether an end is unseen."""
        cells, unseen = self._cells(chunk)
        pair = self.log_share.take(cells)
        for rows, options, prior, joint in self._unseen(chunk, unseen):
            pair[rows] = logsumexp(prior, axis=1)
            cells[rows] = options[np.arange(len(rows)), joint.argmax(axis=1)]
        pair += self._log_ends(chunk)
        x, modes = self.features.encode(chunk), self.covariates.modes(self.features)
        peaks = self._terms(modes, np.arange(len(modes))).take(cells, axis=0)
        deviance = np.where(np.isnan(x), 0, peaks - self._terms(x, cells))
        by_column = np.zeros((len(chunk), 1 + len(chunk.x)))
        for i, feature in enumerate(self.features.all):
            by_column[:, 1 + feature.column] += deviance[:, i]
        return np.column_stack(
            [-pair, by_column.sum(axis=1), by_column.argmax(axis=1) - 1, unseen]
        )

    def _cells(self, chunk: CodedRows) -> tuple[np.ndarray, np.ndarray]:
        r, s = self.labels.take(chunk.u), self.labels.take(chunk.v)
        return (r.astype(np.intp) * self.k + s).clip(0), (r < 0) | (s < 0)

    def _log_ends(self, chunk: CodedRows) -> np.ndarray:
        return self.log_ends[0].take(chunk.u) + self.log_ends[-1].take(chunk.v)

    def _terms(self, x: np.ndarray, cells: np.ndarray) -> np.ndarray:
        return self.covariates.log_density(self.features, x, cells)

    def _unseen(
        self, chunk: CodedRows, unseen: np.ndarray
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield runs of the rows with an unseen end, the cells open to each, and the
        logarithms of those cells' shares, without and with the covariates."""
        if not unseen.any():
            return
        k, every = self.k, np.arange(self.k)
        r, s = (self.labels.take(end).astype(np.intp) for end in (chunk.u, chunk.v))
        for mask, base, offsets in (
            ((r >= 0) & (s < 0), r * k, every),
            ((r < 0) & (s >= 0), s, every * k),
            ((r < 0) & (s < 0), 0 * r, np.arange(k * k)),
        ):
            chosen = np.flatnonzero(mask)
            x = self.features.encode(chunk[chosen])
            step = _AT_ONCE // (len(offsets) * (1 + x.shape[1])) + 1
            for first in range(0, len(chosen), step):
                rows = chosen[first : first + step]
                options = base[rows, None] + offsets
                terms = self._terms(x[first : first + step, None], options)
                prior = self.log_share[options]
                yield rows, options, prior, prior + terms.sum(axis=-1)

    def _by_kind(self, options: np.ndarray, chances: np.ndarray) -> np.ndarray:
        width = self.kinds.max() + 1
        places = self.kinds[options] + width * np.arange(len(options))[:, None]
        sums = np.bincount(places.ravel(), chances.ravel(), width * len(options))
        return sums.reshape(-1, width)
