from collections import Counter

import numpy as np
import pytest

from topicmill_kernels.text.term_rows import add_term_totals, count_terms, rename_terms


@pytest.mark.parametrize("n_terms", [1, 65, 9000])
def test_counting_tallying_and_renaming_match_counters(n_terms):
    rng = np.random.default_rng(n_terms)
    tokens = rng.integers(-1, n_terms, 5000, np.int32)
    bounds = np.sort([0, 0, *rng.integers(0, 5000, 30), 5000])
    documents = [part[part >= 0] for part in np.split(tokens, bounds[1:-1])]
    indptr, (terms, counts) = np.zeros(len(bounds), np.int64), np.empty((2, 5000), np.int32)
    count_terms(tokens, bounds, np.full(n_terms, -1, np.int32), indptr, terms, counts)
    for row, document in enumerate(documents):
        entries = slice(*indptr[row : row + 2])
        assert list(zip(terms[entries], counts[entries], strict=True)) == [
            *Counter(document).items()
        ]

    rows = rng.permutation(len(documents))[:20]
    merged, totals = rng.integers(0, n_terms, n_terms, np.int32), np.zeros((n_terms, 3), np.int64)
    add_term_totals(indptr, terms, counts, rows, merged, totals)
    dense = np.array([np.bincount(merged[documents[row]], minlength=n_terms) for row in rows])
    assert (totals[:, 0] == (dense > 0).sum(0)).all()
    assert (totals[:, 1] == dense.sum(0)).all()

    merged[1::3] = -1
    work = np.zeros(n_terms, np.int32), *(np.zeros((n_terms >> s) + 1, np.int64) for s in (6, 12))
    pairs, ends = np.empty((5000, 2), np.int32), np.zeros(len(rows), np.int64)
    rename_terms(indptr, terms, counts, rows, merged, *work, pairs, ends)
    for row, found in zip(rows, np.split(pairs, ends), strict=False):
        expected = Counter(term for term in merged[documents[row]] if term >= 0)
        assert list(map(tuple, found)) == sorted(expected.items())
