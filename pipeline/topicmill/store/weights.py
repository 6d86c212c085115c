"""tf-idf weights: (1 + log f) * log(N / df)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse


def inverse_frequencies(
    document_frequencies: NDArray[Any], n_documents: int
) -> NDArray[np.float64]:
    return np.log(n_documents / np.maximum(document_frequencies, 1))


def tfidf(counts: NDArray[Any], idf: NDArray[Any]) -> NDArray[Any]:
    """The weight of each of `counts`, given its term's `idf`. A count below 1 is as 1."""
    return (1 + np.log(np.maximum(counts, 1))) * idf


def tfidf_matrix(counts: Any, idf: NDArray[Any]) -> sparse.csr_matrix:
    weights = sparse.csr_matrix(counts, dtype=np.float64, copy=True)
    weights.data = tfidf(weights.data, idf[weights.indices])
    return weights
