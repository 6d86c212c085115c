import numpy as np

from planted import unit_rows
from shards_for_tests import random_counts, whole_shard
from topicmill.models.counts import Counts, pad
from topicmill_kernels.models.dirichlet import FIXED_POINT
from topicmill_kernels.models.merges import add_merge_gains


def test_gains_match_merging_and_scoring_again():
    rng = np.random.default_rng(0)
    counts, table, theta = (
        random_counts(rng),
        rng.gamma(0.5, 9, (60, 5)),
        rng.dirichlet([1] * 5, 12),
    )
    shard, pairs, gains = whole_shard(counts), np.array([[0, 1], [1, 4]]), np.zeros(2, np.int64)
    topics = Counts.of(table).topics(shard.rows, 0.1)
    add_merge_gains(shard.csr, topics, pad(theta), pairs, gains)

    def score(joining):
        return (
            counts.toarray() * np.log(theta @ joining @ unit_rows(((table + 0.1) @ joining).T))
        ).sum()

    for (a, b), gain in zip(pairs, gains, strict=True):
        joining = np.eye(5)
        joining[b, a] = 1
        np.testing.assert_allclose(
            gain / FIXED_POINT, score(np.delete(joining, b, 1)) - score(np.eye(5)), 1e-3
        )
