"""Which of an LDA's topics can be merged without harm to held-out documents."""

from functools import partial

import numpy as np

from topicmill.models.inference.completion import Completion
from topicmill.models.lda.model import Lda
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.dirichlet import FIXED_POINT
from topicmill_kernels.models.merges import add_merge_gains
from topicmill_kernels.models.shards import Csr, Topics
from topicmill_kernels.vector.arrays import Doubles, Offsets

NEIGHBOURS = 2  # tried for each topic, since a duplicate is among the very nearest
SLACK = 0.02  # nats that a merge may cost for each token of the smaller topic
_COMPARED_TERMS = 4096  # the commonest, which hold most of the mass


def harmless_merges(model: Lda, completion: Completion, threads: Threads) -> list[tuple[int, int]]:
    """Pairs of (kept, gone), no topic in two, that cost the hidden tokens next to nothing."""
    pairs = _neighbours(model)
    if not len(pairs):
        return []
    parts = completion.map(partial(_gains, pairs), model, threads)
    n_hidden = completion.tokens.sum()
    smaller = model.topic_shares[pairs].min(axis=1)
    gains = np.sum(parts, axis=0) / FIXED_POINT / (n_hidden * smaller + 1e-9)
    merges: list[tuple[int, int]] = []
    for i in np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > -SLACK)]:
        if not {topic for merge in merges for topic in merge} & set(pairs[i]):
            merges.append((int(pairs[i, 0]), int(pairs[i, 1])))
    return merges


def _neighbours(model: Lda) -> Offsets:
    """Each remaining topic with those nearest in their commonest words: (pairs, 2)."""
    live, table = np.flatnonzero(model.alpha), model.counts.values
    commonest = np.argsort(-table.sum(axis=1), kind="stable")[:_COMPARED_TERMS]
    weights = table[commonest][:, live] + np.float32(1e-9)
    roots = np.sqrt(weights / weights.sum(axis=0))
    overlaps = roots.T @ roots - 2 * np.eye(len(live))
    nearest = np.argsort(-overlaps, axis=1, kind="stable")[:, : min(NEIGHBOURS, len(live) - 1)]
    pairs = np.stack([live.repeat(nearest.shape[1]), live[nearest.ravel()]], axis=1)
    return np.unique(np.sort(pairs, axis=1), axis=0)


def _gains(pairs: Offsets, hidden: Csr, topics: Topics, theta: Doubles) -> Offsets:
    """The rise in the hidden tokens' log likelihood from each merge, shares held as they are."""
    gains = np.zeros(len(pairs), np.int64)
    add_merge_gains(hidden, topics, theta.astype(np.float32), pairs, gains)
    return gains
