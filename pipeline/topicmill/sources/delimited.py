"""CSV and TSV, as spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from topicmill.errors import TopicmillError
from topicmill.settings.ingest import IngestSettings
from topicmill.sources.columns import USUAL_NAMES, Columns, plain_name
from topicmill.sources.files import SourceFile
from topicmill.sources.parts import LONGEST_RECORD, Fields, Notes, TextBatch, batched

_SAMPLE_ROWS = 50
_NO_RECORD = re.compile(r"((grand )?totals?|sum|summe|gesamt)?:?", re.IGNORECASE)  # in a first cell


@dataclass(frozen=True)
class DelimitedPart:
    """A whole file: a quoted line break hides where rows start, so it cannot be cut."""

    file: SourceFile
    delimiter: str
    is_quoted: bool
    header_row: int
    names: tuple[str, ...]
    columns: Columns

    @classmethod
    def of(cls, file: SourceFile, settings: IngestSettings) -> "DelimitedPart":
        """The header is the widest early row, under any separator, that names a column of text."""
        head = file.head()
        wanted = {plain_name(settings.text)} if settings.text else set(USUAL_NAMES["text"])
        candidates = [
            (bool(wanted & {*map(plain_name, row)}), sum(map(bool, row)), -place, delimiter, row)
            for delimiter in ("\t,;|" if ".tsv" in file.path.lower() else ",;\t|")
            for place, row in enumerate(islice(_reader(_lines(head), delimiter), _SAMPLE_ROWS))
            if any(row) and all(len(cell) < 200 for cell in row)
        ]
        if not candidates:
            raise TopicmillError(f"{file.name} has no header row that names its columns.")
        is_named, _, place, delimiter, row = max(candidates, key=lambda found: found[:3])
        if not is_named:  # then prose, with its commas, could pass for the widest row
            first = max(found[2] for found in candidates)
            _, _, place, delimiter, row = max(candidates, key=lambda f: (f[2] == first, f[1]))
        names = _distinct([cell.strip() for cell in row])
        is_quoted = delimiter != "\t" or _quotes_pair_up(head)
        columns = Columns.find([name for name in names if name], settings, file.name)
        return cls(file, delimiter, is_quoted, -place, names, columns)

    @property
    def size(self) -> int:
        return self.file.size

    def read(self, notes: Notes) -> Iterator[TextBatch]:
        return batched(self.columns.documents(self._rows(notes)))

    def _rows(self, notes: Notes) -> Iterator[Fields]:
        quoting = csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE
        reader = _reader(self.file.lines(), self.delimiter, strict=True, quoting=quoting)
        names, line = self.names, 1
        needed = names.index(self.columns.text) + 1
        try:
            header = next(islice(reader, self.header_row, None))
            for row in reader:
                if row != header and any(cell.strip() for cell in row):
                    if len(row) < needed or any(cell.strip() for cell in row[len(names) :]):
                        raise csv.Error(f"it has {len(row)} cells, and the header {len(names)}")
                    row += [""] * (len(names) - len(row))
                    if (
                        row[needed - 1].strip()
                        or needed == 1
                        or not _NO_RECORD.fullmatch(row[0].strip())
                    ):
                        yield {name: cell for name, cell in zip(names, row, strict=False) if name}
                    else:
                        notes.skipped["rows of totals or units"] += 1
                line = reader.line_num + 1
        except csv.Error as error:
            raise TopicmillError(
                f"{self.file.name}, the row at line {max(line, self.header_row + 2):,}: {error}.\n"
                f"Is the file whole? A cell that holds {self.delimiter!r}, a quote or a line break "
                'must be in "quotes", with its own quotes doubled.'
            ) from None


def _lines(text: str) -> Iterator[str]:
    return io.StringIO(text.replace("\0", ""), newline="")


def _reader(lines: Iterator[str], delimiter: str, **options):  # type: ignore[no-untyped-def]
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t", **options)


def _quotes_pair_up(head: str) -> bool:
    """Excel quotes the cells of a TSV as in a CSV; databases leave quotes as they are."""
    try:
        list(_reader(_lines(head), "\t", strict=True))
    except csv.Error as error:
        return "end of data" in str(error)  # the sample stops anywhere
    return True


def _distinct(names: list[str]) -> tuple[str, ...]:
    """Number the repeats of a name. A column without one stays blank, and is left out."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        distinct.append(f"{name}.{seen[name]}" if name and seen[name] else name)
        seen[name] += 1
    return tuple(distinct)
