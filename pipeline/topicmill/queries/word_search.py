"""The tf-idf cosine from a query to every document of a corpus, through an inverted index."""

from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.queries.measures import unit_tfidf
from topicmill.runtime.tasks import run_tasks
from topicmill.runtime.workers import Threads, Workers
from topicmill.store.arrays import open_group, write_array
from topicmill.store.corpus import Corpus
from topicmill.store.output import drafting, is_finished
from topicmill.store.weights import inverse_frequencies, tfidf
from topicmill.store.word_index import KIND, SEGMENT_ROWS, WordIndex, write_postings
from topicmill_kernels.models.search import COUNT_OF_LEVEL, add_products, add_squares, invert
from topicmill_kernels.vector.arrays import Doubles, Floats, Ints

_SEGMENT_NNZ = 16_000_000
_DAMPED = tfidf(COUNT_OF_LEVEL, np.ones(1)).astype(np.float32)


class WordSearch:
    """Weights are (1 + log f) * log(N / df), with counts above 128 rounded by up to 3%."""

    def __init__(self, corpus: Corpus, path: str, workers: Workers) -> None:
        """Open the index at `path`, which is built unless it is this corpus's."""
        self._idf = inverse_frequencies(corpus.document_frequencies, len(corpus))
        recipe = {"corpus": corpus.fingerprint}
        if not is_finished(path, KIND, recipe, overwrite=True):
            _build(corpus, self._idf, path, recipe, workers)
        self._index = WordIndex(path)

    def cosines(self, counts: sparse.csr_matrix, threads: Threads) -> Floats:
        """To the one row of `counts`, in the corpus's stored order."""
        index, query = self._index, unit_tfidf(counts, self._idf)
        terms = query.indices.astype(np.int32)
        weights = (query.data * self._idf[terms]).astype(np.float32)
        out = np.empty(len(index.norms), np.float32)

        def scan(s: int) -> None:
            rows, products = slice(*index.starts[s : s + 2]), np.zeros(SEGMENT_ROWS, np.float32)
            segment = index.offsets[s], *index.postings(s), index.sums[s]
            if not add_products(*segment, terms, weights, _DAMPED, products):
                raise index.damaged(s)
            np.divide(products[: rows.stop - rows.start], index.norms[rows], out=out[rows])

        threads.map(scan, range(len(index.offsets)))
        return out


def _build(
    corpus: Corpus, idf: Doubles, path: str, recipe: dict[str, str], workers: Workers
) -> None:
    starts = [0]
    while (start := starts[-1]) < len(corpus):
        full = int(corpus.stored.indptr.searchsorted(corpus.stored.indptr[start] + _SEGMENT_NNZ))
        starts.append(min(full, start + SEGMENT_ROWS, len(corpus)))
    with drafting(path, KIND, recipe) as draft:
        for name in ("rows", "levels"):  # workers would race to create these
            draft.group.create_group(name)
        task = partial(_store_segment, corpus, idf, draft.url)
        found = run_tasks(workers, "word index", task, list(enumerate(pairwise(starts))))
        offsets, sums, norms = zip(*found, strict=True)
        write_array(draft.group, "starts", np.array(starts))
        write_array(draft.group, "offsets", np.stack(offsets))
        write_array(draft.group, "sums", np.stack(sums))
        write_array(draft.group, "norms", np.concatenate(norms))


def _store_segment(
    corpus: Corpus, idf: Doubles, url: str, segment: tuple[int, tuple[int, int]]
) -> tuple[Ints, NDArray[np.uint32], Floats]:
    number, (start, stop) = segment
    counts, offsets = corpus.stored.rows(start, stop), np.zeros(len(idf) + 1, np.int32)
    np.cumsum(np.bincount(counts.indices, minlength=len(idf)), out=offsets[1:])
    rows, levels = np.empty(counts.nnz, np.uint16), np.empty(counts.nnz, np.uint8)
    sums, squares = np.zeros(len(idf), np.uint32), np.zeros(stop - start)
    invert(counts.indptr, counts.indices, counts.data, offsets.copy(), rows, levels, sums)
    add_squares(offsets, rows, levels, idf, _DAMPED, squares)
    group = open_group(url, writable=True)
    write_postings(group, f"rows/{number}", rows)
    write_postings(group, f"levels/{number}", levels)
    return offsets, sums, np.sqrt(np.where(squares > 0, squares, 1)).astype(np.float32)
