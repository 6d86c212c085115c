"""Lift the long text out of each line of JSON, so that the parser sees only the short rest."""

import numpy as np

from topicmill_kernels.jit import lean_helper, lean_kernel
from topicmill_kernels.text.spans import (
    BLANKS,
    COLON,
    NEWLINE,
    QUOTE,
    ZERO,
    Positions,
    byte_set,
    codes,
    copy,
    find,
    peek,
    put_utf8,
    skip,
)
from topicmill_kernels.vector.arrays import Bytes

_BACKSLASH, _U, _COMMA, _OPEN_BRACE = codes("\\u,{")
_NESTING = byte_set("{[").astype(np.int64) - byte_set("}]")
_ESCAPES = np.zeros(256, np.int64)
_ESCAPES[codes('"\\/bfnrt')] = codes('"\\/\b\f\n\r\t')
_HEX = np.full(256, -1, np.int64)
_HEX[codes("0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


@lean_helper
def _code_unit(data: Bytes, i: int) -> int:
    """The value of the \\uXXXX at `i`, which is negative if none is there."""
    unit = ZERO if peek(data, i) == _BACKSLASH and peek(data, i + 1) == _U else ZERO - 1
    for k in range(2, 6):
        unit = unit << 4 | _HEX[peek(data, i + k)]
    return unit


@lean_helper
def _string(data: Bytes, i: int, stop: int, out: Bytes, at: int) -> tuple[int, int]:
    """Decode the string whose content starts at `i`. Returns its closing quote or -1, and `at`."""
    quote = ZERO
    while True:
        if quote < i:
            quote = find(data, QUOTE, i, stop)
        escape = find(data, _BACKSLASH, i, quote)
        at = copy(data, i, escape, out, at)
        if escape == quote:
            return quote if quote < stop else -1, at
        point, i = _ESCAPES[peek(data, escape + 1)], escape + 2
        if point == 0:
            point, i = _code_unit(data, escape), escape + 6
            if point >> 10 == 0x36 and _code_unit(data, i) >> 10 == 0x37:  # a surrogate pair
                point, i = 0x10000 + ((point & 0x3FF) << 10 | _code_unit(data, i) & 0x3FF), i + 6
            if point < 0 or point >> 11 == 0x1B:
                return -1, at
        at = put_utf8(point, out, at)


@lean_kernel
def lift_texts(
    data: Bytes, key: Bytes, texts: Bytes, ends: Positions, rest: Bytes
) -> tuple[int, int]:
    """Write each line's string under `key` to `texts`, with a newline, and its end to `ends`.

    `rest` gets the lines with that string emptied, each followed by a comma. Returns the number
    of lines and the length of `rest`; or -1 lines, unless each is an object with one such string.
    texts, rest: a byte longer than `data`.
    """
    line, count, at, rest_at = ZERO, ZERO, ZERO, ZERO
    while line < len(data):
        stop = find(data, NEWLINE, line, len(data))
        first, line = skip(data, BLANKS, line, stop), stop + 1
        if first == stop:
            continue
        i, kept_from, depth, found, is_wanted = first, first, 0, 0, False
        while i < stop and (depth or i == first):
            if data[i] == QUOTE:
                start = i + 1
                i, end = _string(data, start, stop, texts, at)
                if i < 0:
                    return -1, 0
                if is_wanted:
                    rest_at = copy(data, kept_from, start, rest, rest_at)
                    texts[end] = NEWLINE
                    kept_from, at, found, is_wanted = i, end + 1, found + 1, False
                elif depth == 1 and end - at == len(key):
                    same = 0
                    while same < len(key) and texts[at + same] == key[same]:
                        same += 1
                    after = skip(data, BLANKS, i + 1, stop)
                    is_wanted = same == len(key) and peek(data, after) == COLON
                    if is_wanted and peek(data, skip(data, BLANKS, after + 1, stop)) != QUOTE:
                        return -1, 0
            depth += _NESTING[data[i]]
            i += 1
        is_whole = data[first] == _OPEN_BRACE and depth == 0 and skip(data, BLANKS, i, stop) == stop
        if not is_whole or found != 1 or count == len(ends):
            return -1, 0
        rest_at = copy(data, kept_from, i, rest, rest_at)
        rest[rest_at], ends[count] = _COMMA, at
        rest_at, count = rest_at + 1, count + 1
    return count, rest_at
