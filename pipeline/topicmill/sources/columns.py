"""Which columns of a table hold its text, ids, titles and times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from topicmill.errors import TopicmillError
from topicmill.settings.ingest import IngestSettings
from topicmill.sources.parts import WHEN, Fields

USUAL_NAMES = {
    "text": ("text", "body", "content", "contents", "document", "abstract"),
    "id": ("id",),
    "title": ("title",),
    "time": ("date", "datetime", "timestamp", "time", "year"),
}
# A corpus has columns of its own by these names, so a table's get a prefix.
_RESERVED = ("id", "title", "time", "position", "tokens", "excerpt", "parent")


def plain_name(name: str) -> str:
    return name.strip().casefold()


@dataclass(frozen=True)
class Columns:
    """The name of each such column in one table, if it has one."""

    text: str
    id: str | None
    title: str | None
    time: str | None

    @classmethod
    def find(cls, names: Sequence[str], settings: IngestSettings, table: str) -> "Columns":
        by_plain_name = {plain_name(name): name for name in reversed(names)}
        listed = ", ".join(map(repr, names[:30]))

        def choose(role: str) -> str | None:
            asked = getattr(settings, role)
            if asked in names:
                return asked
            wanted = USUAL_NAMES[role] if asked is None else (plain_name(asked),)
            found = next((by_plain_name[name] for name in wanted if name in by_plain_name), None)
            if found is None and asked not in (None, "none"):
                raise TopicmillError(f"{table} has no column {asked!r}. It has {listed}.")
            return found

        text = choose("text")
        if text is None and len(names) != 1:
            raise TopicmillError(
                f"{table} has no column named 'text'. Name one with --text: it has {listed}."
            )
        return cls(names[0] if text is None else text, *map(choose, ("id", "title", "time")))

    @property
    def time_as_stored(self) -> str | None:
        return self.time and _stored_name(self.time)

    def documents(self, rows: Iterable[Fields]) -> Iterable[tuple[str, Fields]]:
        """Each row's text, and its other values under the names that the corpus gives them."""
        renamed: dict[str, str] = {}
        for row in rows:
            text = row.get(self.text)
            fields = {"id": _tidy(row.get(self.id))} if self.id else {}
            if self.title:
                fields["title"] = _tidy(row.get(self.title))
            if self.time:
                fields[WHEN] = row.get(self.time)
            for name, value in row.items():
                if name not in (self.text, self.id, self.title):
                    stored = renamed.get(name) or renamed.setdefault(name, _stored_name(name))
                    fields[stored] = value
            yield text if isinstance(text, str) else _as_text(text), fields


def _stored_name(name: str) -> str:
    return f"source_{name}" if name in _RESERVED else name


def _tidy(name: object) -> object:
    """One missing value makes a DataFrame's integers floats, and spreadsheets hide stray spaces."""
    if isinstance(name, float) and name.is_integer():
        return int(name)
    return name.strip() if isinstance(name, str) else name


def _as_text(value: object) -> str:
    if isinstance(value, list):  # paragraphs, or words
        return "\n".join(map(_as_text, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None or value != value else str(value)
