"""Find the pages of a MediaWiki export, so that the XML parser sees only what an article needs."""

import numpy as np

from topicmill_kernels.jit import lean_helper, lean_inline, lean_kernel
from topicmill_kernels.text.spans import (
    AMPERSAND,
    BANG,
    DIGITS,
    GREATER,
    HASH,
    LESS,
    SEMICOLON,
    SLASH,
    ZERO,
    Positions,
    byte_set,
    codes,
    copy,
    find,
    numeric_entity,
    peek,
    put_utf8,
)
from topicmill_kernels.vector.arrays import Bytes

# Columns of a page's row. An element has two: where its content starts and stops (0, 0 if absent).
# The last four elements are those of the page's newest revision.
TITLE, NAMESPACE, PAGE_ID, FIRST_TIME, REVISION_ID, TIME, MODEL, TEXT = range(0, 16, 2)
REDIRECT, REVISIONS, COLUMNS = 16, 17, 18
_DEEPEST = 64

_QUESTION, _OPEN_SQUARE, _CLOSE_SQUARE, _HYPHEN = codes("?[]-")
_ENDS_NAME = byte_set(" \t\r\n/>")


def _packed(name: str) -> int:
    """A name's last seven bytes, as `_name` and `unescape` accumulate them."""
    return int.from_bytes(name.encode()[-7:], "big")


_PAGE, _TITLE, _NS, _ID, _REDIRECT, _REVISION, _TIMESTAMP, _MODEL, _TEXT, _ROOT = map(
    _packed,
    [
        "page",
        "title",
        "ns",
        "id",
        "redirect",
        "revision",
        "timestamp",
        "model",
        "text",
        "mediawiki",
    ],
)
_ENTITY_NAMES = np.array([_packed(name) for name in ("quot", "lt", "gt", "amp", "apos")])
_ENTITY_BYTES = np.array(codes("\"<>&'"))


@lean_inline
def _name(xml: Bytes, start: int, stop: int) -> int:
    name = 0
    while start < stop and not _ENDS_NAME[xml[start]]:
        name = (name & 0xFFFFFFFFFFFF) << 8 | peek(xml, start)
        start += 1
    return name


@lean_helper
def _digits(xml: Bytes, start: int, stop: int) -> int:
    """A timestamp's digits as one number, which orders as time does."""
    number = 0
    for i in range(start, min(stop, start + 19)):
        if DIGITS[xml[i]]:
            number = number * 10 + peek(xml, i) - 48
    return number


@lean_helper
def _declaration_end(xml: Bytes, start: int) -> int:
    """The closing bracket of a comment or of CDATA."""
    last = _CLOSE_SQUARE if peek(xml, start + 2) == _OPEN_SQUARE else _HYPHEN
    close = find(xml, GREATER, start + 2, len(xml))
    while close < len(xml) and not (xml[close - 1] == last and xml[close - 2] == last):
        close = find(xml, GREATER, close + 1, len(xml))
    return close


@lean_helper
def _keep_revision(xml: Bytes, revision: Positions, page: Positions) -> None:
    """Note a revision if it is the first or the newest so far: exports come in either order."""
    time = _digits(xml, revision[TIME], revision[TIME + 1])
    if page[REVISIONS] == 0 or time < _digits(xml, page[FIRST_TIME], page[FIRST_TIME + 1]):
        page[FIRST_TIME], page[FIRST_TIME + 1] = revision[TIME], revision[TIME + 1]
    is_newest = time >= _digits(xml, page[TIME], page[TIME + 1])
    for column in range(REVISION_ID, REDIRECT):
        if is_newest:
            page[column] = revision[column]
        revision[column] = 0
    page[REVISIONS] += 1


@lean_kernel
def scan_pages(xml: Bytes, pages: Positions, work: Positions) -> tuple[int, int, bool]:
    """Fill a zeroed row of `pages` for each whole page. `work` is (3, 64) zeros.

    Returns how many there are, the position of the first tag that does not nest (or -1), and
    whether the text stops inside a page.
    """
    names, contents, revision = work[0], work[1], work[2]
    count, depth, size = ZERO, ZERO, len(xml)
    start = find(xml, LESS, ZERO, size)
    while start < size:
        mark = peek(xml, start + 1)
        close = _declaration_end(xml, start) if mark == BANG else find(xml, GREATER, start, size)
        if close == size:
            return count, -1, True
        if mark != BANG and mark != _QUESTION:
            name = _name(xml, start + (2 if mark == SLASH else 1), close)
            if mark != SLASH:
                if depth == _DEEPEST or (name == _PAGE and (depth > 0 or count == len(pages))):
                    return count, start, False
                if depth == 0 and (name == _REVISION or name == _TITLE):  # noqa: SIM109
                    return count, start, False
                if name != _ROOT:
                    names[depth], contents[depth] = name, close + 1
                    depth += 1
            if name != _ROOT and (mark == SLASH or xml[close - 1] == SLASH):
                if depth == 0 or names[depth - 1] != name:
                    return count, start, False
                depth -= 1
                if names[0] == _PAGE:
                    row, column = pages[count], -1
                    if depth == 0:
                        count += 1
                    elif depth == 1:
                        if name == _REVISION:
                            _keep_revision(xml, revision, row)
                        row[REDIRECT] |= name == _REDIRECT
                        column = TITLE if name == _TITLE else PAGE_ID if name == _ID else -1
                        column = NAMESPACE if name == _NS else column
                    elif depth == 2 and names[1] == _REVISION:
                        row = revision
                        column = TEXT if name == _TEXT else REVISION_ID if name == _ID else -1
                        column = TIME if name == _TIMESTAMP else MODEL if name == _MODEL else column
                    if column >= 0:
                        if row[column]:  # two pages have lost the tags between them
                            return count, start, False
                        row[column], row[column + 1] = contents[depth], max(start, contents[depth])
        start = find(xml, LESS, close + 1, size)
    return count, -1, depth > 0


@lean_kernel
def unescape(xml: Bytes, starts: Positions, stops: Positions, out: Bytes, ends: Positions) -> int:
    """Write each span's characters to `out`, and where each ends to `ends`.

    Returns the position of the first entity that XML does not define, or -1.
    """
    at = ZERO
    for span in range(len(starts)):
        i, stop = starts[span], stops[span]
        while i < stop:
            entity = find(xml, AMPERSAND, i, stop)
            at = copy(xml, i, entity, out, at)
            if entity == stop:
                break
            i, name, point = entity + 1, ZERO, ZERO
            while i < stop and i < entity + 12 and xml[i] != SEMICOLON:
                name = (name & 0xFFFFFFFFFFFF) << 8 | peek(xml, i)
                i += 1
            for known in range(len(_ENTITY_NAMES)):
                if name == _ENTITY_NAMES[known]:
                    point = _ENTITY_BYTES[known]
            if peek(xml, entity + 1) == HASH:
                point = numeric_entity(xml, entity + 2, i)
            if point == 0 or peek(xml, i) != SEMICOLON:
                return entity
            at = put_utf8(point, out, at)
            i += 1
        ends[span] = at
    return -1
