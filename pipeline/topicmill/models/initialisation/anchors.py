"""Anchor terms: one for each topic, chosen to co-occur with others in the most different ways.

After Arora et al. (2013), on a sample. From random documents alone, a large topic is often
found twice and a small one never, which no later step mends.
"""

from itertools import islice

import numpy as np
from scipy import sparse

from topicmill.models.data.documents import as_csr
from topicmill.models.initialisation.subspace import refinements
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.products import add_gram_product
from topicmill_kernels.vector.arrays import Floats, Offsets, aligned, padded

MAX_ANCHORS = 500  # the search is cubic in this
# Only the commonest terms are candidates, since rare ones stand out by noise.
CANDIDATES_PER_TOPIC, MIN_CANDIDATES, MAX_CANDIDATES = 30, 1000, 10_000
POWER_STEPS = 3  # anchors need only a rough subspace
_MIN_DOCUMENT_FREQUENCY = 3  # below this a term has no co-occurrences to speak of
_PARTS = 2  # fixed, so that the sums do not depend on the number of threads


def anchor_documents(
    sample: sparse.csr_array, n_topics: int, rng: np.random.Generator, threads: Threads
) -> sparse.csr_array:
    """How much each document has of each anchor: (documents, anchors), at most `n_topics`."""
    document_frequencies = np.bincount(sample.indices, minlength=sample.shape[1])
    wanted = np.clip(CANDIDATES_PER_TOPIC * n_topics, MIN_CANDIDATES, MAX_CANDIDATES)
    commonest = np.argsort(-document_frequencies, kind="stable")[:wanted]
    commonest = np.sort(commonest[document_frequencies[commonest] >= _MIN_DOCUMENT_FREQUENCY])
    n_anchors = min(n_topics, MAX_ANCHORS, len(commonest) // 4, sample.shape[0] // 4)
    if n_anchors < 2:
        return sparse.csr_array((sample.shape[0], 0))
    damped = sample[:, commonest].astype(np.float32)
    np.sqrt(damped.data, out=damped.data)  # repeats within a document say little
    lengths, frequencies = damped.sum(axis=1) + 1, damped.sum(axis=0)
    by_length = np.repeat(lengths**-0.5, np.diff(damped.indptr))
    scaled = damped.copy()
    scaled.data *= by_length * (frequencies**-0.5)[damped.indices]
    profiles = _leading_vectors(scaled, n_anchors, rng, threads) / np.sqrt(frequencies)[:, None]
    damped.data *= by_length**2
    return damped[:, _farthest_rows(profiles, n_anchors)]


def _leading_vectors(
    matrix: sparse.csr_array, rank: int, rng: np.random.Generator, threads: Threads
) -> Floats:
    """Eigenvectors of the terms' co-occurrence, less its diagonal, by subspace iteration."""
    csr, (n_documents, n_terms) = as_csr(matrix), matrix.shape
    diagonal = np.bincount(csr.terms, csr.counts**2, n_terms).astype(np.float32)[:, None]
    width = padded(rank + rank // 4 + 8)
    size = min(width, n_terms)

    def times(basis: Floats) -> Floats:
        dense = aligned(n_terms, width)
        dense[:, :size] = basis

        def part(i: int) -> Floats:
            out = aligned(n_terms, width)
            first, last = (n_documents * j // _PARTS for j in (i, i + 1))
            add_gram_product(csr, first, last, dense, out)
            return out[:, :size]

        return sum(threads.map(part, range(_PARTS)), -diagonal * basis)

    _, vectors = next(islice(refinements(times, n_terms, size, rng), POWER_STEPS - 1, None))
    return vectors()[:, :rank]


def _farthest_rows(points: Floats, n: int) -> Offsets:
    """Each next row is the farthest from the span of those before it."""
    distances = np.einsum("ij,ij->i", points, points)
    chosen, directions = np.zeros(n, np.int64), np.zeros((n, points.shape[1]), points.dtype)
    for i in range(n):
        chosen[i] = distances.argmax()
        residual = points[chosen[i]] - directions.T @ (directions @ points[chosen[i]])
        directions[i] = residual / max(float(np.linalg.norm(residual)), 1e-20)
        distances -= (points @ directions[i]) ** 2
        distances[chosen[i]] = -np.inf
    return chosen
