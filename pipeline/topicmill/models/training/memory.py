"""Whether a model fits in memory."""

import psutil

from topicmill.errors import TopicmillError
from topicmill_kernels.vector.arrays import padded

DTM_TABLES = 6  # the start, the counts, and two tasks' tables for a slice, with their statistics
MAX_CHAINS_PER_TERM = 24  # on average, which bounds a DTM's size before any topic is known
_CHAIN_BYTES = 20  # in each slice: the mean, the probability, the count and two tasks' statistics
_SMALL = 1e9  # not worth importing distributed to look for a limit


def table_bytes(n_rows: int, n_topics: int) -> int:
    return 4 * n_rows * padded(n_topics)


def chain_bytes(n_terms: int, n_topics: int, n_slices: int) -> int:
    """The most that a DTM's chains, and its terms' counts by slice, can take in training."""
    return _CHAIN_BYTES * n_slices * n_terms * (min(n_topics, MAX_CHAINS_PER_TERM) + 1)


def _available(wanted: float) -> int:
    """Free memory, or a container's or batch job's limit if that is lower."""
    free = psutil.virtual_memory().available
    if wanted < _SMALL:
        return free
    from distributed.system import memory_limit

    return min(free, memory_limit())


def require_memory(n_terms: int, n_topics: int, tables: float, n_slices: int = 0) -> None:
    """Refuse a model that needs `tables` arrays of terms by topics, if it may not fit."""
    needed = tables * table_bytes(n_terms, n_topics) + chain_bytes(n_terms, n_topics, n_slices)
    if needed > (available := _available(needed)):
        slices, fewer = (f" in {n_slices:,} slices", ", slices") if n_slices > 1 else ("", "")
        raise TopicmillError(
            f"{n_topics:,} topics over {n_terms:,} terms{slices} need about "
            f"{needed / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB of memory is free.\n"
            f"Use fewer topics{fewer} or terms."
        )


def max_tables(n_rows: int, width: int) -> int:
    """How many tasks can each have a table of statistics in half of the free memory."""
    size = table_bytes(n_rows, width)
    return max(1, _available(8 * size) // 2 // size)
