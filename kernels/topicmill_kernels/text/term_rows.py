"""Build the rows of a term-document matrix."""

import numpy as np

from topicmill_kernels.jit import lean_kernel
from topicmill_kernels.text.spans import ZERO, Positions, trailing_zeros
from topicmill_kernels.vector.arrays import Ints


@lean_kernel
def translate(ids: Ints, renamed: Ints) -> None:
    """ids = renamed[ids], without NumPy's copy of them as int64."""
    for i in range(len(ids)):
        ids[i] = renamed[np.uint32(ids[i])]


@lean_kernel
def count_terms(
    tokens: Ints, bounds: Positions, seen_at: Ints, indptr: Positions, terms: Ints, counts: Ints
) -> None:
    """Count the term ids in tokens[bounds[d]:bounds[d + 1]] as row d, in order of appearance.

    A token of -1 is skipped. seen_at: (terms,), all -1. terms, counts: as long as `tokens`.
    """
    size = ZERO
    for row in range(len(bounds) - 1):
        for i in range(bounds[row], bounds[row + 1]):
            term = tokens[np.uint64(i)]
            if term < 0:
                continue
            at = np.int64(seen_at[term])
            is_new = at < indptr[row]  # selects rather than a branch, which would be a coin toss
            at = size if is_new else at
            counts[size] = 0
            seen_at[term], terms[np.uint64(at)] = at, term
            counts[np.uint64(at)] += 1
            size += is_new
        indptr[row + 1] = size


@lean_kernel
def add_term_totals(
    indptr: Positions, terms: Ints, counts: Ints, rows: Positions, renamed: Ints, totals: Positions
) -> None:
    """Add up `rows` under new term ids. totals: (new terms, 3): documents, tokens, last row + 1."""
    for row in rows:
        for i in range(indptr[row], indptr[row + 1]):
            term = renamed[terms[i]]
            totals[term, 0] += totals[term, 2] != row + 1
            totals[term, 1] += counts[i]
            totals[term, 2] = row + 1


@lean_kernel
def rename_terms(
    indptr: Positions,
    terms: Ints,
    counts: Ints,
    rows: Positions,
    renamed: Ints,
    sums: Ints,
    present: Positions,
    occupied: Positions,
    out: Ints,
    ends: Positions,
) -> None:
    """Write `rows` as (term, count) pairs under new ids, sorted and merged; an id of -1 is dropped.

    Sorting is a walk over two bitmaps, which start and end as zeros like sums: (new terms,).
    `present` has a bit for each term, and `occupied` a bit for each word of `present`.
    """
    size = ZERO
    for place in range(len(rows)):
        for i in range(indptr[rows[place]], indptr[rows[place] + 1]):
            term = np.int64(renamed[terms[i]])
            is_kept, term = np.int64(term >= 0), max(term, ZERO)  # a branch would be a coin toss
            sums[np.uint64(term)] += counts[i] * is_kept
            present[np.uint64(term >> 6)] |= is_kept << (term & 63)
            occupied[np.uint64(term >> 12)] |= is_kept << (term >> 6 & 63)
        for block in range(len(occupied)):
            words, occupied[block] = occupied[block], 0
            while words:
                word = block << 6 | trailing_zeros(words)
                bits, present[word] = present[word], 0
                while bits:
                    term = word << 6 | trailing_zeros(bits)
                    out[size, 0], out[size, 1], sums[term] = term, sums[term], 0
                    size, bits = size + 1, bits & bits - 1
                words &= words - 1
        ends[place] = size
