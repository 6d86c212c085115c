"""Topic shares of documents, under a trained model."""

from collections.abc import Iterator
from itertools import zip_longest

import numpy as np

from topicmill.models.contract import Model, Parameters
from topicmill.models.documents import Documents
from topicmill.models.dtm import Dtm
from topicmill.models.shards import Shard, divide
from topicmill.models.timeline import Times
from topicmill.runtime.progress import progress
from topicmill.runtime.workers import Loader, Workers
from topicmill_kernels.lanes import Doubles, Floats

_SHARD_ENTRIES = 1_000_000
_LEAST_ENTRIES = 2_000


def infer_shard(shard: Shard, parameters: Parameters) -> Floats:
    return parameters.infer(shard)


def shares_by_block(
    model: Model, documents: Documents, workers: Workers
) -> Iterator[tuple[range, Doubles]]:
    """Yield runs of positions with their shares, so that a large corpus need not fit in memory."""
    everything, shared, width = range(len(documents)), workers.shares_memory, workers.count
    entries = documents.entries(everything)
    rounds = 1 + entries // (width * _SHARD_ENTRIES)
    parts = divide(
        documents.offsets, everything, min(rounds * width, 1 + entries // _LEAST_ENTRIES)
    )
    blocks = [parts[i : i + width] for i in range(0, len(parts), width)]

    def loaders(block: list[range] | None) -> list[Loader]:
        return [documents.loader(part, portable=not shared) for part in block or ()]

    def select(i: int) -> Parameters:
        return model.select(needs[i].rows, shared=shared)

    loaded = workers.load(loaders(blocks[0]))
    with progress("topic shares", len(documents), "documents") as advance:
        for block, coming in zip_longest(blocks, blocks[1:]):
            needs = loaded.needs()
            results, loaded = workers.visit(loaded, infer_shard, select, loaders(coming))
            for part, weights in zip(block, results, strict=True):
                yield part, as_shares(weights[:, : model.n_topics])
                advance(len(part))


def infer_shares(model: Model, documents: Documents, workers: Workers) -> Doubles:
    """Each document's topic shares, in the user's order."""
    shares = np.empty((len(documents), model.n_topics))
    for part, values in shares_by_block(model, documents, workers):
        shares[documents.order[part.start : part.stop]] = values
    return shares


def as_shares(weights: Floats) -> Doubles:
    shares = weights.astype(np.float64)
    return np.divide(shares, shares.sum(axis=1, keepdims=True), out=shares)


def shares_at(model: Model, documents: Documents, times: Times | None, workers: Workers) -> Doubles:
    """As `infer_shares`. A DTM takes each document at its time, or averaged if it has none."""
    if not isinstance(model, Dtm):
        return infer_shares(model, documents, workers)
    if times is None:
        return infer_shares(model.timeless, documents, workers)
    shares = infer_shares(model, documents.on(model.timeline, times), workers)
    if (undated := np.isnan(times.values)).any():
        others = documents.only(undated)
        shares[undated] = infer_shares(model.timeless, others, workers)[undated]
    return shares
