"""Read a bzip2 file from any byte, with no index and no prior pass.

Each block starts with a 48-bit mark and each stream ends with another, at any bit. A reader finds
the marks and wraps each block as a stream of its own, which checks the block's CRC and that the
next mark follows it exactly, so no damage can hide a block.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import indexed_bzip2
import numpy as np

from topicmill.sources.files import SourceFile

_BLOCK, _END = 0x314159265359, 0x177245385090
_MARK_BITS, _CRC_BITS = 48, 32
_HEADER = re.compile(rb"BZh[1-9]")
_READ_BYTES = 2 << 20
_LONGEST_BLOCK = 4 << 20  # twice what the format can reach
_MAX_CHANCE_MARKS = 3  # in one block
_readers: set[object] = set()  # at work in this process


def _byte_pairs() -> dict[int, list[tuple[int, int]]]:
    """For each pair of whole bytes in a mark, the bits of the mark before it, and the mark."""
    pairs: dict[int, list[tuple[int, int]]] = {}
    for mark in (_BLOCK, _END):
        for before in range(32):
            pairs.setdefault(mark >> (32 - before) & 0xFFFF, []).append((before, mark))
    return pairs


_PAIRS = _byte_pairs()
_IS_PAIR = np.isin(np.arange(1 << 16), list(_PAIRS))


@dataclass(frozen=True)
class _Segment:
    """The bits from one mark to the next. `data` starts with the byte that holds bit `start`."""

    mark: int
    start: int
    stop: int
    data: bytes
    is_last: bool = False

    def __add__(self, other: "_Segment") -> "_Segment":
        data = self.data[: other.start // 8 - self.start // 8] + other.data
        return _Segment(self.mark, self.start, other.stop, data, other.is_last)


def _bits(data: bytes, start: int, count: int) -> int:
    window = data[start // 8 : (start + count + 7) // 8]
    return int.from_bytes(window) >> -(start + count) % 8 & (1 << count) - 1


def _find_marks(data: bytes) -> list[tuple[int, int]]:
    """A mark covers a pair of bytes that starts at a multiple of four, so test only those."""
    pairs = np.frombuffer(data, ">u2", len(data) // 2)[::2]
    places = np.flatnonzero(_IS_PAIR.take(pairs))
    return sorted(
        (bit, mark)
        for place, pair in zip(places.tolist(), pairs[places].tolist(), strict=True)
        for before, mark in _PAIRS[pair]
        if 0 <= (bit := 32 * place - before) <= 8 * len(data) - _MARK_BITS
        and _bits(data, bit, _MARK_BITS) == mark
    )


def _segments(file: SourceFile, start: int, stop: int) -> Iterator[_Segment]:
    marks: list[tuple[int, int]] = []
    base, data = start, b""
    while (end := base + len(data)) < file.size:
        data += file.read(end, end + (_READ_BYTES if end < stop else _READ_BYTES // 4))
        marks = [found for found in _find_marks(data) if not marks or found[0] >= marks[-1][0] % 8]
        for (bit, mark), (next_bit, _) in zip(marks, marks[1:], strict=False):  # noqa: RUF007
            covering = data[bit // 8 : (next_bit + 7) // 8]
            yield _Segment(mark, 8 * base + bit, 8 * base + next_bit, covering)
        if marks:
            base, data = base + marks[-1][0] // 8, data[marks[-1][0] // 8 :]
        if len(data) > _LONGEST_BLOCK:
            raise file.corrupt(f"after byte {base:,}", "no bzip2 block follows")
    if marks:
        yield _Segment(marks[-1][1], 8 * base + marks[-1][0] % 8, 8 * file.size, data, is_last=True)


def _as_stream(block: _Segment) -> bytes:
    shift, size = block.start % 8, block.stop - block.start
    stored = np.frombuffer(block.data + b"\0", np.uint8)
    aligned = (stored[:-1] << shift | stored[1:] >> 8 - shift if shift else stored).tobytes()
    crc = _bits(aligned, _MARK_BITS, _CRC_BITS)
    spare = size % 8
    tail = (_bits(aligned, size - spare, spare) << _MARK_BITS | _END) << _CRC_BITS | crc
    ending = (tail << -spare % 8).to_bytes(10 + bool(spare))
    return b"".join((b"BZh9", aligned[: size // 8], ending))


def _decode(segment: _Segment, room: memoryview) -> bytes | None:
    """A segment's text, which is empty for the end of a stream; None if it is not what it seems."""
    if segment.mark == _END:
        after = (segment.start % 8 + _MARK_BITS + _CRC_BITS + 7) // 8
        if segment.is_last:
            return b"" if len(segment.data) >= after and not any(segment.data[after:]) else None
        return b"" if _HEADER.fullmatch(segment.data, after) and segment.stop % 8 == 0 else None
    if segment.is_last:
        return None
    try:
        # Only its parallel decoder lets go of the GIL, and that is a fifth slower on one block.
        threads = 2 if len(_readers) > 1 else 1
        with indexed_bzip2.open(io.BytesIO(_as_stream(segment)), parallelization=threads) as stream:
            size = stream.readinto(room)  # twice as fast as read(), which faults in new pages
            return bytes(room[:size]) + (stream.read() if size == len(room) else b"")
    except (RuntimeError, ValueError, IndexError):
        return None


def blocks(file: SourceFile, start: int, stop: int) -> Iterator[tuple[bytes, int]]:
    """The text of each block whose mark is at byte `start` or later, with that byte's place.

    The caller stops reading some way past `stop`.
    """
    _readers.add(reader := object())
    try:
        yield from _checked_blocks(file, start, stop)
    finally:
        _readers.remove(reader)


def _checked_blocks(file: SourceFile, start: int, stop: int) -> Iterator[tuple[bytes, int]]:
    sure = start == 0  # elsewhere the first mark may be chance; the range before checks it
    expected, room = 32, memoryview(bytearray(_LONGEST_BLOCK))
    pending: list[_Segment] = []
    for segment in _segments(file, start, stop):
        if start == 0 and expected == 32 and segment.start != expected:
            raise file.corrupt("at byte 4", "no bzip2 block starts there")
        expected = segment.stop
        pending = [*(earlier + segment for earlier in pending), segment]
        for candidate in pending[:1] if sure else pending:
            if (text := _decode(candidate, room)) is not None:
                yield text, candidate.start // 8
                sure, pending = True, []
                break
        if len(pending) > _MAX_CHANCE_MARKS:
            break
    if pending and (sure or len(pending) > _MAX_CHANCE_MARKS):
        place = pending[0].start // 8
        if len(pending) == 1:
            raise file.truncated(f"at byte {file.size:,}, in the bzip2 block from byte {place:,}")
        raise file.corrupt(f"at byte {place:,}", "the bzip2 block there does not decode")


def check_ending(file: SourceFile) -> None:
    """Refuse a cut file at once, rather than when the work reaches its end."""
    tail = file.read(max(0, file.size - 11), file.size)
    if any(tail) and not any(mark == _END for _, mark in _find_marks(tail)):
        raise file.truncated(f"inside a bzip2 block at byte {file.size:,}")
