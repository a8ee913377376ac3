"""The one place that solves large eigenproblems.

It owns the seeding, the signs, the dense path for small matrices, repeated
eigenvalues and tiny gaps.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh, splu

Product = Callable[[np.ndarray], np.ndarray]
Pairs = tuple[np.ndarray, np.ndarray]

_DENSE = 200  # up to this size, LAPACK beats Lanczos
_PATIENCE = 20  # restarts of Lanczos before a factorisation is considered
_BULK = 3.5  # standard deviations, by which the bulk of a hollow Gram matrix has ended
_LOST = 1e-6  # of the largest square, below which single precision holds no direction


def leading_eigenpairs(
    product: Product,
    n: int,
    k: int,
    rng: np.random.Generator,
    *,
    tol: float = 1e-8,
    matrix: Callable[[], sp.sparray | None] | None = None,
    simple_above: float = np.inf,
    start: np.ndarray | None = None,
) -> Pairs:
    """Return the k algebraically largest eigenpairs of a symmetric operator.

    Parameters
    ----------
    product : callable
        Maps an array of shape (n, b) to the operator times that array.
    n, k : int
        The operator's size, and the number of pairs, at most n.
    rng : Generator
        Draws the starting vectors.
    tol : float
        The residual, relative to the eigenvalue. Above 1e-5 the answer is taken to
        be a rough one, and missed copies of an eigenvalue are not looked for.
    matrix : callable, optional
        Returns the operator as a sparse matrix, or None if that is too large. It
        is called only when the gaps are too small for Lanczos.
    simple_above : float
        The largest eigenvalue is known to be simple if it exceeds this.
    start : ndarray of shape (n,), optional
        A starting vector in general position.

    Returns
    -------
    values : ndarray of shape (k,)
        In descending order.
    vectors : ndarray of shape (n, k)
        Orthonormal, each with its largest entry positive.
    """
    if n <= max(_DENSE, 4 * k):
        step = 32  # columns at once, since `product` may widen them to vertices
        full = np.hstack(
            [product(np.eye(n, min(step, n - i), -i)) for i in range(0, n, step)]
        )
        values, vectors = dense_eigenpairs(full)
        return values[:k], vectors[:, :k]
    solver = _Solver(product, n, rng, matrix)
    values, vectors = solver.solve(k, tol, start=start)
    # One Krylov space holds one vector of each eigenspace, so look in the
    # complement until nothing there beats the last eigenvalue kept.
    while tol <= 1e-5:
        size = max(np.abs(values).max(), solver.size)
        slack = 10 * tol * size
        doubtful = values[1:] if values[0] > simple_above else values
        above = doubtful[doubtful > values[-1] + slack]
        if not above.size:
            break
        rough = max(tol, 0.01 * (above[-1] - values[-1]) / size)
        value, vector = solver.solve(1, rough, known=(values, vectors))
        if value[0] <= values[-1] + slack:
            break
        found = solver.solve(1, tol, known=(values, vectors), start=vector[:, 0])
        values, vectors = _join((values, vectors), found, k)
    return values, fix_signs(vectors)


def perron_ceiling(component: np.ndarray, row_sums: np.ndarray) -> float:
    """Return a value above which a non-negative matrix's top eigenvalue is simple.

    By Perron and Frobenius it is simple within a component, and no other component
    can reach it if their row sums are lower.
    """
    others = component != np.bincount(component, row_sums).argmax()
    return 1.001 * row_sums[others].max(initial=0)


def dense_eigenpairs(matrix: np.ndarray) -> Pairs:
    """Return all eigenpairs of a small symmetric matrix, largest first."""
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    return values[::-1], fix_signs(vectors[:, ::-1])


def fix_signs(vectors: np.ndarray) -> np.ndarray:
    """Flip each column so that its first entry of largest size is positive."""
    if not vectors.size:
        return vectors
    size = np.abs(vectors)
    first = (size >= size.max(axis=0) * (1 - 1e-6)).argmax(axis=0)
    return vectors * np.where(vectors[first, np.arange(len(first))] < 0, -1.0, 1.0)


def _join(first: Pairs, second: Pairs, k: int) -> Pairs:
    values = np.concatenate([first[0], second[0]])
    order = np.argsort(-values, kind="stable")[:k]
    return values[order], np.hstack([first[1], second[1]])[:, order]


class _Solver:
    """Lanczos on an operator, or on its shifted inverse where gaps are tiny."""

    def __init__(
        self,
        product: Product,
        n: int,
        rng: np.random.Generator,
        matrix: Callable[[], sp.sparray | None] | None,
    ) -> None:
        self.product, self.n, self.rng, self.matrix = product, n, rng, matrix
        self.factorable: sp.csc_array | None = None
        probe = rng.standard_normal((n, 1))
        self.size = float(np.linalg.norm(product(probe)) / np.linalg.norm(probe))

    def solve(
        self,
        k: int,
        tol: float,
        known: Pairs | None = None,
        start: np.ndarray | None = None,
    ) -> Pairs:
        """Return the k leading pairs in the complement of the known ones."""
        known = known or (np.empty(0), np.empty((self.n, 0)))
        if self.matrix is not None:
            try:
                return self._direct(k, tol, known, start, _PATIENCE)
            except ArpackNoConvergence:
                self.factorable, self.matrix = _if_factorable(self.matrix()), None
        if self.factorable is None:
            return self._direct(k, tol, known, start, None)
        found = known[0][:0], known[1][:, :0]
        while len(found[0]) < k:
            rest = self._inverted(k - len(found[0]), _join(known, found, self.n))
            found = _join(found, rest, k)
        return found

    def _lanczos(
        self,
        product: Product,
        k: int,
        tol: float,
        start: np.ndarray | None,
        restarts: int | None,
    ) -> Pairs:
        values, vectors = eigsh(
            LinearOperator(
                (self.n, self.n), lambda x: product(x.reshape(-1, 1)), dtype=float
            ),
            k,
            which="LA",
            tol=tol,
            ncv=min(self.n, max(2 * k + 1, 20 if self.n < 50_000 else k + 12)),
            v0=self.rng.standard_normal(self.n) if start is None else start,
            maxiter=restarts,
            rng=self.rng,
        )
        return values[::-1], vectors[:, ::-1]

    def _direct(
        self,
        k: int,
        tol: float,
        known: Pairs,
        start: np.ndarray | None,
        restarts: int | None,
    ) -> Pairs:
        values, vectors = known
        if (size := self.size) == 0:
            return np.zeros(k), np.eye(self.n, k)
        # ARPACK's tolerance is relative to each eigenvalue, and it fails on a null
        # space, so lift the spectrum off zero. Below 1e-11 the tolerance is absolute,
        # so work in units of the size. The known pairs sink out of the way.
        lift = 1 / 8
        sink = (values - values.min(initial=0)) / size + 2

        def lifted(x: np.ndarray) -> np.ndarray:
            y = self.product(x) * (1 / size)
            y += lift * x
            return y - vectors @ (sink[:, None] * (vectors.T @ x)) if sink.size else y

        found = self._lanczos(lifted, k, tol, start, restarts)
        return (found[0] - lift) * size, found[1]

    def _inverted(self, k: int, known: Pairs) -> Pairs:
        """Return up to k next pairs, moving a shift down onto them from above."""
        matrix, vectors = self.factorable, known[1]
        assert matrix is not None
        rough = self._direct(1, 1e-3, known, None, None)[1]
        size = abs(matrix).sum(axis=1).max()
        while True:
            image = matrix @ rough
            value = (rough.T @ image).item()
            shift = value + 2 * np.linalg.norm(image - value * rough) + 1e-11 * size
            factor = splu(
                (shift * sp.eye_array(self.n) - matrix).tocsc(),
                permc_spec="MMD_AT_PLUS_A",
                diag_pivot_thresh=0.01,
                options={"SymmetricMode": True},
            )

            def inverse(x: np.ndarray, solve: Product = factor.solve) -> np.ndarray:
                y = size * solve(x - vectors @ (vectors.T @ x))
                return y - vectors @ (vectors.T @ y)

            try:
                found = self._lanczos(inverse, k, 1e-9, None, 5)[1]
            except ArpackNoConvergence as partial:
                found = partial.eigenvectors
            if found.size:
                return np.einsum("ij,ij->j", found, matrix @ found), found
            rough = self._lanczos(inverse, 1, 1e-3, rough[:, 0], None)[1]


def _if_factorable(matrix: sp.sparray | None) -> sp.csc_array | None:
    """Keep a matrix whose factors stay sparse: small, tree-like or mesh-like."""
    if matrix is None:
        return None
    matrix = sp.csc_array(matrix)
    n = matrix.shape[0]
    place = np.argsort(reverse_cuthill_mckee(matrix, symmetric_mode=True))
    rows, columns = matrix.nonzero()
    bandwidth = int(np.abs(place[rows] - place[columns]).max())
    cycles = np.count_nonzero(rows < columns) - n
    return matrix if min(n, cycles) < 3000 or bandwidth**2 < 50 * n else None


def piecewise_leading_vector(
    product: Product,
    piece: np.ndarray,
    start: np.ndarray,
    steps: int,
    blend: bool = False,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Estimate the leading eigenvector of every block of a block-diagonal operator.

    The pieces run their own Lanczos recurrences side by side, so one product serves
    them all. The answer is a rough one, fit to start an iteration. For each piece,
    also return how far its eigenvalue is past the edge of the bulk, in standard
    deviations of the spectrum, and that deviation. With `blend`, the vector mixes all
    the eigenvectors that are past the edge.
    """
    k = int(piece.max()) + 1

    def dot(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.atleast_1d(x @ y) if k == 1 else np.bincount(piece, x * y, k)

    def spread(each: np.ndarray) -> np.ndarray:
        return each.astype(start.dtype) if k == 1 else each.astype(start.dtype)[piece]

    basis: list[np.ndarray] = []
    banded = np.zeros((k, steps + 1, steps + 1))
    vector, length = start, np.sqrt(dot(start, start))
    for step in range(steps):
        basis.append(vector / spread(np.where(length > 0, length, np.inf)))
        vector = product(basis[-1])
        reach = np.sqrt(dot(vector, vector))
        if step:
            vector -= spread(length) * basis[-2]
        banded[:, step, step] = dot(vector, basis[-1])
        vector -= spread(banded[:, step, step]) * basis[-1]
        length = np.sqrt(dot(vector, vector))
        length[length < 1e-4 * reach] = 0  # this piece's Krylov space is complete
        banded[:, step + 1, step] = length
        if step >= 3 or step == steps - 1:
            values, ritz = np.linalg.eigh(banded[:, : step + 1, : step + 1])
            gap = values[:, -1] - values[:, -min(2, step + 1)]
            if (length * np.abs(ritz[:, -1, -1]) <= 0.15 * gap).all():
                break
    # The recurrence's coefficients tend to the bulk's centre and quarter width, unless
    # the steps all went to outlying eigenvalues. The first is the standard deviation.
    center, quarter = (
        np.median(banded.diagonal(i, 1, 2)[:, : step + 1], axis=1) for i in (0, -1)
    )
    deviation = banded[:, 1, 0]
    edge = np.minimum(center + 2 * quarter, _BULK * deviation)
    excess = (values[:, -1] - edge) / np.where(deviation > 0, deviation, np.inf)
    mixture = ritz[:, :, -1]
    if blend:
        chosen = (values > edge[:, None]) | (values == values[:, -1:])
        mixture = np.einsum("pij,pj->pi", ritz, chosen * ritz[:, 0] * values)
        mixture /= np.abs(mixture).max(axis=1, keepdims=True) + np.finfo(float).tiny
    found = sum(spread(mixture[:, i]) * b for i, b in enumerate(basis))
    return np.asarray(found), excess, deviation


def rough_eigenpairs(
    product: Product, n: int, k: int, steps: int, rng: np.random.Generator
) -> Pairs:
    """Estimate the k eigenpairs of largest size, by subspace iteration.

    It takes a fixed number of products in single precision, whatever the gaps. Where
    the operator's rank is below k, the last vectors are zero.
    """
    image = rng.standard_normal((n, k), np.float32)
    for _ in range(steps):
        values, axes = np.linalg.eigh((image.T @ image).astype(float))
        kept = values > _LOST * values[-1]
        basis = image @ (axes * kept / np.sqrt(np.where(kept, values, 1))).astype(
            np.float32
        )
        image = product(basis)
    values, axes = np.linalg.eigh((basis.T @ image).astype(float))
    order = np.argsort(-np.abs(values), kind="stable")
    return values[order], basis @ axes[:, order].astype(np.float32)
