"""Scans over every document of a corpus, by topic shares and by words."""

import numpy as np
from numpy.typing import NDArray

from topicmill_kernels.jit import lean_kernel
from topicmill_kernels.vector.arrays import Bytes, Doubles, Floats, Ints

Shorts = NDArray[np.uint16]
Sums = NDArray[np.uint32]

ROOT_SCALE = 65535
EXACT_COUNTS = 128
# A level is a count in one byte: exact below 128, and then in steps of 6%.
COUNT_OF_LEVEL = np.append(np.arange(EXACT_COUNTS), EXACT_COUNTS * 1.06 ** np.arange(128))
_TILE = 2048  # three sums for so many documents stay in the first-level cache


@lean_kernel
def share_sums(roots: Shorts, topics: Ints, linear: Floats, square: Floats, out: Floats) -> None:
    """Add up, over `topics`, what distances to a query need of each document's shares p.

    roots: (K, documents), sqrt(p) in units of 1 / ROOT_SCALE.
    out: (3, documents), gaining sum(linear * sqrt(p) + square * p), sum(p) and sum(p * p).
    """
    unit = np.float32(1 / ROOT_SCALE)
    for start in range(0, roots.shape[1], _TILE):
        stop = start + _TILE
        cross, mass, squares = out[0, start:stop], out[1, start:stop], out[2, start:stop]
        for k in topics:
            row, a, b = roots[k, start:stop], linear[k], square[k]
            for d in range(len(row)):
                root = np.float32(row[d]) * unit
                p = root * root
                cross[d] += a * root + b * p
                mass[d] += p
                squares[d] += p * p


@lean_kernel
def cosine_bounds(
    roots: Shorts,
    topics: Ints,
    query: Floats,
    rest: float,
    squared: bool,
    lengths: Floats,
    out: Floats,
) -> None:
    """The most that each document's cosine with a unit `query` can be, from `topics` alone.

    Vectors are of shares if `squared`, or else of their roots. `rest` is the length of the query
    over the other topics, and `lengths` are the documents' squared. out: (2, documents), zeros,
    whose first row gets the bounds.
    """
    unit = np.float32(1 / ROOT_SCALE)
    for start in range(0, roots.shape[1], _TILE):
        stop = start + _TILE
        cross, seen, whole = out[0, start:stop], out[1, start:stop], lengths[start:stop]
        for k in topics:
            row, weight = roots[k, start:stop], query[k]
            for d in range(len(row)):
                value = np.float32(row[d]) * unit
                value = value * value if squared else value
                cross[d] += weight * value
                seen[d] += value * value
        for d in range(len(cross)):
            unseen = np.sqrt(max(whole[d] - seen[d], np.float32(0)))
            bound = (cross[d] + np.float32(rest) * unseen) / np.sqrt(whole[d])
            cross[d] = bound if whole[d] > 0 else np.float32(-np.inf)


@lean_kernel
def invert(
    indptr: Ints, terms: Ints, counts: Ints, ends: Ints, rows: Shorts, levels: Bytes, sums: Sums
) -> None:
    """Sort a matrix's entries by term. `ends` holds each term's first place, and then its end."""
    for d in range(len(indptr) - 1):
        for entry in range(indptr[d], indptr[d + 1]):
            term, level = terms[entry], counts[entry]
            if level > EXACT_COUNTS:
                steps = np.log(level / EXACT_COUNTS) / np.log(1.06)
                level = min(EXACT_COUNTS + np.int32(steps + 0.5), 255)
            rows[ends[term]], levels[ends[term]] = d, level
            sums[term] += (level << 16) + d
            ends[term] += 1


@lean_kernel
def add_squares(
    offsets: Ints, rows: Shorts, levels: Bytes, idf: Doubles, damped: Floats, out: Doubles
) -> None:
    """Add each document's squared tf-idf weights to `out`. damped: the weight of each level."""
    for term in range(len(idf)):
        for place in range(offsets[term], offsets[term + 1]):
            out[rows[place]] += (damped[levels[place]] * idf[term]) ** 2


@lean_kernel
def add_products(
    offsets: Ints,
    rows: Shorts,
    levels: Bytes,
    sums: Sums,
    terms: Ints,
    weights: Floats,
    damped: Floats,
    out: Floats,
) -> bool:
    """Add weight * damped count, for each of `terms`, to its documents. False if a checksum fails.

    out: (65536,), so that no row can lie outside it.
    """
    for i in range(len(terms)):
        start, stop, weight = offsets[terms[i]], offsets[terms[i] + 1], weights[i]
        own_rows, own_levels, total = rows[start:stop], levels[start:stop], np.uint32(0)
        for place in range(len(own_rows)):  # by itself this vectorises, and fetches for the next
            total = np.uint32(total + (np.uint32(own_levels[place]) << 16) + own_rows[place])
        if total != sums[terms[i]]:
            return False
        for place in range(len(own_rows)):
            out[own_rows[place]] += weight * damped[own_levels[place]]
    return True
