"""The one form that all three planted problems take."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Clauses:
    """Clauses whose patterns of true and false literals share one distribution.

    Attributes
    ----------
    variables : ndarray of shape (k, m)
        Numbered from 0, and different within a clause.
    signs : ndarray of shape (k, m)
        −1 where the literal is the variable's negation, and otherwise 1.
    table : ndarray of shape (2,) * k, or None
        The probability of each pattern, if it is known.
    """

    variables: np.ndarray
    signs: np.ndarray
    table: np.ndarray | None


@dataclass(frozen=True)
class Problem:
    """Hidden booleans, and clauses drawn according to them.

    Attributes
    ----------
    n : int
        The number of variables.
    groups : list of Clauses
        One group, or for Goldreich's function one for each output.
    hypergraph : bool
        Random signs make half of all literals true whatever the solution. A
        hypergraph has none, so the sizes of its sides enter the likelihood.
    """

    n: int
    groups: list[Clauses]
    hypergraph: bool = False

    @property
    def known(self) -> bool:
        """Whether the planting is given."""
        return self.groups[0].table is not None

    @property
    def width(self) -> int:
        """The number of literals in a clause."""
        return len(self.groups[0].variables)

    @property
    def m(self) -> int:
        """The number of clauses."""
        return sum(group.variables.shape[1] for group in self.groups)
