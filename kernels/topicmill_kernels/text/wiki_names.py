"""Look up the names that wikitext gives meaning to, in one table of hashes."""

from typing import Any

import numpy as np

from topicmill_kernels.jit import lean_helper, lean_inline, lean_kernel
from topicmill_kernels.text.spans import ZERO, Positions, byte_set, codes, peek
from topicmill_kernels.vector.arrays import Bytes

# (slots, 2): a name's key and its meaning. At most half are taken, and their count is 2^n.
Names = Positions


def _numbered(count: int) -> list[Any]:
    return list(np.arange(1, count + 1, dtype=np.int64))


# The kinds of name, then the meanings that each kind can have. An entity means its code point.
TAG, TEMPLATE, PARAMETER, PREFIX, FILE_OPTION, FILE_TYPE, APPENDIX, ENTITY = _numbered(8)
INLINE_TAG, BLOCK_TAG, HIDDEN_TAG, LITERAL_TAG, GALLERY_TAG = _numbered(5)
SHOWS_FIRST, SHOWS_LAST, SHOWS_ALL = _numbered(3)
CAPTION_PARAMETER, TEXT_PARAMETER = _numbered(2)
FILE_PREFIX, HIDDEN_PREFIX, OTHER_PREFIX = _numbered(3)

# Control bytes that the cleaned text carries; XML allows none of them.
SECTION_MARK, CAPTION_START, CAPTION_END = codes("\x1e\x02\x03")

_LONGEST = 120
_IGNORED = byte_set(" _\t\r\n")


@lean_inline
def _key(text: Bytes, start: int, stop: int, kind: int) -> int:
    """FNV-1a, blind to blanks and to ASCII case, but for entities."""
    key = kind * 0x2545F4914F6CDD1D
    for i in range(start, stop):
        byte = peek(text, i)
        if not _IGNORED[byte]:
            key = (
                key ^ (byte | 32 if 65 <= byte <= 90 and kind != ENTITY else byte)
            ) * 0x100000001B3
    return key | 1


@lean_inline
def _slot(names: Names, key: int) -> int:
    slot = (key ^ key >> 29) >> 1 & len(names) - 1
    while names[slot, 0] != 0 and names[slot, 0] != key:
        slot = slot + 1 & len(names) - 1
    return slot


@lean_helper
def meaning(names: Names, kind: int, text: Bytes, start: int, stop: int) -> int:
    """What text[start:stop] means as a name of `kind`, or 0."""
    if stop - start > _LONGEST:
        return ZERO
    return names[_slot(names, _key(text, start, stop, kind)), 1]


@lean_kernel
def define(names: Names, text: Bytes, offsets: Positions, entries: Positions) -> None:
    """Enter each string under the (kind, meaning) in its row of `entries`."""
    for i in range(len(entries)):
        key = _key(text, offsets[i], offsets[i + 1], entries[i, 0])
        slot = _slot(names, key)
        names[slot, 0], names[slot, 1] = key, entries[i, 1]
