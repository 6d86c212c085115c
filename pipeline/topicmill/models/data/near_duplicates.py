"""Which documents are near copies of others, by MinHash (Broder 1997)."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.models.data.documents import Documents, as_csr
from topicmill.models.data.shards import divide
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.products import least_hashes
from topicmill_kernels.vector.arrays import Doubles, Floats, aligned

# Documents that share 80% of their terms agree in one band or more 98 times in 100.
BANDS, HASHES_IN_BAND = 8, 4
MIN_AGREEMENT = 0.6  # of all the hashes, since one band can agree by chance
DOWNSAMPLE_FROM = 50_000_000  # non-zeros; runs of stubs are a trouble of large wikis
MIN_COPIES, KEPT_ONE_IN = 6, 10  # of a run: in the sample, and in the corpus
_SAMPLE_NNZ, _PART_NNZ = 8_000_000, 1_000_000  # enough to meet each large run; a task
_MAX_SHARE = 0.5  # more means few terms: documents all have the same, and differ in their counts


def is_near_duplicate(counts: sparse.csr_array, rng: np.random.Generator) -> NDArray[np.bool_]:
    """True for a row that is nearly the same as an earlier one."""
    signatures = _signatures(counts, _hashes(counts.shape[1], rng))
    found = np.zeros(len(signatures), bool)
    for band in _bands(signatures):
        _, firsts, groups = np.unique(band, return_index=True, return_inverse=True)
        earlier = firsts[groups]
        found |= (earlier < np.arange(len(band))) & _agree(signatures, signatures[earlier])
    return found & (found.mean() < _MAX_SHARE)


def downsampled(documents: Documents, threads: Threads) -> Documents:
    """Without most training documents of each large run of near copies, such as a bot's stubs.

    Thousands of copies of one text would each put their words at the top of some topic.
    """
    train, offsets = documents.split.train, documents.offsets
    if (entries := documents.nnz(train)) < DOWNSAMPLE_FROM:
        return documents
    hashes = _hashes(documents.n_terms, np.random.default_rng(0))
    sample = documents.matrix(documents.sample(_SAMPLE_NNZ))
    seen, runs = _signatures(sample, hashes), []
    for band in _bands(seen):
        keys, firsts, groups = np.unique(band, return_index=True, return_inverse=True)
        sizes = np.bincount(groups, _agree(seen, seen[firsts[groups]]))
        runs.append((keys[sizes >= MIN_COPIES], seen[firsts[sizes >= MIN_COPIES]]))

    def in_a_run(signatures: Floats) -> NDArray[np.bool_]:
        found = np.zeros(len(signatures), bool)
        for band, (keys, examples) in zip(_bands(signatures), runs, strict=True):
            rows = np.flatnonzero(np.isin(band, keys))
            found[rows] |= _agree(signatures[rows], examples[keys.searchsorted(band[rows])])
        return found

    if not 0 < in_a_run(seen)[np.diff(sample.indptr) > 0].sum() < _MAX_SHARE * len(seen):
        return documents
    skipped = np.zeros(len(documents), bool)

    def sample_down(parts: list[range]) -> Doubles:
        tokens = np.zeros(documents.n_terms)
        for part in parts:
            counts, is_spare = documents.matrix(part), np.array(part) % KEPT_ONE_IN > 0
            skipped[part.start : part.stop] = own = in_a_run(_signatures(counts, hashes)) & is_spare
            tokens += counts[own].sum(axis=0, dtype=np.float64)
        return tokens

    parts = divide(offsets, train, 1 + entries // _PART_NNZ)
    batches = (parts[i : i + 16] for i in range(0, len(parts), 16))
    tokens = np.sum(threads.map(sample_down, batches), axis=0)
    log.info("training without %s near copies of other documents", f"{skipped.sum():,}")
    return documents.without(skipped, tokens)


def _hashes(n_terms: int, rng: np.random.Generator) -> Floats:
    return rng.random(dtype=np.float32, out=aligned(n_terms, BANDS * HASHES_IN_BAND))


def _signatures(counts: sparse.csr_array, hashes: Floats) -> Floats:
    least = np.ones((counts.shape[0], hashes.shape[1]), np.float32)
    least_hashes(as_csr(counts), hashes, least)
    return least


def _bands(signatures: Floats) -> NDArray[np.uint64]:
    """(bands, documents): a number for each run of four hashes."""
    pairs = signatures.view(np.uint64)
    return (pairs[:, ::2] * np.uint64(0x9E3779B97F4A7C15) + pairs[:, 1::2]).T


def _agree(signatures: Floats, others: Floats) -> NDArray[np.bool_]:
    return (signatures == others).mean(axis=1) >= MIN_AGREEMENT
