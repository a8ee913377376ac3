"""Group a bipartite edge list by target, without ever numbering all the targets.

In the sparse regime nearly every edge has a target of its own, so a list of the
targets would be as long as the list of the edges.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from skline._edges.graph import Entries, concatenate, run_starts, scatter, sort_keys
from skline._edges.hashing import mix
from skline._edges.parts import Parts, count_threads
from skline._edges.rows import CodedRows, checked_columns, count_parts
from skline._edges.vertices import Ids, distinct, union
from skline._input.columns import Columns
from skline._input.roles import Roles
from skline._input.table import Column


class Targets(NamedTuple):
    """Some columns of the biadjacency matrix M."""

    shared: sp.csr_array  # those with several entries, as rows
    lone_sources: np.ndarray  # and the one entry of each of the others
    lone_weights: np.ndarray


@dataclass(frozen=True)
class Biadjacency:
    """A bipartite graph, as parts that are `Targets`."""

    parts: Parts
    sources: Ids
    rows: Parts  # `CodedRows` whose `v` are 64-bit keys

    @classmethod
    def of_table(cls, X: Any, roles: Roles, n_jobs: int | None) -> "Biadjacency":
        """Check, code and group an edge list."""
        columns, _, census = checked_columns(X, roles, n_jobs)
        sources = Ids(columns.reduce(_sources, combine=union))
        return cls._grouped(columns.map(_code, sources), sources, census.n_rows)

    @classmethod
    def of_matrix(cls, matrix: sp.csr_array, n_jobs: int | None) -> "Biadjacency":
        """Group the entries of a sparse matrix."""
        entries = matrix.tocoo()
        chunk = CodedRows(entries.row, entries.col.astype(np.int64), entries.data)
        sources = Ids(pd.RangeIndex(matrix.shape[0]))
        return cls._grouped(Parts([chunk], count_threads(n_jobs)), sources, matrix.nnz)

    @classmethod
    def _grouped(cls, rows: Parts, sources: Ids, size: int) -> "Biadjacency":
        n = len(sources.index)
        rows = rows.spread(CodedRows.cut, count_parts(size, n))
        count = max(1, min(len(rows), size // (4 * n)))
        return cls(rows.shuffle(_split, _join, count, count, n), sources, rows)


def _sources(columns: Columns) -> pd.Index:
    return distinct(columns.source)


def _keys(column: Column) -> np.ndarray:
    """Return integer ids as they are, and a 64-bit hash of any others."""
    if isinstance(column, np.ndarray):
        return column.astype(np.int64, copy=False)
    values = column.values.to_numpy(object)
    if column.values.inferred_type == "string":
        return pd.util.hash_array(values, categorize=False).view(np.int64)[column.codes]
    texts = np.array([v if isinstance(v, str) else f"\x1f{v}" for v in values], object)
    keys = pd.util.hash_array(texts, categorize=False).view(np.int64)
    small = np.array([type(v) is int and abs(v) < 2**63 for v in values], bool)
    keys[small] = values[small]
    return keys[column.codes]


def _code(columns: Columns, sources: Ids) -> CodedRows:
    return CodedRows(
        sources.code(columns.source), _keys(columns.target), columns.weight
    )


def _split(chunk: CodedRows, count: int, n: int) -> list[Entries]:
    pieces = []
    for batch in chunk.nonzero().batches(count):
        owners = ((mix(batch.v) >> np.uint64(32)) * np.uint64(count)) >> np.uint64(32)
        entries = Entries(batch.v, batch.w, batch.u)
        pieces.append(scatter(entries, owners.astype(np.min_scalar_type(count)), count))
    return [concatenate([cut[i] for cut in pieces]) for i in range(count)]


def _join(pieces: list[Entries], i: int, count: int, n: int) -> Targets:
    keys, weights, sources = concatenate(pieces)
    bits = n.bit_length()
    if keys.min(initial=0) < 0 or keys.max(initial=0) >= 2 ** (63 - bits):
        keys = np.unique(keys, return_inverse=True)[1]
    keys <<= bits
    keys |= sources
    if weights is None:
        keys.sort()
        weights = np.ones(len(keys))
    else:
        weights = weights.take(sort_keys(keys, int(keys.max(initial=0)).bit_length()))
    if not (fresh := run_starts(keys)).all():
        keys, weights = keys[fresh], np.add.reduceat(weights, np.flatnonzero(fresh))
    first = run_starts(keys >> bits)
    lone = first & np.append(first[1:], True)[: len(first)]
    sources, rest = (keys & (1 << bits) - 1).astype(np.int32), np.flatnonzero(~lone)
    pointers = np.append(np.flatnonzero(first[rest]), len(rest)).astype(np.int32)
    shared = sp.csr_array(
        (weights[rest], sources[rest], pointers), (len(pointers) - 1, n)
    )
    return Targets(shared, sources[lone], weights[lone])
