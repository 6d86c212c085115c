"""How often a topic's top words share a document."""

from dataclasses import dataclass

import numpy as np

from topicmill.models.data.documents import Documents
from topicmill.models.data.shards import divide
from topicmill_kernels.models.weights import mark_documents
from topicmill_kernels.vector.arrays import Doubles, Offsets

TOP_WORDS = 10
_MAX_NNZ, _PART_NNZ = 50_000_000, 4_000_000  # any run of documents is a random sample
_EPSILON = 1e-12  # gensim's


@dataclass(frozen=True)
class Coherence:
    """For each topic. Pairs with a word that no document has are left out; with none left, 0."""

    npmi: Doubles
    umass: Doubles


def coherence(top_terms: Offsets, documents: Documents) -> Coherence:
    """top_terms: (topics, n), each row likeliest first."""
    terms, places = np.unique(top_terms, return_inverse=True)
    everything, n = range(len(documents)), top_terms.shape[1]
    parts = divide(documents.offsets, everything, 1 + documents.nnz(everything) // _PART_NNZ)
    parts = parts[: _MAX_NNZ // _PART_NNZ]
    columns = np.full(documents.n_terms, len(terms), np.int32)  # the last takes all other terms
    columns[terms] = np.arange(len(terms))
    together = np.zeros((len(top_terms), n, n))
    for part in parts:
        found = documents.matrix(part)
        marks = np.zeros((-(-len(part) // 64), len(terms) + 1), np.uint64)
        mark_documents(found.indptr, found.indices, columns, marks)
        bits = np.ascontiguousarray(marks.T)
        for counts, own in zip(together, places.reshape(top_terms.shape), strict=True):
            counts += np.bitwise_count(bits[own, None] & bits[own]).sum(axis=2)
    probabilities, (later, earlier) = together / parts[-1].stop, np.tril_indices(n, -1)
    both = probabilities[:, later, earlier] + _EPSILON
    first, second = probabilities[:, earlier, earlier], probabilities[:, later, later]
    known = (first > 0) & (second > 0)
    first, second = np.where(known, first, 1), np.where(known, second, 1)
    npmi = np.where(both < 1, np.log(both / (first * second)) / -np.log(both), 1)
    n_pairs = np.maximum(known.sum(axis=1), 1)
    return Coherence(*((s * known).sum(axis=1) / n_pairs for s in (npmi, np.log(both / first))))
