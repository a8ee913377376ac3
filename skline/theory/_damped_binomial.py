"""The distribution of the entries of a projected random line graph."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stirling2
from scipy.stats import binom

from skline._checks import Seed, check_count, check_number, make_rng


@dataclass(frozen=True)
class DampedBinomial:
    """The distribution of Z = X / √(X + Y), for independent binomials X and Y.

    Z is 0 when both are. It is defined in appendix B of Lubberts et al., whose
    Theorem 3 gives the leading terms of four moments. The moments here are exact.

    Parameters
    ----------
    n, m : int
        The numbers of trials of X and of Y.
    p : float
        The probability of success in both.

    Examples
    --------
    >>> from skline.theory import DampedBinomial
    >>> z = DampedBinomial(10, 90, 0.25)
    >>> round(z.mean(), 3), round(z.var(), 3), z.rvs(5, random_state=0).shape
    (0.498, 0.07, (5,))
    """

    n: int
    m: int
    p: float

    def __post_init__(self) -> None:
        check_count(self.n, "n")
        check_count(self.m, "m", least=0)
        check_number(self.p, "p", most=1)

    def rvs(
        self, size: int | tuple[int, ...] = 1, *, random_state: Seed = None
    ) -> np.ndarray:
        """Draw independent values.

        Parameters
        ----------
        size : int or tuple of int, default=1
            The shape of the result.
        random_state : int, RandomState, Generator or None, default=None
            Seeds the draw.

        Returns
        -------
        ndarray
            The values.
        """
        rng = make_rng(random_state)
        x, y = rng.binomial(self.n, self.p, size), rng.binomial(self.m, self.p, size)
        return x / np.sqrt(np.maximum(x + y, 1))

    def moment(self, order: int) -> float:
        """Return the mean of a power of Z.

        Parameters
        ----------
        order : int
            The power, at least 1.

        Returns
        -------
        float
            The moment about zero.
        """
        check_count(order, "order")
        totals, chances = self._totals()
        # Given X + Y, X is hypergeometric. Its falling factorial moments are simple
        # products, and Stirling numbers turn them into a power.
        falling, power = np.ones_like(totals), np.zeros_like(totals)
        for j in range(min(order, self.n)):
            falling *= (self.n - j) / (self.n + self.m - j) * (totals - j)
            power += float(stirling2(order, j + 1, exact=True)) * falling
        return float(chances @ (power / np.maximum(totals, 1) ** (order / 2)))

    def mean(self) -> float:
        """Return the mean.

        Returns
        -------
        float
            Close to n √(p / (n + m)).
        """
        return self.moment(1)

    def var(self) -> float:
        """Return the variance.

        Returns
        -------
        float
            Close to n (1 − p) / (n + m) when m is much larger than n.
        """
        totals, chances = self._totals()
        trials = self.n + self.m
        share, roots = self.n / trials, np.sqrt(totals)
        # The law of total variance avoids subtracting two large, close moments.
        within = share * (1 - share) * (trials - totals) / max(trials - 1, 1)
        between = (share * (roots - chances @ roots)) ** 2
        return float(chances @ (within * (totals > 0) + between))

    def _totals(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the values of X + Y that are not negligible, and their chances."""
        trials = self.n + self.m
        centre = int(trials * self.p)
        reach = int(12 * np.sqrt(trials * self.p * (1 - self.p))) + 50
        totals = np.arange(max(0, centre - reach), min(trials, centre + reach) + 1.0)
        return totals, binom.pmf(totals, trials, self.p)
