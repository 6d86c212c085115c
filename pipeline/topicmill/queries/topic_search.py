"""The documents nearest to a query, by a scan of their stored shares."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicmill.queries.measures import Measure
from topicmill.runtime.workers import Threads
from topicmill.store.shares import StoredShares
from topicmill_kernels.models.search import ROOT_SCALE, cosine_bounds, share_sums
from topicmill_kernels.vector.arrays import Doubles, Floats, Offsets

MAX_BYTES_HELD = 1 << 30  # the blocks beyond this are read again for each query
_SPARE_CANDIDATES = 20  # covers rounding in the scan
_SPARE_FOR_JENSEN_SHANNON = 2000  # whose scan is Hellinger's
_MAX_RERANKED = 20_000
# A later search by angle first reads only the topics that hold this much of its query.
_LEADING_SHARE = {"cosine": 0.998, "hellinger": 0.9}
_ROUNDING = 5e-4

Roots = NDArray[np.uint16]


class TopicSearch:
    """Holds the square roots of the shares in two bytes each, topics by documents."""

    def __init__(self, shares: StoredShares, threads: Threads) -> None:
        self._shares, self._blocks = shares, shares.blocks
        most_rows = MAX_BYTES_HELD // (2 * shares.array.shape[1])
        self._held = threads.map(self._read, [b for b in self._blocks if b.stop <= most_rows])
        self._lengths: dict[bytes, Floats] = {}  # documents' sum(p) and sum(pp), by the kept topics

    def nearest(
        self,
        query: NDArray[Any],
        measure: Measure,
        cosines: Floats | None,
        n: int,
        threads: Threads,
    ) -> tuple[Offsets, Doubles]:
        """The `n` nearest rows and their distances. Documents without shares are left out."""
        rows = None if cosines is None else _within_reach(cosines, measure.topic_weight, n)
        if measure.metric in _LEADING_SHARE and measure.kept.tobytes() in self._lengths:
            rows = self._within_bounds(query, measure, n, threads)
        if rows is None:
            is_proxy = measure.metric == "jensen-shannon"
            wanted = 5 * n + _SPARE_FOR_JENSEN_SHANNON if is_proxy else n + _SPARE_CANDIDATES
            rows = np.sort(smallest(self._scan(query, measure, cosines, threads), wanted))
        if not len(rows):
            return rows, np.empty(0)
        own = None if cosines is None else cosines[rows]
        exact = measure.between(query[None], self._shares_at(rows), own)[0]
        best = smallest(exact, n)
        return rows[best], exact[best]

    def _within_bounds(
        self, query: NDArray[Any], measure: Measure, n: int, threads: Threads
    ) -> Offsets | None:
        """The rows that could be among the first `n`, if the query's leading topics leave few."""
        squared, target = not measure.takes_roots, np.where(measure.kept, query, 0)
        weights = (target**2 if squared else target) / max(
            (target**2 if squared else target).sum(), 1e-30
        )
        order = np.argsort(-weights, kind="stable")
        leading = order[
            : 1 + np.cumsum(weights[order]).searchsorted(_LEADING_SHARE[measure.metric])
        ]
        rest = float(np.delete(weights, leading).sum()) ** 0.5
        unit = np.sqrt(weights).astype(np.float32)
        lengths = self._lengths[measure.kept.tobytes()][int(squared)]
        least = np.empty(len(lengths), np.float32)  # of 1 - the cosine

        def scan(number: int) -> None:
            block = self._blocks[number]
            sums = np.zeros((2, block.stop - block.start), np.float32)
            cosine_bounds(self._roots(number), topics, unit, rest, squared, lengths[block], sums)
            np.subtract(1, sums[0], out=least[block])

        topics = np.sort(leading[measure.kept[leading]]).astype(np.int32)
        self._for_each_block(scan, threads)
        likely = np.sort(smallest(least, 10 * n))
        if len(likely) < n:
            return None
        reached = np.sort(measure.between(query[None], self._shares_at(likely))[0])[n - 1]
        rows = np.flatnonzero(least <= (reached if squared else reached**2) + _ROUNDING)
        return rows if len(rows) <= _MAX_RERANKED else None

    def _for_each_block(self, scan: Callable[[int], None], threads: Threads) -> None:
        runs = np.array_split(np.arange(len(self._blocks)), min(threads.count, len(self._blocks)))
        threads.map(lambda numbers: list(map(scan, numbers)), runs)

    def _scan(
        self, query: NDArray[Any], measure: Measure, cosines: Floats | None, threads: Threads
    ) -> Floats:
        """Every document's distance, roughly."""
        target = np.zeros(len(query), np.float32)
        target[measure.kept] = measure.restricted(query[None])[0]
        none, topics = np.zeros_like(target), np.flatnonzero(measure.kept).astype(np.int32)
        weights = (np.sqrt(target), none) if measure.takes_roots else (none, target)
        rough = np.empty(len(self._shares), np.float32)

        lengths = np.empty((2, len(rough)), np.float32)

        def scan(number: int) -> None:
            block = self._blocks[number]
            sums = np.zeros((3, block.stop - block.start), np.float32)
            share_sums(self._roots(number), topics, weights[0], weights[1], sums)
            lengths[:, block], mass = sums[1:], np.maximum(sums[1], 1e-15)
            cross = sums[0] / (np.sqrt(mass) if measure.takes_roots else mass)
            own = None if cosines is None else cosines[block]
            found = measure.from_sums(cross, sums[2] / mass**2, target @ target, own)
            rough[block] = np.where(sums[1] > 0, found, np.inf)

        self._for_each_block(scan, threads)
        self._lengths = {measure.kept.tobytes(): lengths}
        return rough

    def _shares_at(self, rows: Offsets) -> Doubles:
        numbers, places = np.divmod(rows, self._blocks[0].stop)
        roots = [self._roots(number)[:, places[numbers == number]] for number in np.unique(numbers)]
        return (np.concatenate(roots, axis=1).T / ROOT_SCALE) ** 2

    def _roots(self, number: int) -> Roots:
        return self._held[number] if number < len(self._held) else self._read(self._blocks[number])

    def _read(self, block: slice) -> Roots:
        roots = np.sqrt(self._shares[block])
        roots *= ROOT_SCALE
        roots += 0.5
        return np.ascontiguousarray(roots.astype(np.uint16).T)


def _within_reach(cosines: Floats, weight: float, n: int) -> Offsets | None:
    """The rows that topics could still lift into a blend's first `n`, if words leave only a few."""
    least = cosines[smallest(-cosines, n)[-1]] - weight / (1 - weight)
    near = cosines >= least
    return np.flatnonzero(near) if least > 0 and near.sum() <= _MAX_RERANKED else None


def smallest(values: NDArray[np.floating], n: int) -> Offsets:
    """The places of the `n` least finite values, in order, with ties going to the first."""
    sample = values[:: max(1, len(values) // (5000 * n))]  # bounds the n-th from above
    bound = np.partition(sample, n - 1)[n - 1] if len(sample) > n else np.inf
    places = np.flatnonzero(values <= min(bound, np.finfo(np.float32).max))
    return places[np.argsort(values[places], kind="stable")[:n]]
