"""The truncated SVD of the tf-idf matrix, a shard at a time."""

from functools import partial

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.counts import pad
from topicmill.models.data.documents import Documents
from topicmill.models.data.shards import Part, divide
from topicmill.models.initialisation.subspace import refinements
from topicmill.models.lsa.model import Lsa
from topicmill.models.lsa.settings import LsaSettings
from topicmill.models.training.memory import require_memory
from topicmill.models.training.schedule import History
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Workers, joined_dicts
from topicmill.store.weights import inverse_frequencies, tfidf
from topicmill_kernels.models.products import add_gram_product
from topicmill_kernels.vector.arrays import Floats, Ints, Offsets, aligned, padded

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
    nnz = documents.nnz(everything)
    runs = divide(documents.offsets, everything, 2 * (1 + nnz // (2 * _SHARD_NNZ)))
    workers = workers.for_job(min(nnz, workers.count * _SHARD_NNZ) * size, n_terms * size)
    require_memory(n_terms, size, _TABLES + 2 * workers.count)
    parts = [documents.part(run, portable=not workers.shares_memory) for run in runs]
    idf = inverse_frequencies(np.sum(workers.map(_document_frequencies, parts), 0), len(documents))

    def times(basis: Floats) -> Floats:
        task, width = partial(gram_product, pad(basis), idf.astype(np.float32)), workers.count
        image = np.zeros((n_terms, padded(size)), np.float32)
        for start in range(0, len(parts), width):
            products = workers.reduce(task, parts[start : start + width], joined_dicts)
            for _, (rows, product) in sorted(products.items()):
                image[rows] += product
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
            return Lsa(found * signs, values, idf), History(passes, passes * nnz, (), reason)
        before = values
    raise AssertionError("unreachable")


def _document_frequencies(part: Part) -> Offsets:
    [shard] = part.shards(renumbered=False)
    return np.bincount(shard.csr.terms, minlength=part.n_terms)


def gram_product(basis: Floats, idf: Floats, part: Part) -> dict[int, tuple[Ints, Floats]]:
    """The rows that the part has and their product, by its start."""
    [shard] = part.shards()
    dense, out = aligned(2, len(shard.rows), basis.shape[1])
    basis.take(shard.rows, axis=0, out=dense, mode="clip")
    weighted = shard.csr._replace(counts=tfidf(shard.csr.counts, idf[shard.rows][shard.csr.terms]))
    add_gram_product(weighted, 0, len(shard), dense, out)
    return {part.start: (shard.rows, out)}
