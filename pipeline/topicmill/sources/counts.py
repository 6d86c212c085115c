"""Ready counts: LDA-C, UCI bag-of-words and Matrix Market."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from topicmill.errors import TopicmillError
from topicmill.sources.files import SourceFile
from topicmill.sources.parts import CountBatch, Notes
from topicmill_kernels.text.spans import Strings, offsets_of

MAX_UNSORTED = 50_000_000  # entries; a larger file must list them document by document
LARGEST = 2**31 - 1
_MAX_UNNAMED_TERMS = 10_000_000
_MAX_DOCUMENTS = 100_000_000
_LINES_AT_ONCE = 200_000
_ENTRIES_AT_ONCE = 4_000_000

Coordinates = NDArray[np.int32]  # (entries, 3): document, term and count, from 0


@dataclass(frozen=True)
class CountsPart:
    """Terms are named by the lines of `vocabulary`, or else by their numbers."""

    file: SourceFile
    format: str
    vocabulary: SourceFile | None

    @property
    def size(self) -> int:
        return self.file.size

    def read(self, notes: Notes) -> Iterator[CountBatch]:
        names = None
        if self.vocabulary:
            names = "".join(self.vocabulary.lines()).rstrip().replace("\r\n", "\n").split("\n")
        reader = self._ldac if self.format == "ldac" else self._coordinates
        for table, documents in reader(None if names is None else len(names)):
            terms = table[:, 1]
            size = int(terms.max(initial=-1)) + 1
            if size > (_MAX_UNNAMED_TERMS if names is None else len(names)):
                known = (
                    f"{self.vocabulary.name} is too short" if self.vocabulary else "it is unnamed"
                )
                raise self._fault(f"it uses term number {size:,}, and {known}")
            words = (name.strip() or "(blank)" for name in names or map(str, range(size)))
            lines = Strings.lines("".join(f"{word}\n" for word in words).encode())
            table = table[table[:, 2] > 0]
            table = table[np.argsort(table[:, 0], kind="stable")]
            lengths = np.bincount(table[:, 0] - documents.start, minlength=len(documents))
            yield CountBatch(lines, offsets_of(lengths), table[:, 1].copy(), table[:, 2].copy())

    def _ldac(self, n_terms: int | None) -> Iterator[tuple[Coordinates, range]]:
        """A line is a document: how many terms it has, then term:count for each."""
        rows: list[NDArray[np.int32]] = []
        size = 0
        for number, line in enumerate(self.file.lines(), 1):
            if cells := line.replace(":", " ").split():
                values = self._integers([" ".join(cells)], number)[0]
                if len(values) != 2 * int(values[0]) + 1 or line.count(":") != values[0]:
                    raise self._fault(
                        f"line {number:,} does not have the {values[0]} terms it counts"
                    )
                rows.append(np.insert(values[1:].reshape(-1, 2), 0, len(rows), axis=1))
                size += len(values) // 2 + 1
            if size >= _ENTRIES_AT_ONCE:
                yield np.concatenate(rows), range(len(rows))
                rows, size = [], 0
        if rows:
            yield np.concatenate(rows), range(len(rows))

    def _coordinates(self, n_terms: int | None) -> Iterator[tuple[Coordinates, range]]:
        """After a header of the numbers of documents, terms and entries, a line is an entry."""
        lines = self.file.lines()
        (n_documents, width, n_entries), number = self._header(lines)
        is_transposed = n_terms == n_documents != width  # terms as rows, as R's tm writes them
        if is_transposed:
            n_documents, width = width, n_documents
        if n_terms not in (None, width) or n_documents > _MAX_DOCUMENTS:
            raise self._fault(
                f"it is {n_documents:,} by {width:,}, with {n_terms or 0:,} terms named"
            )
        held, done, seen = [np.empty((0, 3), np.int32)], 0, 0
        while batch := list(islice(lines, _LINES_AT_ONCE)):
            table = self._integers(batch, number + 1, width=3) - np.array([1, 1, 0], np.int32)
            table = table[:, [1, 0, 2]] if is_transposed else table
            if (table < 0).any() or (table[:, :2] >= (n_documents, width)).any():
                raise self._fault(f"an entry after line {number:,} lies outside the matrix")
            if (table[:, 0] < done).any():
                raise self._fault(f"over {MAX_UNSORTED:,} entries must be sorted by document")
            held.append(table)
            number, seen = number + len(batch), seen + len(table)
            if n_entries > MAX_UNSORTED and sum(map(len, held)) >= _ENTRIES_AT_ONCE:
                table = np.concatenate(held)
                last = int(table[-1, 0])
                yield table[table[:, 0] < last], range(done, last)
                held, done = [table[table[:, 0] >= last]], last
        if seen != n_entries:
            raise self._fault(
                f"it ends after {seen:,} entries, and its header counts {n_entries:,}"
            )
        yield np.concatenate(held), range(done, n_documents)

    def _header(self, lines: Iterator[str]) -> tuple[list[int], int]:
        cells: list[str] = []
        for number, line in enumerate(chain(lines, ["? ? ?"]), 1):
            words = line.lower().split()
            if words[:1] == ["%%matrixmarket"]:
                if words[2:] not in [
                    ["coordinate", kind, "general"] for kind in ("real", "integer")
                ]:
                    raise self._fault("only general coordinate matrices of numbers hold counts")
            elif not line.startswith("%"):
                cells += words
            if len(cells) >= 3:
                if len(cells) == 3 and all(cell.isdecimal() for cell in cells):
                    return [int(cell) for cell in cells], number
                break
        raise self._fault("it does not start with the numbers of documents, terms and entries")

    def _integers(self, lines: list[str], first: int, width: int | None = None) -> Coordinates:
        text = "".join(lines)
        if not text.strip():
            return np.empty((0, 3), np.int32)
        try:
            values = np.loadtxt(io.StringIO(text, None), ndmin=2, comments=None)
            is_count = (values >= 0) & (values <= LARGEST) & (values == np.floor(values))
            if width in (None, values.shape[1]) and is_count.all():
                return values.astype(np.int32)
        except ValueError:
            pass
        if len(lines) > 1:  # halve the lines until the one at fault is found
            middle = len(lines) // 2
            self._integers(lines[:middle], first, width)
            self._integers(lines[middle:], first + middle, width)
        expected = f"{width or 'all'} whole numbers from 0 to {LARGEST:,}"
        raise self._fault(f"line {first:,} is not {expected}: {text.strip()[:60]!r}")

    def _fault(self, cause: str) -> TopicmillError:
        name = {"ldac": "LDA-C", "uci": "UCI bag-of-words", "mm": "Matrix Market"}[self.format]
        return TopicmillError(f"{self.file.name} cannot be read as {name} counts: {cause}.")
