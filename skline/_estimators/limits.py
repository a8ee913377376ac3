"""Refuse a request that cannot be met, before allocating for it."""

from typing import Any

from skline._checks import check_count, check_memory, warn
from skline._core.blockmodel.fit import Blocks
from skline._core.blockmodel.search import MOST_AUTO, MOST_BLOCKS
from skline._core.terms.features import Features
from skline._edges.rows import Rows


def check_n_blocks(n_blocks: Any) -> None:
    """Require the name of a rule, or a number of blocks within the limit."""
    check_count(n_blocks, "n_blocks", also=("auto", "finest"))
    if not isinstance(n_blocks, str) and n_blocks > MOST_BLOCKS:
        raise ValueError(
            f"n_blocks={n_blocks} is past the limit of {MOST_BLOCKS}. Ask for fewer."
        )


def blocks_wanted(n_blocks: Any, rows: Rows) -> int | None:
    """Return the number of blocks, or None if it is to be chosen."""
    if isinstance(n_blocks, str):
        return None
    if n_blocks > len(rows.vertices):
        raise ValueError(
            f"n_blocks={n_blocks} is more than the {len(rows.vertices)} vertices of X "
            f"(n_samples={rows.census.n_rows}). Ask for fewer."
        )
    return int(n_blocks)


def check_block_model(
    rows: Rows, features: Features, k: int | None, directed: bool
) -> None:
    """Require the memory for the layers, and for twice the blocks that may be found."""
    width, blocks = features.n_layers, 2 * (k or min(MOST_AUTO, len(rows.vertices)))
    tallies = 3 * (1 + directed) * width if rows.parts.in_memory else 0
    check_memory(
        4 * len(rows.vertices) * blocks * (4 + tallies)
        + 8 * rows.census.n_rows * (3 + width) * rows.parts.in_memory
        + 400 * blocks**2 * width,
        f"{k or f'Up to {blocks // 2}'} blocks with {len(features.all)} covariates",
        "Set n_blocks lower, or use fewer covariates or a Dask DataFrame.",
    )


def warn_of_doubts(n_blocks: Any, blocks: Blocks) -> None:
    """Warn if the blocks are no better than none, or were stopped by their cap."""
    k = len(blocks.members)
    if not blocks.levels.real.any() and (
        k > blocks.fewest or isinstance(n_blocks, str)
    ):
        outcome = f"The {k} blocks that were fitted may be noise."
        if k == blocks.fewest:
            outcome = f"All the vertices {'of a side ' * (k > 1)}are in one block."
        warn(
            "Found no block structure in X: no blocks beat the degrees alone both in "
            f"the fit and on held-out edges. {outcome}"
        )
    elif isinstance(n_blocks, str) and k == MOST_AUTO:
        warn(
            f"n_blocks={n_blocks!r} stopped at its limit of {MOST_AUTO} blocks. X has "
            "more than that, or many small cliques, as a projection of groups has. "
            "Another seed may give other blocks. Set n_blocks."
        )


def check_embedding(d: int, most: int, reason: str, n: int) -> None:
    """Require that d components exist, and the memory for them at n vertices."""
    if d > most:
        raise ValueError(
            f"n_components={d} is too many: at most {most} exist here, {reason}. "
            "Ask for fewer."
        )
    check_memory(48 * n * d, f"n_components={d}", "Ask for fewer.")
