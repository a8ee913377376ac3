"""The planted problems: formulas against brute force, and recovery of solutions."""

import gzip
import itertools
import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skline import DiagonalDeletionSVD, SklineWarning
from skline.datasets import make_goldreich, make_planted_hypergraph, make_planted_sat
from skline.planted import (
    detection_density,
    distribution_complexity,
    fourier_coefficients,
    invert_goldreich,
    partition_hypergraph,
    read_dimacs,
    reduce_to_bipartite,
    solve_sat,
)
from skline.planted._problem import Clauses, Problem
from skline.planted._propagation import contract
from skline.planted._spectral import _strengths, _votes, shared_tuples
from skline.theory import bipartite_thresholds

pytestmark = pytest.mark.filterwarnings("error::skline.SklineWarning")

FOUR, THREE = (0, 0.4, 0.3, 0.2, 0.1), (0, 0.6, 0.3, 0.1)


def parity(k, delta):
    """Return the shares of the parity model, which for δ = 1 is uniform."""
    return [
        math.comb(k, t) / 2**k * (2 - delta if t % 2 else delta) for t in range(k + 1)
    ]


def xor_and(a, b, c, d, e):
    return a ^ b ^ c ^ (d & e)


def random_table(k):
    return np.random.default_rng(k).dirichlet(np.ones(2**k)).reshape((2,) * k)


def patterns(k):
    return itertools.product((0, 1), repeat=k)


def same_up_to_sign(found, truth):
    return np.mean(found == truth) in (0, 1)


@pytest.mark.parametrize("k", [1, 2, 4])
def test_fourier_coefficients_match_their_definition(k):
    table = random_table(k)
    for subset in patterns(k):
        terms = [
            table[x] * np.prod((2 * np.array(x) - 1) ** subset) for x in patterns(k)
        ]
        assert_allclose(fourier_coefficients(table)[subset], np.mean(terms))


@pytest.mark.parametrize(
    ("planting", "r"),
    [((0, 3 / 7, 3 / 7, 1 / 7), 1), (THREE, 2), (FOUR, 3), (parity(5, 0.5), 5)],
)
def test_distribution_complexity(planting, r):
    assert distribution_complexity(planting) == r


def test_density_is_the_threshold_of_the_reduced_model():
    n, delta = 300, 1 + 16 * fourier_coefficients(FOUR)[1, 1, 1, 0]
    edges = bipartite_thresholds(n, n**2, delta).detection * n**3
    assert_allclose(detection_density(FOUR, n) * n**4, edges)
    assert detection_density(FOUR, n, problem="sat") == detection_density(FOUR, 2 * n)


def test_generators_follow_an_ordered_planting():
    table = random_table(3)
    clauses, assignment = make_planted_sat(9, 50_000, planting=table, random_state=0)
    edges, sides = make_planted_hypergraph(9, 50_000, planting=table, random_state=0)
    variables = abs(clauses) - 1
    for rows, true in (
        (variables, assignment[variables] == (clauses > 0)),
        (edges, sides[edges]),
    ):
        assert np.diff(np.sort(rows), axis=1).all()
        assert_allclose(
            np.bincount(true @ [4, 2, 1]) / 50_000, table.ravel(), atol=0.01
        )
    assert len(np.unique(variables, axis=0)) == 9 * 8 * 7


def test_goldreich_outputs_are_the_predicate_of_the_secret():
    inputs, outputs, secret = make_goldreich(20, 300, predicate=xor_and, random_state=0)
    assert_array_equal(outputs, xor_and(*secret[inputs].T))


@pytest.mark.parametrize("width", [2, 3, 16])
def test_tuple_keys_never_collide_or_overflow(width):
    rng = np.random.default_rng(0)
    rows = rng.integers(-(2**63), 2**63 - 1, size=(300, width))
    rows = np.vstack(
        [rows, rng.permuted(rows, axis=1), rows + np.eye(width, dtype=int)[0]]
    )
    edges = reduce_to_bipartite(rows, split="every")
    assert_array_equal(edges[:, 0], np.sort(rows).ravel())
    others = [tuple(np.delete(row, i)) for row in np.sort(rows) for i in range(width)]
    assert_array_equal(edges[:, 1], pd.factorize(pd.Series(others))[0])


def test_one_split_of_a_subset_is_a_bipartite_block_model():
    table = np.multiply.outer([0.5, 0.5], [[[0, 1], [1, 0]], [[1, 0], [0, 1]]]) / 4
    rows, sides = make_planted_hypergraph(100, 4000, planting=table, random_state=0)
    edges = reduce_to_bipartite(rows, subset=[1, 2, 3], random_state=0)
    assert (edges[:, :1] == rows[:, 1:]).any(axis=1).all()
    labels = DiagonalDeletionSVD(random_state=0).fit(edges).vertex_labels_
    assert same_up_to_sign(labels, sides)


@pytest.mark.parametrize("level", [3, 4])
def test_spectral_matrix_pairs_only_different_clauses(level):
    n, rng = 8, np.random.default_rng(0)
    clauses = make_planted_sat(n, 40, planting=random_table(5), random_state=0)[0]
    group = Clauses(abs(clauses.T) - 1, np.sign(clauses.T), random_table(5))
    problem, strengths = Problem(n, [group]), [_strengths(group, level, rng)]
    product = shared_tuples(problem, strengths, *_votes(problem, strengths))[0]
    columns = {}
    for (number, clause), subset in itertools.product(
        enumerate(clauses), np.argwhere(strengths[0])
    ):
        literals = clause[subset == 1]
        vote = strengths[0][tuple(subset)] * np.sign(literals).prod()
        for variable in (members := frozenset(abs(literals) - 1)):
            columns.setdefault(members - {variable}, []).append(
                (number, variable, vote)
            )
    expected = np.zeros((n, n))
    for column in columns.values():
        for (a, i, x), (b, j, y) in itertools.product(column, repeat=2):
            expected[i, j] += x * y * (a != b and i != j)
    assert_allclose(product(np.eye(n)), expected, atol=1e-12)


@pytest.mark.parametrize("k", [1, 2, 5])
def test_propagation_sums_over_every_pattern(k):
    table, true = random_table(k), np.random.default_rng(0).random((k, 7))
    chances = np.stack([1 - true, true], axis=1)
    joint = {x: table[x] * chances[range(k), x].prod(axis=0) for x in patterns(k)}
    given, mean, counts = contract(table, chances)
    assert_allclose(mean, sum(joint.values()))
    assert_allclose(counts.ravel(), [np.sum(p / mean) for p in joint.values()])
    for i, value in itertools.product(range(k), (0, 1)):
        total = sum(p for x, p in joint.items() if x[i] == value)
        assert_allclose(given[i, value], total / chances[i, value])


@pytest.mark.parametrize(
    ("planting", "n", "m", "given"),
    [
        (FOUR, 500, 25_000, True),
        (FOUR, 500, 50_000, False),
        (THREE, 20_000, 400_000, True),
        *[
            (planting, 200, 6000, given)
            for planting in [(0.1, 0.9), (0, 3 / 7, 3 / 7, 1 / 7), THREE, parity(3, 0)]
            for given in (True, False)
        ],
        (random_table(3), 200, 8000, True),
        (parity(5, 0), 40, 12_000, True),
    ],
)
def test_sat_is_recovered_exactly(planting, n, m, given):
    clauses, truth = make_planted_sat(n, m, planting=planting, random_state=1)
    found = solve_sat(clauses, planting=planting if given else None, random_state=0)
    assert found.dtype == bool
    assert_array_equal(found, truth)


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize(
    ("k", "delta", "n"), [(2, 0.2, 300), (2, 1.8, 300), (3, 0, 300), (3, 1.6, 200)]
)
def test_parity_hypergraph_is_recovered_exactly(k, delta, n, given):
    planting = parity(k, delta)
    edges, truth = make_planted_hypergraph(n, 6000, planting=planting, random_state=1)
    found = partition_hypergraph(
        np.sort(edges), planting=planting if given else None, random_state=0
    )
    assert same_up_to_sign(found, truth)
    assert found[0] == truth[0] or k == 2 or not given


@pytest.mark.parametrize("seed", range(3))
def test_a_small_dense_hypergraph_is_not_split_at_random(seed):
    edges, truth = make_planted_hypergraph(
        30, 6000, planting=parity(5, 0), random_state=seed
    )
    assert same_up_to_sign(partition_hypergraph(edges, random_state=0), truth)


@pytest.mark.parametrize(
    ("predicate", "n", "m"),
    [
        (xor_and, 500, 20_000),
        (lambda a, b, c: a + b + c > 1, 200, 3000),
        (lambda a, b, c, d: a ^ b ^ (c & d), 200, 3000),
        ([[0, 0], [1, 0]], 200, 3000),
    ],
)
def test_goldreich_is_inverted_exactly(predicate, n, m):
    *data, secret = make_goldreich(n, m, predicate=predicate, random_state=1)
    found = invert_goldreich(*data, predicate=predicate, random_state=0)
    assert_array_equal(found, secret)


def test_copies_and_reordered_literals_change_nothing():
    clauses, truth = make_planted_sat(150, 8000, planting=FOUR, random_state=0)
    repeated = np.vstack([clauses, clauses[:, ::-1], clauses[:1].repeat(500, axis=0)])
    assert_array_equal(solve_sat(repeated, random_state=0), truth)


def test_variables_in_no_clause_are_false():
    clauses, truth = make_planted_sat(50, 2000, planting=THREE, random_state=0)
    clauses = np.vstack([2 * clauses, [2, -2, 4]])
    found = solve_sat(pd.DataFrame(clauses, dtype=float), n_variables=104)
    assert_array_equal(found[1:100:2], truth)
    assert len(found) == 104 and found.sum() == truth.sum()


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("planting", [None, THREE])
@pytest.mark.parametrize(("n", "m"), [(300, 1000), (25, 300)])
def test_random_rows_give_a_warning(n, m, planting, copies):
    clauses = make_planted_sat(n, m, planting=parity(3, 1), random_state=0)[0]
    clauses = np.tile(clauses, (copies, 1))
    for solve, rows in ((solve_sat, clauses), (partition_hypergraph, abs(clauses) - 1)):
        with pytest.warns(SklineWarning, match="No planted solution"):
            assert solve(rows, planting=planting, random_state=0).shape == (n,)


def test_a_dense_random_hypergraph_gives_a_warning():
    rows = make_planted_sat(20, 3000, planting=parity(4, 1), random_state=0)[0]
    with pytest.warns(SklineWarning, match="No planted solution"):
        partition_hypergraph(abs(rows) - 1, random_state=0)


def test_random_outputs_give_a_warning():
    inputs, outputs, _ = make_goldreich(100, 2000, predicate=xor_and, random_state=0)
    for wrong in (outputs[::-1], np.ones_like(outputs)):
        with pytest.warns(SklineWarning, match="No planted solution"):
            invert_goldreich(inputs, wrong, predicate=xor_and, random_state=0)


@pytest.mark.parametrize("clauses", [[[1, 2, 3]], [[1, -1, 3]], [[3]]])
def test_one_clause_gives_a_warning(clauses):
    with pytest.warns(SklineWarning, match="No planted solution"):
        assert solve_sat(clauses).shape == (3,)


def peak_bytes(n, m, planting):
    clauses = make_planted_sat(n, m, planting=planting, random_state=0)[0]
    tracemalloc.start()
    try:
        solve_sat(clauses, planting=planting, random_state=0)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_memory_is_linear_in_the_clauses():
    assert peak_bytes(200, 80_000, FOUR) < 9 * peak_bytes(200, 10_000, FOUR)


def test_memory_does_not_follow_the_subsets_of_a_wide_clause():
    planting = np.eye(13)[6]
    assert peak_bytes(30, 2000, planting) < 2000 * 40_000
    group = Clauses(np.empty((16, 0)), np.empty((16, 0)), None)
    assert np.count_nonzero(_strengths(group, 8, np.random.default_rng(0))) < 100


@pytest.mark.parametrize(
    ("clauses", "options", "message"),
    [
        ([[1, 2, 3], [1, 2]], {}, "different lengths"),
        ([], {}, "m × k"),
        ([1, 2, 3], {}, "m × k"),
        ([[1, 2, 3], [1, 2, 0]], {}, "DIMACS.* row 1"),
        ([[1, 2.5, 3]], {}, "2.5 in row 0"),
        ([[1, np.nan, 3]], {}, "nan in row 0"),
        ([["1", "2"]], {}, "integers"),
        ([[True, False]], {}, "integers"),
        ([[1, -(2**63)]], {}, "signed literals"),
        ([range(1, 18)], {}, "1 to 16"),
        ([[1, 2, 9]], {"n_variables": 5}, "n_variables"),
        ([[1, 2, 3]], {"planting": FOUR}, "4 shares"),
        ([[1, 2, 3]], {"planting": (0, 6, 3, 1)}, "sum to 1"),
        ([[1, 2, 3]], {"planting": (-0.1, 0.7, 0.3, 0.1)}, "not negative"),
        ([[1, 2, 3]], {"planting": (np.nan, 0.6, 0.3, 0.1)}, "finite"),
        ([[1, 2, 3]], {"planting": "parity"}, "shares"),
        ([[1, 2, 3]], {"planting": parity(3, 1)}, "uniform"),
    ],
)
def test_malformed_clauses_and_plantings_are_named(clauses, options, message):
    with pytest.raises(ValueError, match=message):
        solve_sat(clauses, **options)


@pytest.mark.parametrize(
    ("inputs", "outputs", "predicate", "message"),
    [
        ([[0, -1]], [1], [[0, 0], [0, 1]], "numbers from 0"),
        ([[0, 1]], [1, 0], [[0, 0], [0, 1]], "one for each row"),
        ([[0, 1]], [-1], [[0, 0], [0, 1]], "booleans"),
        ([[0, 1]], [1], xor_and, "2 arguments"),
        ([[0, 1]], [1], lambda a, b: a + b, "booleans"),
        ([[0, 1]], [1], lambda a, b: 1, "both values"),
    ],
)
def test_malformed_goldreich_input_is_named(inputs, outputs, predicate, message):
    with pytest.raises(ValueError, match=message):
        invert_goldreich(inputs, outputs, predicate=predicate)


@pytest.mark.parametrize("subset", [[0], [0, 0], [0, 3], [0.0, 1.0]])
def test_bad_subset_is_named(subset):
    with pytest.raises(ValueError, match="subset"):
        reduce_to_bipartite([[1, 2, 3]], subset=subset)


@pytest.mark.parametrize(
    "text",
    [
        "c SATLIB\nc\n\np cnf 4  2 \n 1 -2 3 0 \n-1 2 4 0\n%\n0\n\n",
        "\ufeffp cnf 4 2\r\n1\t-2 3 0 -1\r\nc between\r\n2 4",
    ],
)
def test_dimacs_dialects(tmp_path, text):
    (tmp_path / "f.cnf").write_bytes(text.encode())
    (tmp_path / "f.cnf.gz").write_bytes(gzip.compress(text.encode()))
    for name in ("f.cnf", "f.cnf.gz"):
        assert read_dimacs(tmp_path / name).tolist() == [[1, -2, 3], [-1, 2, 4]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no clause"),
        (b"1 2 3 0\n", "line 1 .* header"),
        (b"p cnf 3 2\n1 2 3 0\n", "promises 2"),
        (b"p cnf 3 2\n1 2 3 0\n1 2 0\n", "same.* line 3"),
        (b"p cnf 3 1\nc\n1 2 -4 0\n", "line 3 .* -4"),
        (b"p cnf 3 1\n1 x 3 0\n", "line 2 .* integers"),
        (gzip.compress(b"p cnf 1 1\n1 0\n", mtime=0), "UTF-8"),
    ],
)
def test_bad_dimacs_is_named(tmp_path, content, message):
    (tmp_path / "f.cnf").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_dimacs(tmp_path / "f.cnf")


def test_dimacs_comments_may_be_in_any_encoding(tmp_path):
    (tmp_path / "f.cnf").write_bytes("c Stützle\np cnf 2 1\n1 -2 0\n".encode("latin-1"))
    assert read_dimacs(tmp_path / "f.cnf").tolist() == [[1, -2]]


def test_truncated_archive_is_named(tmp_path):
    (tmp_path / "f.cnf.gz").write_bytes(gzip.compress(b"p cnf 2 1\n1 -2 0\n")[:-9])
    with pytest.raises(ValueError, match=r"f\.cnf\.gz"):
        read_dimacs(tmp_path / "f.cnf.gz")
