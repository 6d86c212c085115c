"""Whether a model fits in memory."""

import psutil

from topicmill.errors import TopicmillError
from topicmill.models.contract import Mixture
from topicmill_kernels.vector.arrays import padded

DTM_TABLES = 4  # means, probabilities, counts, and shards' statistics
_SMALL = 1e9  # not worth importing distributed to look for a limit


def table_bytes(n_rows: int, n_topics: int) -> int:
    return 4 * n_rows * padded(n_topics)


def _available(wanted: float) -> int:
    """Free memory, or a container's or batch job's limit if that is lower."""
    free = psutil.virtual_memory().available
    if wanted < _SMALL:
        return free
    from distributed.system import memory_limit

    return min(free, memory_limit())


def require_memory(n_terms: int, n_topics: int, tables: float, n_slices: int = 1) -> None:
    """Refuse a model that needs `tables` arrays of slices by terms by topics, if they don't fit."""
    needed = tables * table_bytes(n_slices * n_terms, n_topics)
    if needed > (available := _available(needed)) or n_slices * n_terms >= 2**31:
        slices, fewer = (f" in {n_slices:,} slices", ", slices") if n_slices > 1 else ("", "")
        raise TopicmillError(
            f"{n_topics:,} topics over {n_terms:,} terms{slices} need about "
            f"{needed / 1e9:,.1f} GB, and {available / 1e9:,.1f} GB of memory is free.\n"
            f"Use fewer topics{fewer} or terms."
        )


def max_shards(model: Mixture, nnz: int) -> int:
    """How many shards of a block can have their statistics in half of the free memory."""
    every_entry = table_bytes(nnz, model.n_topics)
    room = _available(min(every_entry, 16 * table_bytes(model.n_rows, model.n_topics))) // 2
    if every_entry <= room:
        return nnz
    return max(1, room // table_bytes(model.n_rows, model.n_topics))
