import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from shards_for_tests import random_counts, whole_shard
from topicmill.models.counts import Counts
from topicmill.models.data.documents import as_csr
from topicmill.models.data.shards import divide
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.products import add_gram_product
from topicmill_kernels.models.shards import Block, link
from topicmill_kernels.vector.arrays import aligned

quick = settings(max_examples=40, deadline=None, derandomize=True)


@quick
@given(st.integers(0, 1000))
def test_a_shard_is_its_documents_renumbered(seed):
    rng = np.random.default_rng(seed)
    counts, slices = random_counts(rng, density=0.05), rng.integers(0, 3, 12)
    shard, entries = whole_shard(counts, slices), counts.tocoo()
    rows = entries.col + 60 * slices[entries.row]
    assert np.array_equal(shard.rows, np.unique(rows))
    assert np.array_equal(shard.rows[shard.csr.terms], rows)
    assert np.array_equal(shard.needs.tokens, np.bincount(rows, entries.data)[shard.rows])


@quick
@given(st.lists(st.integers(0, 9), min_size=3, max_size=30), st.integers(1, 8))
def test_parts_cover_their_documents_once(lengths, n_parts):
    documents = range(1, len(lengths) - 1)
    parts = divide(np.cumsum([0, *lengths]), documents, n_parts)
    assert [d for part in parts for d in part] == list(documents)
    assert len(parts) <= n_parts and all(parts)


def block_of(rng, n_rows, n_topics):
    """Three shards' statistics, and their sum in tokens."""
    shards = [np.sort(rng.choice(n_rows, 200, replace=False)).astype(np.int32) for _ in range(3)]
    first, tokens = np.full(n_rows, -1, np.int32), np.zeros(n_rows, np.int64)
    block = Block(aligned(600, 16, dtype=np.int32), first, np.zeros(600, np.int32), tokens)
    block.counts[:, :n_topics] = rng.integers(0, UNITS / 3 / n_topics, (600, n_topics))
    for i, rows in enumerate(shards):
        link(rows, rng.integers(1, 50, 200), 200 * i, block)
    total = np.zeros((n_rows, n_topics))
    np.add.at(total, np.concatenate(shards), block.counts[:, :n_topics])
    return block, total * tokens[:, None] / UNITS


def test_adding_after_decay():
    rng = np.random.default_rng(0)
    (block, fresh), old = block_of(rng, 700, 5), rng.random((700, 5))
    counts = Counts.of(old)
    counts.decay(0.25)
    counts.add(block, Threads(1), 3.0)
    np.testing.assert_allclose(counts.smoothed(0).T, 0.25 * old + 3 * fresh, 1e-5)
    np.testing.assert_allclose(counts.totals[:5], counts.values.sum(axis=0), 1e-5)


def test_blending_weighs_old_and_new_by_their_tokens():
    rng = np.random.default_rng(0)
    (block, fresh), old = block_of(rng, 700, 5), rng.random((700, 5))
    counts, frequencies = Counts.of(old), rng.uniform(1, 99, 700)
    counts.blend(block, Threads(1), frequencies, 0.2)
    mixed = 0.2 * frequencies[:, None] * old / old.sum(1, keepdims=True) + fresh
    expected = frequencies[:, None] * mixed / mixed.sum(1, keepdims=True)
    np.testing.assert_allclose(counts.values, np.where(fresh.any(1)[:, None], expected, old), 1e-5)


def test_gram_product():
    rng = np.random.default_rng(0)
    counts, dense, out = random_counts(rng), rng.random((60, 32), np.float32), aligned(60, 32)
    add_gram_product(as_csr(counts), 2, 9, dense, out)
    np.testing.assert_allclose(out, counts[2:9].T @ (counts[2:9] @ dense), 1e-5)
