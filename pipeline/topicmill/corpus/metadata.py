"""Documents' metadata: JSON lines in the shards, and typed columns in the corpus.

A column's type follows from all of its values, so each shard reports the sorts that it saw.
"""

import json
import re
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic_core import PydanticSerializationError, from_json, to_json

from topicmill.errors import TopicmillError
from topicmill.sources.dates import parse_timestamps
from topicmill.sources.parts import Fields
from topicmill_kernels.vector.arrays import Bytes

MAX_COLUMNS = 1000
DTYPES = {"integer": np.int64, "date": np.int64, "number": np.float64, "boolean": bool, "text": str}

_SORTS = {float: "number", bool: "boolean", type(None): "missing"}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+|(\.[0-9]+)?[eE][-+][0-9]+)")
_BLANK = ("", "NA", "NaN", "N/A", "n/a", "#N/A", None)

Sorts = dict[str, set[str]]


def to_records(rows: Iterable[Fields]) -> bytes:
    return b"".join(_to_json(row) + b"\n" for row in rows)


def from_records(records: Bytes) -> list[Fields]:
    return from_json(b"[%b]" % records[:-1].tobytes().replace(b"\n", b","), cache_strings="keys")


def sorts_of(rows: list[Fields], *, is_untyped: bool) -> Sorts:
    """The sorts of value in each column. In a CSV, which `is_untyped`, numbers are told by form."""
    sorts = {}
    for name in _limited(dict.fromkeys(chain.from_iterable(rows))):
        values = [row.get(name) for row in rows]
        if is_untyped:
            values = [_typed(cell) for cell in set(values)]
        types = set(map(type, values))
        sorts[name] = {_SORTS.get(kind, "text") for kind in types - {int}}
        if int in types:
            bits = max(value.bit_length() for value in values if type(value) is int)
            sorts[name].add("integer" if bits <= 53 else "long" if bits <= 63 else "text")
    return sorts


def merge_sorts(parts: list[Sorts]) -> Sorts:
    names = _limited(dict.fromkeys(chain.from_iterable(parts)))
    return {name: set().union(*(part.get(name, {"missing"}) for part in parts)) for name in names}


def kind_of(name: str, sorts: set[str]) -> str:
    """The narrowest kind of column that loses none of these sorts of value."""
    if name != "title" and sorts <= {"integer", "long"}:
        return "integer"
    if name in ("id", "title") or sorts == {"missing"}:
        return "text"
    if sorts <= {"integer", "number", "missing"}:
        return "number"
    return "boolean" if sorts == {"boolean"} else "text"


def as_column(values: list[Any], kind: str) -> NDArray[Any]:
    if kind == "text":
        texts = [value if type(value) is str else _as_text(value) for value in values]
        return np.array(texts, np.dtypes.StringDType())
    if kind == "date":
        return parse_timestamps(values).view(np.int64)
    if kind == "number":
        return np.array([np.nan if value in _BLANK else float(value) for value in values])
    return np.array(list(map(int, values)), DTYPES[kind])


def _to_json(row: Fields) -> bytes:
    try:
        return to_json(row, inf_nan_mode="null", fallback=str)
    except (PydanticSerializationError, ValueError):  # text or bytes that are not Unicode
        return json.dumps(row, ensure_ascii=False, default=str).encode(errors="replace")


def _as_text(value: Any) -> str:
    return "" if value is None else to_json(value).decode()


def _typed(cell: Any) -> Any:
    if cell in _BLANK:
        return None
    return (
        int(cell) if _INTEGER.fullmatch(cell) else float(cell) if _DECIMAL.fullmatch(cell) else cell
    )


def _limited(names: dict[str, None]) -> dict[str, None]:
    if len(names) > MAX_COLUMNS:
        raise TopicmillError(f"the table has over {MAX_COLUMNS:,} columns. Keep those you need.")
    return names
