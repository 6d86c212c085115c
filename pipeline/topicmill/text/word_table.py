"""Distinct byte strings, numbered in order of arrival."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from topicmill_kernels.text.spans import Positions, Strings
from topicmill_kernels.text.words import Ids, hash_spans, number_spans
from topicmill_kernels.vector.arrays import Bytes

_BYTES_PER_WORD = 24


def as_lines(words: Iterable[str]) -> Strings:
    """Words in the form that tables and stores keep them: UTF-8, each ending in a newline."""
    return Strings.lines("\n".join([*words, ""]).encode())


def from_lines(lines: Strings) -> list[str]:
    return lines.data.tobytes().decode().split("\n")[:-1]


def hash_lines(lines: Strings) -> NDArray[np.uint64]:
    return _hashes(lines.data, lines.offsets[:-1], lines.offsets[1:] - 1)


def _hashes(text: Bytes, starts: Positions, stops: Positions) -> NDArray[np.uint64]:
    hashes = np.empty(len(starts), np.uint64)
    hash_spans(text, starts, stops, hashes)
    return hashes


class WordTable:
    """A hash table that the kernels fill without the GIL."""

    def __init__(self, expected: int = 0) -> None:
        self._known = 0
        self._allocate(1 << max(expected, 255).bit_length(), 0)

    def __len__(self) -> int:
        return self._known

    def number(self, text: Bytes, starts: Positions, stops: Positions, add: bool = True) -> Ids:
        """The id of each span of `text`. Without `add`, -1 stands for one that is absent."""
        ids, hashes = np.empty(len(starts), np.int32), _hashes(text, starts, stops)
        done = 0
        while True:
            spans = text, starts[done:], stops[done:], hashes[done:]
            table = self._slots, self._store, self._offsets, self._known
            advance, self._known = number_spans(*spans, *table, add, ids[done:])
            done += advance
            if done == len(starts):
                return ids
            words = self.lines()
            capacity = len(self._offsets) * (2 if words.size + 1 == len(self._offsets) else 1)
            self._allocate(capacity, 2 * len(words.data) + int(stops[done] - starts[done]) + 1)
            self.number_lines(words)

    def number_lines(self, lines: Strings, add: bool = True) -> Ids:
        return self.number(lines.data, lines.offsets[:-1], lines.offsets[1:] - 1, add)

    def lines(self, first: int = 0) -> Strings:
        """The strings from id `first` on."""
        offsets = self._offsets[first : self._known + 1]
        return Strings(self._store[offsets[0] : offsets[-1]], offsets - offsets[0])

    def _allocate(self, capacity: int, least_bytes: int) -> None:
        self._slots = np.zeros((2 * capacity, 3), np.uint64)
        self._store = np.empty(max(capacity * _BYTES_PER_WORD, least_bytes), np.uint8)
        self._offsets = np.zeros(capacity, np.int64)
        self._known = 0
