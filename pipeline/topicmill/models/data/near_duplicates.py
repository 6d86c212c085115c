"""Which documents are near copies of others, by MinHash (Broder 1997)."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.models.data.documents import Documents, already_read, as_csr
from topicmill.models.data.shards import Part, divide
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Workers, is_abandoned
from topicmill_kernels.models.dirichlet import FIXED_POINT
from topicmill_kernels.models.products import least_hashes
from topicmill_kernels.models.shards import Csr
from topicmill_kernels.vector.arrays import Buffers, Floats, Offsets, aligned

# Documents that share 80% of their terms agree in one band or more 98 times in 100.
BANDS, HASHES_IN_BAND = 8, 4
MIN_AGREEMENT = 0.6  # of all the hashes, since one band can agree by chance
DOWNSAMPLE_FROM = 50_000_000  # non-zeros; runs of stubs are a trouble of large wikis
MIN_COPIES, KEPT_ONE_IN = 6, 10  # of a run: in the sample, and in the corpus
_SAMPLE_NNZ = 8_000_000  # enough to meet each large run
_MAX_LENGTH_RATIO = 2.5  # a document that is so much longer than another cannot agree with it
_WORK = 10  # reading a non-zero costs as much as its E-step over so many topics
_MAX_SHARE = 0.5  # more means few terms: documents all have the same, and differ in their counts


def is_near_duplicate(counts: sparse.csr_array, rng: np.random.Generator) -> NDArray[np.bool_]:
    """True for a row that is nearly the same as an earlier one."""
    signatures = _signatures(as_csr(counts), _hashes(counts.shape[1], rng))
    found = np.zeros(len(signatures), bool)
    for band in _bands(signatures):
        _, firsts, groups = np.unique(band, return_index=True, return_inverse=True)
        earlier = firsts[groups]
        found |= (earlier < np.arange(len(band))) & _agree(signatures, signatures[earlier])
    return found & (found.mean() < _MAX_SHARE)


def find_spare_copies(documents: Documents, workers: Workers) -> "Copies | None":
    """Most training documents of each large run of near copies, such as a bot's stubs.

    Thousands of copies of one text would each put their words at the top of some topic.
    """
    train = documents.split.train
    if (nnz := documents.nnz(train)) < DOWNSAMPLE_FROM:
        return None
    workers = workers.for_job(nnz * _WORK, documents.n_terms)
    part = partial(documents.part, portable=not workers.shares_memory)
    if (runs := _Runs.among(documents.part(documents.sample(_SAMPLE_NNZ)))) is None:
        return None
    tasks = [
        list(map(part, documents.pieces(own)))
        for own in divide(documents.offsets, train, workers.count)
    ]
    return workers.reduce(runs.spare_copies, tasks, _joined)


class Copies(NamedTuple):
    """Their tokens are by term, and in fixed point, to add up the same in any order."""

    positions: Offsets
    tokens: Offsets

    def left_out_of(self, documents: Documents) -> Documents:
        skipped = np.zeros(len(documents), bool)
        skipped[self.positions] = True
        log.info("training without %s near copies of other documents", f"{skipped.sum():,}")
        return documents.without(skipped, self.tokens / FIXED_POINT)


def _joined(*parts: Copies) -> Copies:
    return Copies(
        np.sort(np.concatenate([p.positions for p in parts])), np.sum([p.tokens for p in parts], 0)
    )


@dataclass(frozen=True)
class _Runs:
    """For each band, the sorted keys of the large runs, and the signature of one copy in each."""

    bands: list[tuple[NDArray[np.uint64], Floats]]
    max_length: float

    @classmethod
    def among(cls, sample: Part) -> Self | None:
        [shard] = sample.shards(renumbered=False)
        seen, lengths = (
            _signatures(shard.csr, _fixed_hashes(sample.n_terms)),
            np.diff(shard.csr.indptr),
        )
        bands, longest = [], 0
        for band in _bands(seen):
            keys, firsts, groups = np.unique(band, return_index=True, return_inverse=True)
            is_large = np.bincount(groups, _agree(seen, seen[firsts[groups]])) >= MIN_COPIES
            bands.append((keys[is_large], seen[firsts[is_large]]))
            longest = lengths[firsts[is_large]].max(initial=longest)
        runs = cls(bands, _MAX_LENGTH_RATIO * longest)
        return runs if 0 < runs._include(seen)[lengths > 0].sum() < _MAX_SHARE * len(seen) else None

    def spare_copies(self, parts: list[Part]) -> Copies:
        n_terms, buffers = parts[0].n_terms, Buffers()
        hashes, found = (
            _fixed_hashes(n_terms),
            Copies(np.zeros(0, np.int64), np.zeros(n_terms, np.int64)),
        )
        for part in takewhile(lambda _: not is_abandoned(), parts):
            source, rows = part.read(buffers)
            is_spare = (part.start + np.arange(len(rows))) % KEPT_ONE_IN > 0
            is_spare &= source.indptr[rows + 1] - source.indptr[rows] <= self.max_length
            suspects = replace(
                part, read=partial(already_read, source, rows), slices=is_spare - np.int16(1)
            )
            for shard in suspects.shards(buffers, renumbered=False):
                is_copy = self._include(_signatures(shard.csr, hashes))
                own = is_copy.repeat(np.diff(shard.csr.indptr))
                units = np.floor(shard.csr.counts[own] * FIXED_POINT)
                tokens = np.bincount(shard.csr.terms[own], units, n_terms).astype(np.int64)
                found = _joined(found, Copies(shard.documents[is_copy], tokens))
        return found

    def _include(self, signatures: Floats) -> NDArray[np.bool_]:
        found = np.zeros(len(signatures), bool)
        for band, (keys, examples) in zip(_bands(signatures), self.bands, strict=True):
            rows = np.flatnonzero(np.isin(band, keys))
            found[rows] |= _agree(signatures[rows], examples[keys.searchsorted(band[rows])])
        return found


def _fixed_hashes(n_terms: int) -> Floats:
    return _hashes(n_terms, np.random.default_rng(0))


def _hashes(n_terms: int, rng: np.random.Generator) -> Floats:
    return rng.random(dtype=np.float32, out=aligned(n_terms, BANDS * HASHES_IN_BAND))


def _signatures(counts: Csr, hashes: Floats) -> Floats:
    least = np.ones((len(counts.indptr) - 1, hashes.shape[1]), np.float32)
    least_hashes(counts, hashes, least)
    return least


def _bands(signatures: Floats) -> NDArray[np.uint64]:
    """(bands, documents): a number for each run of four hashes."""
    pairs = signatures.view(np.uint64)
    return (pairs[:, ::2] * np.uint64(0x9E3779B97F4A7C15) + pairs[:, 1::2]).T


def _agree(signatures: Floats, others: Floats) -> NDArray[np.bool_]:
    return (signatures == others).mean(axis=1) >= MIN_AGREEMENT
