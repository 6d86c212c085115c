"""Write tables as CSV or Parquet, a block of rows at a time."""

import csv
import re
import sys
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import IO, Any

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.store.manifests import PathLike
from topicmill.store.single_files import ending_of, writing

TableBlock = Mapping[str, Any]  # columns by name, as arrays or lists

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"-\d+(\.\d+)?")
_DIGITS = 6


def write_table(blocks: Iterable[TableBlock], path: PathLike | None, *, overwrite: bool) -> None:
    """To a .csv or .parquet file; or as CSV to standard output."""
    if path is None:
        return _write_csv(blocks, sys.stdout)
    if ending_of(path) not in (".csv", ".parquet"):
        raise TopicmillError("a table's file must end in .csv or .parquet.")
    with writing(path, overwrite=overwrite) as local:
        if ending_of(path) == ".parquet":
            return _write_parquet(blocks, local)
        with open(local, "w", encoding="utf-8", newline="") as file:
            return _write_csv(blocks, file)


def as_text(cell: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _write_csv(blocks: Iterable[TableBlock], file: IO[str]) -> None:
    # All text is quoted, since some spreadsheets split cells at semicolons too.
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for number, block in enumerate(blocks):
        if not number:
            writer.writerow(map(as_text, block))
        writer.writerows(zip(*map(_cells, block.values()), strict=True))


def _cells(column: Any) -> list[Any]:
    kind = column.dtype.kind if isinstance(column, np.ndarray) else "O"
    if kind == "M":
        return np.where(np.isnat(column), "", np.datetime_as_string(column)).tolist()
    if kind == "f":
        values = _rounded(column) if column.dtype == np.float32 else column
        return np.ma.masked_array(values, np.isnan(values)).tolist()
    if kind in "iub":
        return column.tolist()
    return [as_text(cell) if isinstance(cell, str) else cell for cell in column]


def _rounded(column: np.ndarray) -> np.ndarray:
    """To the digits that float32 has, without the noise that widening it would print."""
    values = column.astype(np.float64)
    scale = 10 ** (_DIGITS - 1 - np.floor(np.log10(np.fmax(np.abs(values), 1e-15))))
    return np.round(values * scale) / scale


def _write_parquet(blocks: Iterable[TableBlock], path: str) -> None:
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise TopicmillError("Parquet needs pyarrow: install topicmill[parquet].") from None

    def plain(column: Any) -> Any:
        return (
            column.tolist()
            if isinstance(column, np.ndarray) and column.dtype.kind == "T"
            else column
        )

    tables = (pyarrow.table({k: plain(v) for k, v in block.items()}) for block in blocks)
    first = next(tables)
    with parquet.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
