"""Results as aligned text or as JSON."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Names from a user's file must not drive the terminal."""
    return _CONTROLS.sub("�", text)


@dataclass(frozen=True)
class Table:
    """`formats` names the columns, each with a format for numbers or "" for text and word lists.

    `notes` are further named values: lines below the text, or keys beside "rows" in JSON.
    `headings` replace the names of columns in text.
    """

    formats: Mapping[str, str]
    rows: Sequence[Sequence[Any]]
    notes: Mapping[str, Any] = field(default_factory=dict)
    headings: Mapping[str, str] = field(default_factory=dict)

    def print(self, *, as_json: bool = False) -> None:
        if as_json:
            rows = [dict(zip(self.formats, row, strict=True)) for row in self.rows]
            value = {"rows": rows, **self.notes} if self.notes else rows
            print(json.dumps(value, ensure_ascii=False, indent=2, default=lambda x: x.tolist()))
            return
        formats = list(self.formats.values())
        head = [self.headings.get(name, name) for name in self.formats]
        lines = [head, *(list(map(_cell, row, formats)) for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            cells = zip(line, widths, formats, strict=True)
            print("  ".join(c.rjust(w) if f else c.ljust(w) for c, w, f in cells).rstrip())
        for name, value in self.notes.items():
            print(f"{name}: {_cell(value, '')}")


def _cell(value: Any, number_format: str) -> str:
    if value is None:
        return "-"
    if isinstance(value, list | dict):
        return " ".join(str(word).replace(" ", "_") for word in value)
    return printable(format(value, number_format))
