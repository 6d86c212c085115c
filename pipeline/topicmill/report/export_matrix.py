"""A corpus's counts in the formats that other topic modelling tools read."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from topicmill.models.data.shards import divide
from topicmill.store.corpus import Corpus

_BLOCK_NNZ = 32_000_000  # 256 MB; each block takes a pass over the stored counts


def write_matrix(corpus: Corpus, path: str, ending: str) -> None:
    """Write the counts at a local path, and their terms, one to a line, at that path + ".vocab"."""
    terms = "".join(f"{term}\n" for term in corpus.vocabulary)
    Path(f"{path}.vocab").write_text(terms, "utf-8", newline="\n")
    with open(path, "wb") as file:
        if ending == ".npz":
            sparse.save_npz(file, corpus.to_scipy(), compressed=False)
        else:
            lines = _lda_c(corpus) if ending == ".ldac" else _matrix_market(corpus)
            file.writelines(line.encode() for line in lines)


def _documents(corpus: Corpus) -> Iterator[np.ndarray]:
    """Each document's pairs of term and count."""
    n_blocks = 1 + int(corpus.indptr[-1]) // _BLOCK_NNZ
    for block in divide(corpus.indptr, range(len(corpus)), n_blocks):
        rows = corpus.rows(block.start, block.stop)
        for start, stop in pairwise(rows.indptr.tolist()):
            yield np.column_stack([rows.indices[start:stop], rows.data[start:stop]])


def _lda_c(corpus: Corpus) -> Iterator[str]:
    for pairs in _documents(corpus):
        yield f"{len(pairs)}{' %d:%d' * len(pairs)}\n" % tuple(pairs.ravel().tolist())


def _matrix_market(corpus: Corpus) -> Iterator[str]:
    yield "%%MatrixMarket matrix coordinate real general\n"  # the only kind that gensim reads
    yield "{} {} {}\n".format(*corpus.shape, corpus.indptr[-1])
    for row, pairs in enumerate(_documents(corpus), 1):
        yield f"{row} %d %d\n" * len(pairs) % tuple((pairs + np.array([1, 0])).ravel().tolist())
