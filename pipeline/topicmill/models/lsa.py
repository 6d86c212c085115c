"""Latent semantic analysis: the truncated SVD of the tf-idf matrix, a shard at a time."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NoReturn, Self

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.contract import State
from topicmill.models.counts import Counts, pad
from topicmill.models.documents import Documents
from topicmill.models.memory import require_memory
from topicmill.models.schedule import History
from topicmill.models.shards import Shard, divide
from topicmill.models.subspace import refinements
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Loader, Workers
from topicmill.settings.models import LsaSettings
from topicmill.store.weights import inverse_frequencies, tfidf
from topicmill_kernels.lanes import Doubles, Floats, Ints, aligned, padded
from topicmill_kernels.products import add_gram_product

TOLERANCE, MOST_PASSES = 0.004, 30  # on any singular value's rise in a pass
_SHARD_ENTRIES = 2_000_000  # fixed, so that sums do not depend on the workers
_TABLES = 8


@dataclass(frozen=True)
class Lsa:
    """vectors: (terms, K), the right singular vectors. Loadings are signed, and are not chances."""

    vectors: Floats
    singular_values: Doubles
    idf: Doubles
    eta = 0.0

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        return cls(arrays["vectors"], arrays["singular_values"], arrays["idf"])

    def arrays(self) -> State:
        return {"vectors": self.vectors, "singular_values": self.singular_values, "idf": self.idf}

    @property
    def n_topics(self) -> int:
        return len(self.singular_values)

    @property
    def n_rows(self) -> int:
        return len(self.vectors)

    @property
    def components(self) -> Floats:
        return self.vectors.T

    @cached_property
    def counts(self) -> Counts:
        """Each term's part of each direction's sum of squares, by which words are ranked."""
        return Counts.of((self.vectors * self.singular_values.astype(np.float32)) ** 2 + 1e-30)

    def select(self, rows: Ints, *, shared: bool) -> NoReturn:
        raise TopicmillError("an lsa model gives signed coordinates, not topic shares.")


def fit_lsa(settings: LsaSettings, documents: Documents, workers: Workers) -> tuple[Lsa, History]:
    n_terms, everything = documents.n_terms, range(len(documents))
    rank = settings.topics or min(settings.n_topics(len(documents)), len(documents), n_terms)
    if rank > min(len(documents), n_terms):
        raise TopicmillError(
            f"{len(documents)} documents by {n_terms} terms have no {rank} directions."
        )
    size = min(padded(rank + max(rank // 2, 16)), n_terms)
    require_memory(n_terms, size, _TABLES + 2 * workers.count)
    entries = documents.entries(everything)
    parts = divide(documents.offsets, everything, 2 * (1 + entries // (2 * _SHARD_ENTRIES)))
    loaders = [documents.loader(part, portable=not workers.shares_memory) for part in parts]
    sightings = np.sum(workers.map(partial(_sightings, n_terms), loaders), axis=0)
    idf = inverse_frequencies(sightings, len(documents))

    def times(basis: Floats) -> Floats:
        dense, image, width = (
            pad(basis),
            np.zeros((n_terms, padded(size)), np.float32),
            workers.count,
        )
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
        if settled or passes >= (settings.passes or MOST_PASSES):
            found = vectors()[:, :rank]
            signs = np.where(found.max(axis=0) >= -found.min(axis=0), 1, -1).astype(np.float32)
            reason = "the singular values settled" if settled else f"reached {passes} passes"
            return Lsa(found * signs, values, idf), History(passes, passes * entries, (), reason)
        before = values
    raise AssertionError("unreachable")


def _sightings(n_terms: int, load: Loader) -> np.ndarray:
    shard = load()
    return np.bincount(shard.needs.rows[shard.csr.terms], minlength=n_terms)


def _rows_of(dense: Floats, idf: Doubles, rows: list[Ints], i: int) -> tuple[Floats, Doubles]:
    return dense.take(rows[i], axis=0, out=aligned(len(rows[i]), dense.shape[1]), mode="clip"), idf[
        rows[i]
    ]


def gram_product(shard: Shard, parameters: tuple[Floats, Doubles]) -> Floats:
    dense, idf = parameters
    weighted = shard.csr._replace(
        counts=tfidf(shard.csr.counts, idf.astype(np.float32)[shard.csr.terms])
    )
    out = aligned(*dense.shape)
    add_gram_product(weighted, 0, len(shard), dense, out)
    return out
