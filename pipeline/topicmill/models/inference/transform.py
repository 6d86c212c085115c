"""Topic shares of documents, under a trained model."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from topicmill.models.contract import Mixture, Parameters
from topicmill.models.data.documents import Documents, in_order
from topicmill.models.data.shards import Shard, divide
from topicmill.models.data.timeline import Times
from topicmill.runtime.progress import Advance
from topicmill.runtime.workers import Threads, Workers
from topicmill_kernels.vector.arrays import Doubles, Floats

if TYPE_CHECKING:
    from topicmill.store.corpus import Corpus

_SHARD_NNZ = 1_000_000  # bounds a task's memory
_MIN_NNZ = 2_000  # a smaller task costs more than it saves


def transform(
    model: Mixture,
    documents: Documents,
    times: Times | None,
    workers: Workers,
    advance: Advance = lambda _: None,
) -> Doubles:
    """Each document's topic shares, in the user's order. One with no term gets the prior's."""
    shares = np.empty((len(documents), model.n_topics))
    for own, chosen in by_time(model, documents, times):
        for part, weights in _infer(own, chosen, workers):
            taken = ~chosen.placement(part).skipped
            rows = chosen.order[part.start : part.stop][taken]
            shares[rows] = as_shares(weights[taken, : model.n_topics])
            advance(len(rows))
    return shares


def transform_counts(model: Mixture, counts: Any, times: Times | None = None) -> Doubles:
    """As `transform`, in this thread, but with zeros for a row that has no term to go by."""
    shares = transform(model, in_order(counts), times, Threads(1))
    shares[np.diff(counts.indptr) == 0] = 0
    return shares


def by_time(
    model: Mixture, documents: Documents, times: Times | None
) -> Iterator[tuple[Mixture, Documents]]:
    """Dated documents meet the model at their times, and the others its average over time."""
    if model.timeline is None or times is None:
        yield model.timeless, documents
        return
    dated = documents.on(model.timeline, times)
    if not dated.undated.all():
        yield model, dated
    if dated.undated.any():
        yield model.timeless, documents.without(~dated.undated)


def stored_times(model: Mixture, corpus: "Corpus") -> Times | None:
    """The corpus's times in stored order, if `model` can place them."""
    if model.timeline and model.timeline.can_place(corpus.time_kind):
        return Times.of(corpus.stored.times, corpus.time_kind)
    return None


def as_shares(weights: Floats) -> Doubles:
    shares = weights.astype(np.float64)
    return np.divide(shares, shares.sum(axis=1, keepdims=True), out=shares)


def infer_shard(shard: Shard, parameters: Parameters) -> Floats:
    return parameters.infer(shard)


def _infer(
    model: Mixture, documents: Documents, workers: Workers
) -> Iterator[tuple[range, Floats]]:
    """A round of shards at a time, so that a large corpus need not fit in memory."""
    everything, shared, width = range(len(documents)), workers.shares_memory, workers.count
    nnz = documents.nnz(everything)
    rounds = 1 + nnz // (width * _SHARD_NNZ)
    parts = divide(documents.offsets, everything, min(rounds * width, 1 + nnz // _MIN_NNZ))
    loaders = (documents.loader(part, portable=not shared) for part in parts)

    def select(i: int) -> Parameters:
        return model.select(needs[i].rows, shared=shared)

    loaded = workers.load(list(islice(loaders, width)))
    for start in range(0, len(parts), width):
        needs = loaded.needs()
        results, loaded = workers.visit(loaded, infer_shard, select, list(islice(loaders, width)))
        yield from zip(parts[start : start + width], results, strict=True)
