"""Find the words of UTF-8 text, and number distinct byte strings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicmill_kernels.jit import lean_inline, lean_kernel
from topicmill_kernels.text.spans import (
    APOSTROPHE,
    NEWLINE,
    ZERO,
    Positions,
    copy,
    peek,
    trailing_zeros,
    url_end,
)
from topicmill_kernels.vector.arrays import Bytes
from topicmill_kernels.vector.simd import prefetch

Ids = NDArray[np.int32]

# What a code point is to a word. Marks, apostrophes among them, continue one but start none.
# Letters of scripts written without spaces are found as runs, for a dictionary to cut.
SEPARATOR, MARK, DIGIT, LETTER, UNSPACED = range(5)
LONGEST_WORD = 255  # bytes

_WWW, _SCHEME_END = (np.uint64(int.from_bytes(mark, "little")) for mark in (b"www.", b"://"))
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_HIGH_BITS = np.uint64(0x8080808080808080)
_AHEAD = 16  # how many words before its use a slot is fetched
_MIX = np.uint64(0x9E3779B97F4A7C15)


@lean_inline
def _role(text: Bytes, i: int, roles: Bytes) -> tuple[int, int]:
    """The role of the character at `i`, and its length. `roles` is indexed by code point."""
    lead = peek(text, i)
    if lead < 0x80:
        return roles[np.uint64(lead)], 1
    second = peek(text, i + 1) ^ 0x80
    if lead < 0xC2 or second > 0x3F:
        return roles[0], 1
    if lead < 0xE0:
        return roles[np.uint64((lead & 0x1F) << 6 | second)], 2
    third = peek(text, i + 2) ^ 0x80
    if third > 0x3F:
        return roles[0], 1
    if lead < 0xF0:
        return roles[np.uint64((lead & 0x0F) << 12 | second << 6 | third)], 3
    fourth = peek(text, i + 3) ^ 0x80
    point = (lead & 0x0F) << 18 | second << 12 | third << 6 | fourth
    return (roles[point], 4) if fourth <= 0x3F and 0xFFFF < point < len(roles) else (roles[0], 1)


@lean_inline
def _ascii_word_bits(text: Bytes, start: int) -> tuple[Any, bool]:
    """A bit for each of 64 bytes that is a letter or a digit, and whether that tells everything."""
    bits, unusual = np.uint64(0), np.uint64(0)
    for k in range(64):  # vectorises
        byte = text[np.uint64(start) + np.uint64(k)]
        is_word = (np.uint8((byte | 32) - 97) < 26) | (np.uint8(byte - 48) < 10)
        bits |= np.uint64(is_word) << np.uint64(k)
        unusual |= np.uint64((byte > 127) | (byte == APOSTROPHE))
    return bits, unusual == 0


@lean_kernel
def find_edges(text: Bytes, roles: Bytes, edges: Positions) -> int:
    """Note where each run of word characters starts and stops, and count the runs.

    edges: (len(text) + 2,). There is no branch at a word's ends, since none could be predicted.
    """
    i, found, inside = ZERO, ZERO, ZERO
    while i < len(text):
        stop = min(i + 64, len(text))
        if stop == i + 64:
            bits, is_plain = _ascii_word_bits(text, i)
            if is_plain:
                changes = bits ^ (bits << np.uint64(1) | np.uint64(inside))
                while changes:
                    edges[np.uint64(found)] = i + np.int64(trailing_zeros(changes))
                    found, changes = found + 1, changes & changes - np.uint64(1)
                i, inside = stop, found & 1
        while i < stop:
            role, length = _role(text, i, roles)
            is_in = np.int64(role + inside >= DIGIT)
            edges[np.uint64(found)] = i
            i, found, inside = i + length, found + (is_in ^ inside), is_in
    edges[found] = len(text)
    return (found + 1) // 2


@lean_kernel
def pick_words(
    text: Bytes, roles: Bytes, edges: Positions, starts: Positions, stops: Positions
) -> int:
    """Note the runs that are words, and count them: not numbers, URLs or endless runs."""
    count, free_from = ZERO, ZERO
    for run in range(len(starts)):
        start, stop = edges[2 * run], edges[2 * run + 1]
        is_scheme = _eight(text, stop, stop + 3) == _SCHEME_END
        is_host = _eight(text, start, start + 4) == _WWW
        if (is_scheme | is_host) and start >= free_from:
            free_from = url_end(text, stop, len(text))
        starts[np.uint64(count)], stops[np.uint64(count)] = start, stop
        is_number = _role(text, start, roles)[0] == DIGIT
        count += (start >= free_from) & (stop - start <= LONGEST_WORD) & (not is_number)
    return count


@lean_kernel
def find_unspaced(text: Bytes, roles: Bytes, edges: Positions) -> int:
    """Note where each run of an unspaced script starts and stops, and count those edges."""
    i, count = ZERO, ZERO
    while i < len(text):
        eight = _eight(text, i, i + 8)
        leads = eight & eight << np.uint64(1) & eight << np.uint64(2) & _HIGH_BITS  # from 0xE0 up
        if not leads:
            i += 8
            continue
        i += np.int64(trailing_zeros(leads)) >> 3
        start = i
        role, length = _role(text, i, roles)
        while role == UNSPACED or (i > start and role == MARK and length == 3):
            i += length
            role, length = _role(text, i, roles)
        if i > start:
            edges[count], edges[count + 1] = start, i
            count += 2
        else:
            i += length
    return count


@lean_inline
def _eight(text: Bytes, start: int, stop: int) -> Any:
    """The first eight bytes of text[start:stop] as a number, with zeros for those it lacks."""
    value = np.uint64(0)
    if start + 8 > len(text):
        for k in range(min(stop, len(text)) - start):
            value |= np.uint64(text[start + k]) << np.uint64(8 * k)
        return value
    for k in range(8):  # compiles to one load
        value |= np.uint64(text[np.uint64(start) + np.uint64(k)]) << np.uint64(8 * k)
    return value & _LOW_BYTES[np.uint64(max(0, min(stop - start, 8)))]


@lean_kernel
def hash_spans(text: Bytes, starts: Positions, stops: Positions, out: NDArray[np.uint64]) -> None:
    """Hash each span. Stored vocabularies are partitioned by this, so it must never change."""
    for i in range(len(starts)):
        start, stop = starts[i], stops[i]
        value = _eight(text, start, stop) * _MIX
        value = (value ^ value >> np.uint64(32)) * _MIX
        while True:  # at least once, so that most words take the same path
            start += 8
            value = (value ^ _eight(text, start, stop)) * _MIX
            value = (value ^ value >> np.uint64(32)) * _MIX
            if start + 8 >= stop:
                break
        out[i] = value


@lean_inline
def _same(text: Bytes, start: int, stop: int, store: Bytes, at: int) -> bool:
    while start < stop:
        if _eight(text, start, stop) != _eight(store, at, at + stop - start):
            return False
        start, at = start + 8, at + 8
    return True


@lean_kernel
def number_spans(
    text: Bytes,
    starts: Positions,
    stops: Positions,
    hashes: NDArray[np.uint64],
    slots: NDArray[np.uint64],
    store: Bytes,
    offsets: Positions,
    known: int,
    adding: bool,
    ids: Ids,
) -> tuple[int, int]:
    """Give each span the id of its string in a hash table: -1 if absent, unless `adding`.

    The table's `known` strings are lines of `store`, at `offsets`. slots: (2^n, 3), each a hash,
    (length << 32) + id + 1, and the second eight bytes. Given those, the hash is one-to-one on the
    first eight, so only longer strings need comparing. Stops early when the table is full.
    Returns how many spans are done and how many strings are known.
    """
    mask, to_prefetch = len(slots) - 1, slots.view(np.int32)
    for i in range(len(starts)):
        start, stop, hashed = starts[i], stops[i], hashes[i]
        later = hashes[min(i + _AHEAD, len(starts) - 1)]
        prefetch(to_prefetch, (np.int64(later >> np.uint64(24)) & mask, ZERO))
        slot, second = np.int64(hashed >> np.uint64(24)) & mask, _eight(text, start + 8, stop)
        while True:
            entry = np.int64(slots[np.uint64(slot), 1])
            found = (entry & 0xFFFFFFFF) - 1
            if entry == 0 or (
                slots[np.uint64(slot), 0] == hashed
                and entry >> 32 == stop - start
                and slots[np.uint64(slot), 2] == second
                and (stop - start <= 16 or _same(text, start, stop, store, offsets[found]))
            ):
                break
            slot = slot + 1 & mask
        if entry == 0 and adding:
            if known + 1 == len(offsets) or offsets[known] + stop - start >= len(store):
                return i, known
            end = copy(text, start, stop, store, offsets[known])
            store[end] = NEWLINE
            found, known = np.int64(known), known + 1
            offsets[known] = end + 1
            slots[slot, 0], slots[slot, 1] = hashed, (stop - start << 32) + known
            slots[slot, 2] = second
        ids[i] = found
    return len(starts), known
