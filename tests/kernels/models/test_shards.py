import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from shards_for_tests import empty_sstats, expected_counts, random_counts, whole_shard
from topicmill.models.counts import Counts, units_for
from topicmill.models.data.documents import as_csr, in_order
from topicmill.models.data.shards import divide
from topicmill.models.lda.model import Lda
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
    documents = in_order(counts).without(rng.random(12) < 0.2)
    documents.slices = slices
    for renumbered in True, False:
        shards = list(documents.part(range(1, 12)).shards(renumbered=renumbered))
        assert [s.time_slice for s in shards] == sorted({*slices[1:][~documents.skipped[1:]]})
        for shard in shards:
            own = np.flatnonzero((slices == shard.time_slice) & ~documents.skipped)
            entries = counts[own[own > 0]]
            assert np.array_equal(shard.documents, own[own > 0])
            assert np.array_equal(
                shard.rows, np.unique(entries.indices) if renumbered else range(60)
            )
            assert np.array_equal(shard.rows[shard.csr.terms], entries.indices)
            assert np.array_equal(shard.csr.counts, entries.data)


@quick
@given(st.lists(st.floats(0, 2.0**55), min_size=1, max_size=20))
def test_no_sum_of_units_overflows(frequencies):
    units = units_for(frequencies := np.array(frequencies)).astype(float)
    assert (frequencies * units).max() <= 2**30 * (1 + 1e-12)
    assert frequencies.sum() * units.max() <= 2**61 * (1 + 1e-12)
    assert not (np.log2(units) % 1).any()


def test_coarse_units_keep_the_mean_of_small_shares():
    counts = random_counts(np.random.default_rng(0), 3000)
    model = Lda(Counts.of(np.tile([97.0, 2, 1], (60, 1))), 0.1, np.array([970.0, 20, 10]), True)
    shard = whole_shard(counts)
    coarse = empty_sstats(shard, 3)._replace(units=np.ones(60, np.float32))
    model.select(shard).e_step(shard, coarse)
    exact = expected_counts(model, shard)[0].sum(axis=0)
    np.testing.assert_allclose(coarse.counts.sum(axis=0)[:3], exact, rtol=0.1)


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
    first, units = np.full(n_rows, -1, np.int32), units_for(rng.uniform(1, 150, n_rows))
    block = Block(aligned(600, 16, dtype=np.int32), first, np.zeros(600, np.int32), units)
    block.counts[:, :n_topics] = rng.integers(0, 2**30 / 3 / n_topics, (600, n_topics))
    for i, rows in enumerate(shards):
        link(rows, 200 * i, block)
    total = np.zeros((n_rows, n_topics))
    np.add.at(total, np.concatenate(shards), block.counts[:, :n_topics])
    return block, total / units[:, None]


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
