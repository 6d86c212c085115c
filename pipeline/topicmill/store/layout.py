"""The files that each kind of output is made of. No other file is ever removed or replaced."""

import os
import re

from topicmill.errors import TopicmillError
from topicmill.store.location import Location

_LEXICON = r"lexicon(/(forms|keys|stop_words|phrases))?|terms(/(documents|tokens|names))?"
_COLUMNS = r"id|title|parent|revision|timestamp|excerpt|position|tokens|time|column-\d+"
_UNPRUNED = (
    r"unpruned(/(census(/(document|tokens|is_repeat|time))?"
    r"|shards(/\d+-\d+(/(words|indptr|terms|counts|records))?)?"
    r"|terms(/\d+(/(keys|forms|documents|tokens))?)?))?"
)
# The Zarr groups and arrays of each kind.
_NODES = {
    "corpus": (
        rf"X(/(data|indices|indptr))?|documents(/({_COLUMNS}))?|{_LEXICON}"
        rf"|held_out(/test_keys)?|(scratch/)?{_UNPRUNED}"
    ),
    "model": rf"parameters(/\w+)?|{_LEXICON}",
    "checkpoint": r"\w+",
    "set of document shares": r"shares|top(/(rows|shares))?",
    "word index": r"starts|offsets|sums|norms|(rows|levels)(/\d+)?",
}
_IN_NODE = r"zarr\.json|c(/\d+)*|(zarr|c(/\d+)*)\.[0-9a-f]{32}\.partial"  # the last, half written
_WORKING_FOLDERS = r"journal|scratch"
_WORKING_FILES = r"journal/\w+\.npz(\.partial)?|(scratch/)+(words|rows|records)-\d+-\d+"
_SHOWN = 5


def members(place: Location, kind: str) -> list[str]:
    """The folders at the top of an output that its layout names. Whatever else is there stays."""
    named = re.compile(f"{_NODES[kind]}|{_WORKING_FOLDERS}")
    return [name for name in place.names() if named.fullmatch(name)]


def own_files(place: Location, kind: str) -> list[str]:
    """Those in its members that the layout names, relative to `place`."""
    return list(filter(_own(kind).fullmatch, _files(place, kind)))


def require_only_own_files(place: Location, kind: str) -> None:
    """Refuse an output whose members cannot be removed without taking something else along."""
    if others := [file for file in _files(place, kind) if not _own(kind).fullmatch(file)]:
        more = f" and {len(others) - _SHOWN:,} more" * (len(others) > _SHOWN)
        raise TopicmillError(
            f"{place} holds {', '.join(others[:_SHOWN])}{more}, which topicmill did not write, "
            f"among the {kind}'s own files.\nMove that away, or choose another output."
        )


def _own(kind: str) -> re.Pattern[str]:
    return re.compile(f"({_NODES[kind]})/({_IN_NODE})|{_WORKING_FILES}")


def _files(place: Location, kind: str) -> list[str]:
    """A link counts as a file, and is not followed."""
    found: list[str] = []
    for name in members(place, kind):
        path = f"{place.path}/{name}"
        found += [path] if place.is_local and os.path.islink(path) else place.fs.find(path)
    return [path.removeprefix(f"{place.path}/") for path in found if not path.endswith("/")]
