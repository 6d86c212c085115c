"""The collapsed E-step for many topics: each document is swept over only its top L.

A document has few of a thousand topics. Its most telling terms are swept over all, the topics
that those give most are kept, and the other terms are swept over those alone. Reading a term's
row is what then takes the time, so a shard's rows are first rounded to a byte for each topic.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topicmill_kernels.jit import inline, kernel
from topicmill_kernels.models.collapsed import enter_group, revise_group
from topicmill_kernels.models.document import GROUP, Scratch, pad_terms, scratch_of, take
from topicmill_kernels.models.shards import Csr, SufficientStatistics, Topics
from topicmill_kernels.vector.arrays import Floats, Ints, aligned
from topicmill_kernels.vector.simd import (
    WIDTH,
    add_wholes,
    fma,
    if_less,
    larger,
    load,
    mask_above,
    prefetch,
    spread,
    spread_whole,
    store,
    store_some,
    total,
    truncated,
)

LENGTH = 96  # L, the topics kept
MIN_PROBES, MAX_PROBES, TERMS_FOR_A_PROBE = 112, 256, 5  # fewer lose topics that share words
PROBE_SWEEPS = 1
# Each cell counted is a wait for memory. So a smaller share of a term's tokens is rounded to this
# or to nothing, with the probabilities that leave its mean as it is.
MIN_SHARE = 0.02
_DITHERS = 1024
_DITHER = (MIN_SHARE * ((np.arange(_DITHERS + LENGTH) + 0.5) * (5**0.5 - 1) / 2 % 1)).astype("f")
_HALVINGS, _ROWS_AHEAD, _CELLS_AHEAD, _PENDING = 14, 4, 48, 4096
MAX_CELLS = 2**32  # in the statistics, whose places are 32 bits
_ONE, _SHIFT = 0x3F800000, 20  # the bits of 1.0, and those of a float32 that a code drops


class Room(NamedTuple):
    """codes: (shard terms, padded K). The tables hold a document's rows, decoded.

    places, amounts: statistics that are still to be added.
    """

    codes: NDArray[np.uint8]
    terms: Scratch
    table: Floats
    probes: Scratch
    probe_table: Floats
    places: Ints
    amounts: Ints


def room_for(shard: Csr, topics: Topics) -> Room:
    width, places = len(topics.scale), np.zeros(_PENDING + LENGTH, np.int32)
    terms = scratch_of(int(np.diff(shard.indptr).max(initial=0)), LENGTH)
    codes, probes = np.empty((len(topics.rows), width), np.uint8), scratch_of(MAX_PROBES, width)
    tables = aligned(len(terms.terms), LENGTH), aligned(MAX_PROBES, width)
    return Room(codes, terms, tables[0], probes, tables[1], places, places.copy())


@kernel
def top_l_e_step(
    shard: Csr,
    topics: Topics,
    alpha: Floats,
    sweeps: int,
    is_long: NDArray[np.bool_],
    room: Room,
    gamma: Floats,
    sstats: SufficientStatistics,
) -> None:
    """As `collapsed_e_step`, for at least LENGTH topics. It takes only the long documents."""
    scratch, chosen = room.terms, np.zeros(LENGTH, np.int32)
    work, nothing = np.zeros((3, LENGTH), np.float32), np.float32(0)
    scale = topics.scale * _encode(topics, room.codes)
    everything = Topics(room.probe_table, topics.rows, nothing, scale)
    own_alpha, own, own_mix = work[0], Topics(room.table, topics.rows, nothing, work[1]), work[2]
    for d in np.flatnonzero(is_long):
        n_terms, mix = take(shard, topics, int(d), scratch), gamma[d]
        _sweep(everything, room.probes, _take_probes(room, n_terms), alpha, PROBE_SWEEPS, mix)
        _choose(mix, chosen)
        for j in range(LENGTH):
            own_alpha[j], own.scale[j] = alpha[chosen[j]], scale[chosen[j]]
        _gather(room, n_terms, chosen)
        _sweep(own, scratch, n_terms, own_alpha, sweeps, own_mix)
        for k in range(0, len(alpha), WIDTH):
            store(mix, k, load(alpha, k))
        for j in range(LENGTH):
            mix[chosen[j]] = own_mix[j]
        _add_sstats(room, n_terms, chosen, sstats)


@inline
def _encode(topics: Topics, codes: NDArray[np.uint8]) -> np.float32:
    """Each count plus eta as a multiple of the unit returned, in 5 bits of exponent and 3 more."""
    largest = 1 / topics.scale[topics.scale > 0].min()
    unit = np.float32(max(topics.eta, largest * 2.0**-31))
    eta, per_unit = topics.eta, np.float32(1) / unit
    for i in range(len(codes)):
        row, out = topics.table[topics.rows[i]], codes[i]
        for k in range(len(out)):
            bits = np.float32((row[k] + eta) * per_unit).view(np.int32)
            out[k] = min(max(np.int32(bits - _ONE + (1 << _SHIFT - 1)) >> _SHIFT, 0), 255)
    return unit


@inline
def _decoded(code: int) -> np.float32:
    return np.int32((np.int32(code) << _SHIFT) + _ONE).view(np.float32)


@inline
def _ask_for(codes: NDArray[np.uint8], term: int) -> None:
    for k in range(0, codes.shape[1], 64):
        prefetch(codes, (term, k))


@inline
def _sweep(
    topics: Topics, scratch: Scratch, n_terms: int, alpha: Floats, sweeps: int, mix: Floats
) -> None:
    for k in range(0, len(mix), WIDTH):
        store(mix, k, load(alpha, k))
    for i in range(0, n_terms, GROUP):
        enter_group(topics, scratch, i, None, mix)
    for _ in range(sweeps):
        for i in range(0, n_terms, GROUP):
            revise_group(scratch, i, alpha, None, mix)
        for k in range(0, len(mix), WIDTH):
            store(mix, k, larger(load(mix, k), load(alpha, k)))


@inline
def _take_probes(room: Room, n_terms: int) -> int:
    """The terms that are repeated, and then the others, each from the rarest."""
    scratch, probes = room.terms, room.probes
    wanted, n = min(max(n_terms // TERMS_FOR_A_PROBE, MIN_PROBES), MAX_PROBES), 0
    for repeated in (True, False):
        for i in range(n_terms):
            if n == wanted:
                break
            probes.terms[n] = scratch.terms[i]
            probes.rows[n] = n
            probes.counts[n] = scratch.counts[i]
            n += (scratch.counts[i] > 1) == repeated
    pad_terms(probes, n)
    for i in range(n):
        _ask_for(room.codes, probes.terms[i + _ROWS_AHEAD])
        codes, out = room.codes[probes.terms[i]], room.probe_table[i]
        for k in range(len(out)):
            out[k] = _decoded(codes[k])
    return n


@inline
def _choose(mix: Floats, chosen: Ints) -> None:
    """Fill `chosen` with the largest of `mix`, in order of topic."""
    low, high = np.float32(1e-7), np.float32(1e7)  # at least enough, and too few, are above these
    for _ in range(_HALVINGS):
        middle, above = np.sqrt(low * high), spread(0.0)
        for k in range(0, len(mix), WIDTH):
            above += if_less(middle, load(mix, k), 1.0, 0.0)
        low, high = (middle, high) if total(above) >= len(chosen) else (low, middle)
    spare = len(chosen)
    for k in range(len(mix)):
        spare -= mix[k] > high
    n = 0
    for k in range(len(mix)):
        is_tied = spare > 0 and mix[k] <= high and (mix[k] > low or len(mix) - k <= len(chosen) - n)
        if n < len(chosen) and (is_tied or mix[k] > high):
            chosen[n], n, spare = k, n + 1, spare - is_tied


@inline
def _gather(room: Room, n_terms: int, chosen: Ints) -> None:
    """Decode the `chosen` columns of the document's rows, which are then those of the table."""
    scratch, codes, out = room.terms, room.codes, room.table
    for i in range(n_terms):
        _ask_for(codes, scratch.terms[i + _ROWS_AHEAD])
        term, scratch.rows[i] = np.uint32(scratch.terms[i]), i
        for j in range(len(chosen)):
            out[i, j] = _decoded(codes[term, np.uint32(chosen[j])])
    pad_terms(scratch, n_terms)


@inline
def _add_sstats(room: Room, n_terms: int, chosen: Ints, sstats: SufficientStatistics) -> None:
    """The cells are listed first and added together, so that their waits for memory overlap."""
    scratch, width, n = room.terms, len(chosen), 0
    flat, places, amounts = sstats.counts.reshape(-1), room.places, room.amounts
    row_length, dither = sstats.counts.shape[1], _DITHER
    for i in range(n_terms):
        term, normaliser = np.uint32(scratch.terms[i]), scratch.normalisers[i]
        units, firsts = scratch.counts[i] * sstats.units[term], spread_whole(term * row_length)
        at = (i & -GROUP) * width + (i & (GROUP - 1)) * WIDTH
        for k in range(0, width, WIDTH):
            shares = load(scratch.cells, at + GROUP * k) * normaliser
            wanted = mask_above(shares, load(dither, (i * 97 + n_terms * 31) % _DITHERS + k))
            shares = larger(shares, MIN_SHARE)
            store_some(places, n, add_wholes(load(chosen, k), firsts), wanted)
            n += store_some(amounts, n, truncated(fma(shares, units, 0.5)), wanted)
        if n >= _PENDING or i == n_terms - 1:
            for cell in range(n):
                prefetch(flat, np.uint32(places[min(cell + _CELLS_AHEAD, n - 1)]))
                flat[np.uint32(places[cell])] += amounts[cell]
            n = 0
