"""Byte strings kept side by side in one array, and the searches that every text kernel needs.

Text is always a writable uint8 array and positions are int64, so each kernel compiles once. For
the same reason constants are NumPy scalars: numba compiles a helper anew for each Python literal.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.cpython.unsafe import numbers
from numpy.typing import NDArray

from topicmill_kernels.jit import lean_helper, lean_inline, lean_kernel
from topicmill_kernels.vector.arrays import Bytes

Positions = NDArray[np.int64]


def codes(characters: str) -> list[Any]:
    """The bytes of ASCII characters, as constants for kernels."""
    return [np.int64(ord(character)) for character in characters]


def byte_set(characters: str) -> NDArray[np.bool_]:
    """A table that is true at the bytes of ASCII `characters`."""
    return np.isin(np.arange(256), codes(characters))


ZERO: Any = np.int64(0)
NEWLINE, SPACE, COLON, SLASH, AMPERSAND, HASH, SEMICOLON = codes("\n :/&#;")
LESS, GREATER, EQUALS, BANG, HYPHEN, QUOTE, APOSTROPHE = codes("<>=!-\"'")
BLANKS = byte_set(" \t\r\n")
DIGITS = byte_set("0123456789")
LETTERS = byte_set("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
_ENDS_URL = byte_set(' "<>[]|') | (np.arange(256) < 32)

trailing_zeros: Any = numbers.trailing_zeros
_memchr: Any = types.ExternalFunction("memchr", types.int64(types.int64, types.int32, types.int64))


class Strings(NamedTuple):
    """String i is data[offsets[i]:offsets[i + 1]]."""

    data: Bytes
    offsets: Positions

    @classmethod
    def of(cls, items: Sequence[bytes], ending: bytes = b"") -> "Strings":
        lengths = np.fromiter(map(len, items), np.int64, len(items)) + len(ending)
        return cls(
            np.frombuffer(bytearray(ending).join([*items, b""]), np.uint8), offsets_of(lengths)
        )

    @classmethod
    def lines(cls, text: bytes | Bytes) -> "Strings":
        """The lines of `text`, each with its newline."""
        data = np.require(np.frombuffer(text, np.uint8), requirements="W")
        return cls(data, np.concatenate(([0], np.flatnonzero(data == NEWLINE) + 1)))

    @classmethod
    def joined(cls, parts: Sequence["Strings"]) -> "Strings":
        lengths = np.concatenate([np.diff(part.offsets) for part in parts])
        return cls(np.concatenate([part.data for part in parts]), offsets_of(lengths))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def take(self, indices: NDArray[Any]) -> "Strings":
        return gather(self.data, self.offsets[indices], self.offsets[indices + 1])

    def tolist(self) -> list[bytes]:
        data = self.data.tobytes()
        return [data[start:stop] for start, stop in pairwise(self.offsets.tolist())]


def offsets_of(lengths: NDArray[Any]) -> Positions:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def gather(data: Bytes, starts: Positions, stops: Positions) -> Strings:
    """Copy out the spans data[starts[i]:stops[i]]."""
    offsets = offsets_of(stops - starts)
    out = np.empty(offsets[-1], np.uint8)
    _gather(data, np.ascontiguousarray(starts), offsets, out)
    return Strings(out, offsets)


@lean_kernel
def _gather(data: Bytes, starts: Positions, offsets: Positions, out: Bytes) -> None:
    for i in range(len(starts)):
        copy(data, starts[i], starts[i] + offsets[i + 1] - offsets[i], out, offsets[i])


@lean_inline
def copy(source: Bytes, start: int, stop: int, out: Bytes, at: int) -> int:
    """Copy source[start:stop] to out[at:], first byte first, and return where it ends."""
    for k in range(stop - start):
        out[np.uint64(at + k)] = source[np.uint64(start + k)]  # unsigned, so that it vectorises
    return at + max(stop - start, 0)


@lean_inline
def peek(text: Bytes, i: int) -> int:
    """The byte at `i`, or 0 past the end."""
    return np.int64(text[np.uint64(i)]) if i < len(text) else ZERO  # type: ignore[return-value]


@lean_inline
def find(text: Bytes, byte: int, start: int, stop: int) -> int:
    """The first position of `byte` in text[start:stop], or else `stop`."""
    count = min(stop, len(text)) - start
    if count <= 0 or start < 0:
        return stop
    base: Any = np.int64(text.ctypes.data)
    found = _memchr(base + start, np.int32(byte), count)
    return found - base if found else stop


@lean_inline
def skip(text: Bytes, members: NDArray[np.bool_], start: int, stop: int) -> int:
    """The first position in text[start:stop] whose byte is not among `members`, or else `stop`."""
    while start < stop and members[text[start]]:
        start += 1
    return start


@lean_helper
def url_end(text: Bytes, i: int, stop: int) -> int:
    """Where the URL that has reached `i` ends. CJK punctuation ends one as a space does."""
    while i < stop and not _ENDS_URL[text[i]]:
        lead = np.int64(text[i]) << 8 | peek(text, i + 1)
        if lead == 0xE380 or lead == 0xEFBC:
            break
        i += 1
    return i


@lean_helper
def numeric_entity(text: Bytes, start: int, stop: int) -> int:
    """The code point that "233" or "xE9" in text[start:stop] names, or else 0."""
    base = 10
    if peek(text, start) | 32 == 120:
        base, start = 16, start + 1
    point = 0
    for i in range(start, min(stop, start + 10)):
        digit = peek(text, i) - 48 if DIGITS[text[i]] else (peek(text, i) | 32) - 87
        if digit < 0 or digit >= base:
            return 0
        point = point * base + digit
    return 0 if point > 0x10FFFF or 0xD800 <= point < 0xE000 else point


@lean_helper
def put_utf8(point: int, out: Bytes, at: int) -> int:
    """Write a code point, and return where it ends."""
    if point < 0x80:
        out[at] = point
        return at + 1
    more = 1 if point < 0x800 else 2 if point < 0x10000 else 3
    out[at] = (0xFF80 >> more) & 0xFF | point >> 6 * more
    for k in range(1, more + 1):
        out[at + k] = 0x80 | point >> 6 * (more - k) & 0x3F
    return at + more + 1
