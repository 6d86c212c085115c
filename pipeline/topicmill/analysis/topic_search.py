"""The documents nearest to a query, by a scan of their stored shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicmill.analysis.measures import Measure
from topicmill.runtime.workers import Threads
from topicmill.store.shares import StoredShares
from topicmill_kernels.lanes import Doubles, Floats, Offsets
from topicmill_kernels.search import ROOT_SCALE, share_sums

MOST_BYTES_HELD = 1 << 30  # the blocks beyond this are read again for each query
_SPARE_CANDIDATES = 20  # covers rounding in the scan
_SPARE_FOR_JENSEN_SHANNON = 2000  # whose scan is Hellinger's
_MOST_RERANKED = 20_000

Roots = NDArray[np.uint16]


class TopicSearch:
    """Holds the square roots of the shares in two bytes each, topics by documents."""

    def __init__(self, shares: StoredShares, threads: Threads) -> None:
        self._shares, self._blocks = shares, shares.blocks
        most_rows = MOST_BYTES_HELD // (2 * shares.array.shape[1])
        self._held = threads.map(self._read, [b for b in self._blocks if b.stop <= most_rows])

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

    def _scan(
        self, query: NDArray[Any], measure: Measure, cosines: Floats | None, threads: Threads
    ) -> Floats:
        """Every document's distance, roughly."""
        target = np.zeros(len(query), np.float32)
        target[measure.kept] = measure.restricted(query[None])[0]
        none, topics = np.zeros_like(target), np.flatnonzero(measure.kept).astype(np.int32)
        weights = (np.sqrt(target), none) if measure.takes_roots else (none, target)
        rough = np.empty(len(self._shares), np.float32)

        def scan(numbers: NDArray[np.int64]) -> None:
            for number in numbers:
                block = self._blocks[number]
                sums = np.zeros((3, block.stop - block.start), np.float32)
                share_sums(self._roots(number), topics, weights[0], weights[1], sums)
                mass = np.maximum(sums[1], 1e-15)
                cross = sums[0] / (np.sqrt(mass) if measure.takes_roots else mass)
                own = None if cosines is None else cosines[block]
                found = measure.from_sums(cross, sums[2] / mass**2, target @ target, own)
                rough[block] = np.where(sums[1] > 0, found, np.inf)

        parts = min(threads.count, len(self._blocks))
        threads.map(scan, np.array_split(np.arange(len(self._blocks)), parts))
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
    return np.flatnonzero(near) if least > 0 and near.sum() <= _MOST_RERANKED else None


def smallest(values: NDArray[np.floating], n: int) -> Offsets:
    """The places of the `n` least finite values, in order, with ties going to the first."""
    sample = values[:: max(1, len(values) // (5000 * n))]  # bounds the n-th from above
    bound = np.partition(sample, n - 1)[n - 1] if len(sample) > n else np.inf
    places = np.flatnonzero(values <= min(bound, np.finfo(np.float32).max))
    return places[np.argsort(values[places], kind="stable")[:n]]
