"""Whether a model fits in memory."""

import psutil

from topicmill.errors import TopicmillError
from topicmill.models.contract import Model
from topicmill_kernels.lanes import padded

_SMALL = 1e9  # not worth importing distributed to look for a limit


def _table_bytes(n_rows: int, n_topics: int) -> int:
    return 4 * n_rows * padded(n_topics)


def _available(wanted: float) -> int:
    """Free memory, or a container's or batch job's limit if that is lower."""
    free = psutil.virtual_memory().available
    if wanted < _SMALL:
        return free
    from distributed.system import memory_limit

    return min(free, memory_limit())


def require_memory(n_rows: int, n_topics: int, tables: float) -> None:
    """Refuse a model that needs `tables` arrays of rows by topics, if they do not fit."""
    needed = tables * _table_bytes(n_rows, n_topics)
    if needed > (available := _available(needed)):
        raise TopicmillError(
            f"{n_topics:,} topics over {n_rows:,} terms need about {needed / 1e9:,.1f} GB, and "
            f"{available / 1e9:,.1f} GB of memory is free.\nUse fewer topics or fewer terms."
        )


def most_shards(model: Model) -> int:
    """How many shards' tallies fit at once, if each used every row."""
    size = _table_bytes(model.n_rows, model.n_topics)
    return max(1, _available(size * 16) // (2 * size))
