"""The truncated SVD of the tf-idf matrix, a shard at a time."""

from functools import partial

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.counts import pad
from topicmill.models.data.documents import Documents
from topicmill.models.data.shards import Shard, divide
from topicmill.models.initialisation.subspace import refinements
from topicmill.models.lsa.model import Lsa
from topicmill.models.lsa.settings import LsaSettings
from topicmill.models.training.memory import require_memory
from topicmill.models.training.schedule import History
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Loader, Workers
from topicmill.store.weights import inverse_frequencies, tfidf
from topicmill_kernels.models.products import add_gram_product
from topicmill_kernels.vector.arrays import Doubles, Floats, Ints, aligned, padded

TOLERANCE, MAX_PASSES = 0.004, 30  # on any singular value's rise in a pass
_SHARD_NNZ = 2_000_000  # fixed, so that sums do not depend on the workers
_TABLES = 8  # the basis and its image, with their float64 copies


def solve(settings: LsaSettings, documents: Documents, workers: Workers) -> tuple[Lsa, History]:
    n_terms, everything = documents.n_terms, range(len(documents))
    rank = settings.topics or min(settings.n_topics(len(documents)), len(documents), n_terms)
    if rank > min(len(documents), n_terms):
        raise TopicmillError(
            f"{len(documents)} documents by {n_terms} terms have no {rank} directions."
        )
    size = min(padded(rank + max(rank // 2, 16)), n_terms)
    require_memory(n_terms, size, _TABLES + 2 * workers.count)
    entries = documents.nnz(everything)
    parts = divide(documents.offsets, everything, 2 * (1 + entries // (2 * _SHARD_NNZ)))
    loaders = [documents.loader(part, portable=not workers.shares_memory) for part in parts]
    document_frequencies = np.sum(
        workers.map(partial(_document_frequencies, n_terms), loaders), axis=0
    )
    idf = inverse_frequencies(document_frequencies, len(documents))

    def times(basis: Floats) -> Floats:
        dense, width = pad(basis), workers.count
        image = np.zeros((n_terms, padded(size)), np.float32)
        loaded = workers.load(loaders[:width])
        for start in range(width, len(loaders) + width, width):
            rows = [need.rows for need in loaded.needs()]
            select, following = partial(_rows_of, dense, idf, rows), loaders[start : start + width]
            products, loaded = workers.visit(loaded, gram_product, select, following)
            for own, product in zip(rows, products, strict=True):
                image[own] += product
        return image[:, :size]

    before, rng = np.zeros(rank), np.random.default_rng(settings.seed)
    for passes, (squares, vectors) in enumerate(refinements(times, n_terms, size, rng), 2):
        values = np.sqrt(squares[:rank].clip(0))
        log.info("lsa: %d passes, least singular value %.5g", passes, values[-1])
        settled = (
            not settings.passes and (values - before <= TOLERANCE * values + 1e-4 * values[0]).all()
        )
        if settled or passes >= (settings.passes or MAX_PASSES):
            found = vectors()[:, :rank]
            signs = np.where(found.max(axis=0) >= -found.min(axis=0), 1, -1).astype(np.float32)
            reason = "the singular values settled" if settled else f"reached {passes} passes"
            return Lsa(found * signs, values, idf), History(passes, passes * entries, (), reason)
        before = values
    raise AssertionError("unreachable")


def _document_frequencies(n_terms: int, load: Loader) -> np.ndarray:
    shard = load()
    return np.bincount(shard.needs.rows[shard.csr.terms], minlength=n_terms)


def _rows_of(dense: Floats, idf: Doubles, rows: list[Ints], i: int) -> tuple[Floats, Doubles]:
    out = aligned(len(rows[i]), dense.shape[1])
    return dense.take(rows[i], axis=0, out=out, mode="clip"), idf[rows[i]]


def gram_product(shard: Shard, parameters: tuple[Floats, Doubles]) -> Floats:
    dense, idf = parameters
    weighted = shard.csr._replace(
        counts=tfidf(shard.csr.counts, idf.astype(np.float32)[shard.csr.terms])
    )
    out = aligned(*dense.shape)
    add_gram_product(weighted, 0, len(shard), dense, out)
    return out
