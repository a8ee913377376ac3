"""Say which column of a table is what."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from skline._input.ends import find_ends
from skline._input.names import position, row_labels
from skline._input.spellings import Form
from skline._input.table import Table

MOST_COVARIATES = 1000


@dataclass(frozen=True)
class Roles:
    """The positions of the columns that have a part to play, and what each holds."""

    names: list
    source: int
    target: int
    weight: int | None = None
    covariates: tuple[int, ...] = ()
    forms: dict[int, Form] = field(default_factory=dict)  # by position, once known
    unread: frozenset[int] = frozenset()

    def form(self, covariate: int) -> Form:
        """Return what a covariate holds, given its place among the covariates."""
        return self.forms[self.covariates[covariate]]

    def without_weight(self) -> "Roles":
        """Return the roles for placing new rows, whose weights do not matter."""
        return replace(self, weight=None)

    def reading(self, used: Collection[int]) -> "Roles":
        """Return the roles for new rows, of whose covariates only some matter."""
        unread = {*self.covariates} - {self.covariates[i] for i in used}
        return replace(self, unread=frozenset(unread))


def find_roles(
    table: Table,
    *,
    source: Any = None,
    target: Any = None,
    weight: Any = None,
    covariates: Any = (),
    bipartite: bool = False,
) -> Roles:
    """Resolve column arguments; `covariates=None` means all the other columns."""
    names = table.names
    if (usable := len(names) - len(row_labels(names))) < 2 and None in (source, target):
        raise ValueError(
            f"X has {usable} feature(s) (shape={table.n_rows, usable}) while a minimum "
            "of 2 is required: an edge list needs a source column and a target column. "
            f"If its columns {names!r:.200} ran together, use skline.read_edges."
        )
    w = None if weight is None else position(names, weight, "weight")
    keys = [covariates] if np.ndim(covariates) == 0 else covariates
    if covariates is None:  # but for the row labels of a saved table
        keys = sorted(set(range(len(names))) - {w, *row_labels(names)})
    if (count := len(keys) - 2 * (covariates is None)) > MOST_COVARIATES:
        raise ValueError(
            f"X has {count} covariates, past the limit of {MOST_COVARIATES}. "
            "Choose some with covariates=, or reduce them first, as with PCA."
        )
    chosen = (
        ()
        if covariates is None
        else tuple(position(names, k, "covariates") for k in keys)
    )
    ends = find_ends(table, source, target, {w, *chosen}, bipartite)
    if w in ends:
        raise ValueError(f"weight={weight!r} must not be the source or the target.")
    if covariates is None:
        return Roles(names, *ends, w, tuple(i for i in keys if i not in ends))
    if {*ends} & {*chosen}:
        raise ValueError(
            f"covariates must not include an end; got {covariates!r:.200}."
        )
    return Roles(names, *ends, w, chosen)
