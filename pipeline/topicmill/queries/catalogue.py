"""A corpus's documents as people know them: by title, excerpt and link."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from topicmill.errors import TopicmillError, without_credentials
from topicmill.store.corpus import Corpus
from topicmill.store.location import Location

_WEB = re.compile(r"https?://[^/\s]", re.IGNORECASE)
_BLOCK_ROWS = 1 << 18
_SUGGESTIONS = 5


@dataclass(frozen=True)
class Card:
    """What is shown of a document. `row` is in the source's order; what is lacking is empty."""

    row: int
    id: str
    title: str
    time: str
    excerpt: str
    link: str


class Catalogue:
    """It takes and gives places in the stored order, as searches do."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._columns: dict[str, NDArray[Any]] = {}

    def cards(self, places: NDArray[np.int64], *, excerpts: bool = True) -> list[Card]:
        ids, titles = self._texts("id", places), self._texts("title", places)
        quoted = self._texts("excerpt" if excerpts or not all(titles) else "", places)
        if base := self._corpus.manifest["base"]:
            links = [wiki_link(base, title) for title in titles]
        else:
            links = [url if _WEB.match(url) else "" for url in self._texts("url", places)]
            links = list(map(without_credentials, links))
        rows = self._corpus.stored.source_rows[places].tolist()
        columns = rows, ids, titles, self._times(places), quoted, links
        return [Card(*values) for values in zip(*columns, strict=True)]

    def place_of(self, column: str, value: str) -> int:
        """The one document with this "title" or "id". A title may be in another case."""
        values = self._held(column)
        if values.dtype.kind == "i":
            is_number = re.fullmatch("0|-?[1-9][0-9]{0,18}", value)
            found = np.flatnonzero(values == int(value) if is_number else [])
        else:
            found = np.flatnonzero(values == value)
        wanted = value.strip().replace("_", " ").lower()
        if column == "title" and not len(found):
            found = self._where("title", lambda titles: np.strings.lower(titles) == wanted)
        if len(found) == 1:
            return int(found[0])
        if len(found):
            ids = ", ".join(self._texts("id", found[:_SUGGESTIONS]))
            raise TopicmillError(
                f"{len(found):,} documents have the {column} {value!r}. Their ids begin {ids}: "
                "choose one with --id."
            )
        hint = ""
        if column == "title":
            like = self._where(column, lambda t: np.strings.find(np.strings.lower(t), wanted) >= 0)
            titles = ", ".join(map(repr, self._texts(column, like[:_SUGGESTIONS])))
            hint = titles and f" Titles that contain it: {titles}."
        raise TopicmillError(f"no document has the {column} {value!r}.{hint}")

    def _held(self, column: str) -> NDArray[Any]:
        """Once searched, a column is kept: decoding ten of its chunks takes as long as a search."""
        if column not in self._columns:
            self._columns[column] = self._corpus.stored.column(column)
        return self._columns[column]

    def _where(self, column: str, test: Any) -> NDArray[np.int64]:
        values = self._held(column)
        starts = range(0, len(values), _BLOCK_ROWS)
        return np.flatnonzero(np.concatenate([test(values[i : i + _BLOCK_ROWS]) for i in starts]))

    def _texts(self, column: str, places: NDArray[np.int64]) -> list[str]:
        if column not in self._corpus.columns or not len(places):
            return [""] * len(places)
        is_held = column == "title" or column in self._columns
        values = (
            self._held(column)[places] if is_held else self._corpus.stored.column(column, places)
        )
        return list(map(str, values.tolist()))

    def _times(self, places: NDArray[np.int64]) -> list[str]:
        kind = self._corpus.time_kind
        if kind not in ("date", "number") or not len(places):
            return [""] * len(places)
        times = self._corpus.stored.column("time", places)
        if kind == "number":
            return ["" if np.isnan(time) else f"{time:.12g}" for time in times]
        known = times[~np.isnat(times)]
        are_years = (known == known.astype("M8[Y]")).all()
        shown = np.datetime_as_string(times, "Y" if are_years else "D").tolist()
        return ["" if time == "NaT" else time for time in shown]


def wiki_link(base: str, title: str) -> str:
    """A page's address, from that of the wiki's main page."""
    if not _WEB.match(base) or not title:
        return ""
    page, _, section = title.replace(" ", "_").partition("_§_")
    main, fragment = Location.shown(base), section and f"#{quote(section)}"
    if "?" in base:
        return f"{main}?title={quote(page, safe='')}{fragment}"
    root = (
        "".join(main.partition("/wiki/")[:2]) if "/wiki/" in main else f"{main.rpartition('/')[0]}/"
    )
    return f"{root}{quote(page, safe='/:(),')}{fragment}"
