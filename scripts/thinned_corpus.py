"""A corpus of Wikipedia's size for timing searches, generated from a small real one.

Each document is a random part of a real document's terms. So term frequencies and lengths are
skewed as real ones are, and every document has hundreds of near-copies to be told apart from.
"""

import zlib
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np

import topicmill
from peers import CORES
from topicmill.corpus.assembly import CHUNK_ENTRIES, CHUNK_ROWS
from topicmill.store.arrays import create_array, write, write_array
from topicmill.store.output import digest, drafting

ENTRIES_PER_DOCUMENT = 183  # 750 million in 4.1 million articles


@numba.njit(nogil=True)
def _thin(indptr, terms, counts, threshold, seed, lengths, out_terms, out_counts, frequencies):
    state, size = np.uint64(seed), 0
    for d in range(len(indptr) - 1):
        first = size
        for entry in range(indptr[d], indptr[d + 1]):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            out_terms[size], out_counts[size] = terms[entry], counts[entry]
            size += (state >> np.uint64(40)) < threshold
        lengths[d] = size - first
    for entry in range(size):
        frequencies[out_terms[entry]] += 1
    return size


def generate(run, path, n_documents=4_100_000):
    real, n_documents = topicmill.explore(run).corpus, int(n_documents)
    base = real.to_scipy()
    threshold = np.uint64(2**24 * min(1, ENTRIES_PER_DOCUMENT * len(real) / base.nnz))
    lengths, frequencies = np.zeros(n_documents, np.int64), np.zeros(base.shape[1], np.int64)
    with (
        drafting(path, "corpus", real.manifest["recipe"]) as draft,
        ThreadPoolExecutor(CORES) as pool,
    ):
        most = n_documents * (base.nnz // len(real) + 1)
        arrays = [
            create_array(draft.group, name, (most,), np.int32, (CHUNK_ENTRIES,), ("lz4", 1))
            for name in ("X/indices", "X/data")
        ]
        buffer, held, written = np.empty((2, base.nnz + 17 * CHUNK_ENTRIES), np.int32), 0, 0
        for start in range(0, n_documents, len(real)):
            own, seed = lengths[start : start + len(real)], zlib.crc32(b"%d" % start)
            source = base.indptr[: len(own) + 1], base.indices, base.data
            held += _thin(*source, threshold, seed, own, *(b[held:] for b in buffer), frequencies)
            is_last = start + len(real) >= n_documents
            if is_last or held >= 16 * CHUNK_ENTRIES:
                size = held if is_last else held - held % CHUNK_ENTRIES
                list(
                    pool.map(write, arrays, [slice(written, written + size)] * 2, buffer[:, :size])
                )
                buffer[:, : held - size] = buffer[:, size:held]
                held, written = held - size, written + size
        for array in arrays:
            array.resize((written,))
        write_array(draft.group, "X/indptr", np.append(0, lengths.cumsum()))
        write_array(draft.group, "terms/documents", frequencies)
        real.lexicon.write(draft.group)
        ids = np.arange(n_documents)
        titles, excerpts = (real.column(name).tolist() for name in ("title", "excerpt"))
        columns = {
            "id": ids,
            "title": [f"{titles[i % len(real)]} ({i // len(real)})" for i in range(n_documents)],
            "excerpt": (excerpts * (1 + n_documents // len(real)))[:n_documents],
            "tokens": lengths,
        }
        for name, values in columns.items():
            write_array(draft.group, f"documents/{name}", values, (CHUNK_ROWS,))
        draft.details.update(
            real.manifest,
            documents=n_documents,
            entries=written,
            time_kind=None,
            columns=[column for column in real.manifest["columns"] if column["name"] in columns],
            fingerprint=digest([real.fingerprint, n_documents]),
        )
