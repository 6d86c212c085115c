"""JSON Lines, Parquet, and tables in memory."""

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import Any

import numpy as np
from pydantic_core import from_json

from topicmill.errors import TopicmillError
from topicmill.settings.ingest import IngestSettings
from topicmill.sources.columns import Columns
from topicmill.sources.files import SourceFile
from topicmill.sources.parts import LONGEST_RECORD, Fields, Notes, TextBatch, batched
from topicmill.sources.ranges import LARGEST_PART, ByteRange, Records
from topicmill_kernels.text.json_lines import lift_texts
from topicmill_kernels.text.spans import Strings

_SAMPLE_ROWS = 100


@dataclass(frozen=True)
class RowsPart:
    """Rows that are already in memory."""

    rows: list[Fields]
    columns: Columns
    size: int

    def read(self, notes: Notes) -> Iterator[TextBatch]:
        return batched(self.columns.documents(self.rows))


@dataclass(frozen=True)
class JsonLinesPart:
    source: ByteRange
    columns: Columns

    @property
    def size(self) -> int:
        return self.source.stop - self.source.start

    def read(self, notes: Notes) -> Iterator[TextBatch]:
        # Lines pass so quickly that, in the usual batches, threads mostly wait for the GIL.
        for records in replace(self.source, batch_scale=4).records(b"\n", notes):
            if lifted := _lifted(records.data, self.columns):
                yield lifted
            else:
                yield from batched(self.columns.documents(_json_rows(records, notes)))


def json_columns(file: SourceFile, settings: IngestSettings) -> Columns | None:
    """The columns that a file's first rows have, or None if it has no rows."""
    first = next(ByteRange(file, 0, file.size, settings.allow_truncated).records(b"\n", Notes()))
    rows = islice(_json_rows(first, Notes()), _SAMPLE_ROWS)
    names = {name: None for row in rows for name in row}
    return Columns.find(list(names), settings, file.name) if names else None


def json_array(file: SourceFile) -> list[Fields]:
    """The rows of a file that is one JSON array, which has to be read whole."""
    text = ""
    for chunk, _ in file.text():
        text += chunk
        if len(text) > LONGEST_RECORD:
            raise TopicmillError(f"{file.name} is one huge JSON array. Save it as JSON Lines.")
    try:
        return [_as_row(value) for value in _loads(text.encode())]
    except (ValueError, RecursionError) as error:
        raise TopicmillError(f"{file.name} is not an array of JSON objects: {error}.") from None


def _lifted(lines: bytearray, columns: Columns) -> TextBatch | None:
    """The documents, with texts decoded by a kernel; None if a line is out of the ordinary."""
    data, key = np.frombuffer(lines, np.uint8), Strings.of([columns.text.encode()]).data
    texts, rest = np.empty((2, len(data) + 1), np.uint8)
    offsets = np.zeros(len(data) // 32 + 2, np.int64)
    count, size = lift_texts(data, key, texts, offsets[1:], rest)
    if count <= 0:
        return None
    try:
        if not lines.isascii():
            lines.decode()
        rows = from_json(b"[%b]" % rest[: size - 1].tobytes(), cache_strings="keys")
    except ValueError:
        return None
    fields = [metadata for _, metadata in columns.documents(rows)]
    return TextBatch(Strings(texts[: offsets[count]], offsets[: count + 1]), fields)


def _json_rows(records: Records, notes: Notes) -> Iterator[Fields]:
    lines = io.BytesIO(records.data).readlines()
    for index, line in enumerate(lines):
        try:
            row = None if line.isspace() else _as_row(_loads(line))
        except (ValueError, RecursionError) as error:
            if records.source.allow_truncated and records.is_last and index == len(lines) - 1:
                notes.truncated.add(records.source.file.name)
                return
            offset = sum(map(len, lines[:index]))
            raise _bad_line(records, offset, index, error) from None
        if row:
            yield row


def _loads(line: bytes) -> Any:
    try:
        return from_json(line, cache_strings="keys")
    except ValueError:  # it refuses half a surrogate pair, which text cut at a fixed length has
        value = json.loads(line.decode(), strict=False)
        return from_json(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _as_row(value: Any) -> Fields:
    if not isinstance(value, dict | str):
        raise ValueError(f"expected an object, found {type(value).__name__}")
    return value if isinstance(value, dict) else {"text": value}


def _bad_line(records: Records, offset: int, index: int, error: Exception) -> TopicmillError:
    file = records.source.file
    place = records.place(offset)
    if records.source.start == 0:  # lines are counted only now, by reading up to here again
        earlier = takewhile(lambda other: other != records, records.source.records(b"\n", Notes()))
        line = sum(other.data.count(b"\n") for other in earlier) + index + 1
        place = f"in line {line:,}"
    if isinstance(error, UnicodeDecodeError):
        return file.not_text(place)
    cause = (
        f"{error.msg} (column {error.colno})" if isinstance(error, json.JSONDecodeError) else error
    )
    return TopicmillError(
        f"{file.name} is not JSON Lines {place}: {cause}.\n"
        "Each line must be one JSON object. If the file is cut short, pass --allow-truncated."
    )


@dataclass(frozen=True)
class ParquetPart:
    file: SourceFile
    row_groups: list[int]
    columns: Columns
    size: int

    @classmethod
    def all_of(
        cls, file: SourceFile, settings: IngestSettings, workers: int
    ) -> list["ParquetPart"]:
        with _parquet(file) as table:
            columns = Columns.find(table.schema_arrow.names, settings, file.name)
            groups = range(table.num_row_groups)
            size = sum(table.metadata.row_group(group).total_byte_size for group in groups)
        count = min(len(groups), max(workers, size // LARGEST_PART))
        shares = [
            groups[len(groups) * i // count : len(groups) * (i + 1) // count] for i in range(count)
        ]
        return [cls(file, list(share), columns, file.size // count) for share in shares]

    def read(self, notes: Notes) -> Iterator[TextBatch]:
        with _parquet(self.file) as table:
            batches = table.iter_batches(1024, self.row_groups, use_threads=False)
            rows = (row for batch in batches for row in batch.to_pylist())
            yield from batched(self.columns.documents(rows))


@contextmanager
def _parquet(file: SourceFile) -> Iterator[Any]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise TopicmillError(f"{file.name} needs pyarrow: install topicmill[parquet].") from None
    try:
        with file.fs.open(file.path, "rb") as stored:
            yield parquet.ParquetFile(stored, page_checksum_verification=True)
    except (ArrowException, OSError) as error:
        raise file.corrupt("or cut short", str(error).strip().rstrip(".")) from None
