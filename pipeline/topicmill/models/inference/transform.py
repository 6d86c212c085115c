"""Topic shares of documents, under a trained model."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from topicmill.models.contract import Mixture
from topicmill.models.data.documents import Documents, in_order
from topicmill.models.data.shards import Part, divide
from topicmill.models.data.timeline import Times
from topicmill.runtime.progress import Advance
from topicmill.runtime.workers import Threads, Workers, joined_dicts
from topicmill_kernels.vector.arrays import Buffers, Doubles, Floats, Offsets, padded

if TYPE_CHECKING:
    from topicmill.store.corpus import Corpus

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
        for positions, weights in _infer(own, chosen, workers):
            shares[chosen.order[positions]] = as_shares(weights[:, : model.n_topics])
            advance(len(positions))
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


def infer_part(model: Mixture, part: Part) -> dict[int, tuple[Offsets, Floats]]:
    return {s.documents[0]: (s.documents, model.select(s).infer(s)) for s in part.shards(Buffers())}


def _infer(
    model: Mixture, documents: Documents, workers: Workers
) -> Iterator[tuple[Offsets, Floats]]:
    """Positions and weights, a round of parts at a time, which bounds the memory."""
    everything = range(len(documents))
    nnz = documents.nnz(everything)
    workers = workers.for_job(nnz * padded(model.n_topics), model.size)
    width, portable = workers.count, not workers.shares_memory
    rounds = -(-len(documents.pieces(everything)) // width)
    runs = divide(documents.offsets, everything, min(rounds * width, 1 + nnz // _MIN_NNZ))
    for start in range(0, len(runs), width):
        parts = [documents.part(run, portable=portable) for run in runs[start : start + width]]
        yield from workers.reduce(partial(infer_part, model), parts, joined_dicts).values()
