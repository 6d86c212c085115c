"""Byte ranges of a file, each of which gives exactly the records that start in it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from topicmill.errors import TopicmillError
from topicmill.sources import bzip2
from topicmill.sources.files import SourceFile, Truncated
from topicmill.sources.parts import BATCH_BYTES, LONGEST_RECORD, Notes

# Of text. Larger parts repeat fewer words between them; smaller ones need less memory.
SMALLEST_PART, LARGEST_PART = 2 << 20, 96 << 20
COMPRESSION_RATIO = 4
_SHRINK_FROM = 16 << 20


@dataclass(frozen=True)
class Records:
    """Whole records, but for the last of a file that is cut short."""

    data: bytearray
    source: "ByteRange"
    start: int  # in a plain file the place of data[0]; otherwise about how far reading has got
    is_last: bool = False
    is_cut: bool = False

    def place(self, offset: int) -> str:
        file = self.source.file
        is_exact = file.splits and not file.compression
        return f"at byte {self.start + offset:,}" if is_exact else f"near byte {self.start:,}"


@dataclass(frozen=True)
class ByteRange:
    file: SourceFile
    start: int
    stop: int
    allow_truncated: bool = False
    batch_scale: int = 1

    def records(
        self, marker: bytes, notes: Notes, shrink: Callable[[bytearray], bytearray] | None = None
    ) -> Iterator[Records]:
        """A record runs from a `marker` to the next, so every byte has one reader.

        What precedes the first marker belongs to the first range. `shrink` may shorten a long,
        unfinished record.
        """
        data = bytearray()
        begun, is_cut = self.start == 0, False
        foreign = -1  # how many bytes at the end of `data` lie past this range, once any do
        searched, shrink_at, end, place = 1, _SHRINK_FROM, self.start, self.start

        def whole(stop: int, **ending: bool) -> Records:
            is_plain = self.file.splits and not self.file.compression
            return Records(data[:stop], self, end - len(data) if is_plain else place, **ending)

        try:
            for chunk, place in self._chunks():
                data += chunk
                end += len(chunk)
                if self.file.splits and place >= self.stop:
                    foreign = max(foreign, 0) + len(chunk)
                if not begun:
                    first = data.find(marker)
                    begun = first >= 0
                    del data[: first if begun else 1 - len(marker) or len(data)]
                    if foreign >= len(data):
                        return
                    if not begun:
                        continue
                if foreign >= 0:
                    after = data.find(marker, max(len(data) - foreign, searched - 1))
                    if after >= 0:
                        yield whole(after)
                        return
                if len(data) >= BATCH_BYTES * self.batch_scale:
                    if (last := data.rfind(marker, searched)) > 0:
                        yield whole(last)
                        del data[:last]
                        shrink_at = _SHRINK_FROM
                    elif shrink and len(data) > shrink_at:
                        data = shrink(data)
                        foreign, shrink_at = (
                            min(foreign, len(data) - 1),
                            _SHRINK_FROM + 2 * len(data),
                        )
                    if len(data) > LONGEST_RECORD:
                        raise self._too_long(place)
                    searched = max(1, len(data) - len(marker) + 1)
        except Truncated:
            if not self.allow_truncated:
                raise
            notes.truncated.add(self.file.name)
            is_cut = True
        if begun:
            yield whole(len(data), is_last=True, is_cut=is_cut)

    def _chunks(self) -> Iterator[tuple[bytes, int]]:
        """UTF-8 from `start` to the end, in chunks, each with its place in the stored file."""
        if not self.file.splits:
            yield from ((text.encode(), place) for text, place in self.file.text())
        elif self.file.compression:
            yield from bzip2.blocks(self.file, self.start, self.stop)
        else:
            start, step = self.start, BATCH_BYTES * self.batch_scale
            while start < self.file.size:
                stop = min(start + step, self.stop) if start < self.stop else start + (1 << 17)
                yield self.file.read(start, stop), start
                start = stop

    def _too_long(self, place: int) -> TopicmillError:
        return TopicmillError(
            f"{self.file.name} has a page or line of over {LONGEST_RECORD >> 20} MB "
            f"before byte {place:,}, which is more than a document may be."
        )


def text_size(file: SourceFile) -> int:
    """An estimate, from the name alone."""
    is_packed = file.path.lower().endswith((".bz2", ".gz", ".xz", ".zst"))
    return file.size * (COMPRESSION_RATIO if is_packed else 1)


def part_count(size: int, workers: int) -> int:
    """How many parts `size` bytes of text make: whole rounds of the workers, unless it is small."""
    rounds = -(-size // (LARGEST_PART * workers))
    return max(1, min(rounds * workers, size // SMALLEST_PART))


def cuts(size: int, count: int) -> list[int]:
    return [size * part // count for part in range(count + 1)]


def byte_ranges(files: list[SourceFile], workers: int, allow_truncated: bool) -> list[ByteRange]:
    total = sum(map(text_size, files))
    share = max(1, total) / part_count(total, workers)
    ranges = []
    for file in files:
        if file.splits and file.compression and not allow_truncated:
            bzip2.check_ending(file)
        count = max(1, round(text_size(file) / share)) if file.splits else 1
        ranges += [
            ByteRange(file, start, stop, allow_truncated)
            for start, stop in pairwise(cuts(file.size, count) if file.splits else (0, file.size))
        ]
    return ranges
