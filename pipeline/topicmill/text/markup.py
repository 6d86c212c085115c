"""Wikitext to prose."""

import functools
from html.entities import name2codepoint

import numpy as np

from topicmill.text import markup_names as known
from topicmill_kernels.text import wiki_names as code
from topicmill_kernels.text.spans import Strings
from topicmill_kernels.text.wiki_lines import flatten_lines
from topicmill_kernels.text.wiki_nesting import resolve_nesting

_FILE_NAMESPACES, _CATEGORY_NAMESPACE = (-2, 6), 14

Namespaces = tuple[tuple[int, str], ...]


def plain_text(pages: Strings, namespaces: Namespaces = ()) -> Strings:
    """The prose of each page, given the (number, name) of each of its wiki's namespaces."""
    names, longest = _names(namespaces), int(np.diff(pages.offsets).max(initial=0))
    resolved = _room(3 * len(pages.data) + 8 * pages.size, pages.size)
    stack = np.empty((longest + 1, 2), np.int64)
    resolve_nesting(*pages, names, resolved.data, resolved.offsets[1:], stack)
    prose = _room(2 * int(resolved.offsets[-1]) + pages.size, pages.size)
    flatten_lines(*resolved, names, prose.data, prose.offsets[1:])
    return Strings(prose.data[: prose.offsets[-1]], prose.offsets)


def _room(size: int, count: int) -> Strings:
    return Strings(np.empty(size, np.uint8), np.zeros(count + 1, np.int64))


@functools.lru_cache(maxsize=8)
def _names(namespaces: Namespaces) -> code.Names:
    groups = [
        (code.TAG, code.INLINE_TAG, known.INLINE_TAGS),
        (code.TAG, code.BLOCK_TAG, known.BLOCK_TAGS),
        (code.TAG, code.HIDDEN_TAG, known.HIDDEN_TAGS),
        (code.TAG, code.LITERAL_TAG, ["nowiki"]),
        (code.TAG, code.GALLERY_TAG, ["gallery", "imagemap"]),
        (code.TEMPLATE, code.SHOWS_FIRST, known.TEMPLATES_SHOWING_FIRST),
        (code.TEMPLATE, code.SHOWS_LAST, known.TEMPLATES_SHOWING_LAST),
        (code.TEMPLATE, code.SHOWS_ALL, known.TEMPLATES_SHOWING_ALL),
        (code.PARAMETER, code.CAPTION_PARAMETER, known.CAPTION_PARAMETERS),
        (code.PARAMETER, code.TEXT_PARAMETER, known.TEXT_PARAMETERS),
        (code.FILE_OPTION, 1, known.FILE_OPTIONS),
        (code.FILE_TYPE, 1, known.FILE_TYPES),
        (code.APPENDIX, 1, known.APPENDIX_HEADINGS),
        (code.PREFIX, code.OTHER_PREFIX, known.OTHER_PREFIXES),
        (code.PREFIX, code.FILE_PREFIX, known.FILE_PREFIXES),
        (code.PREFIX, code.HIDDEN_PREFIX, known.HIDDEN_PREFIXES),
    ]
    roles = dict.fromkeys(_FILE_NAMESPACES, code.FILE_PREFIX)
    roles[_CATEGORY_NAMESPACE] = code.HIDDEN_PREFIX
    groups += [
        (code.PREFIX, roles.get(n, code.OTHER_PREFIX), [name]) for n, name in namespaces if n
    ]
    # The kernels fold only ASCII, so other alphabets are entered in each usual case.
    entries = {
        (kind, spelling): meaning
        for kind, meaning, names in groups
        for name in names
        for spelling in (name, name.lower(), name.upper(), name.capitalize())
        if spelling == name or not name.isascii()
    }
    entities = name2codepoint | {"apos": ord("'")}
    entries |= {(code.ENTITY, name): point for name, point in entities.items()}
    table = np.zeros((4 << len(entries).bit_length(), 2), np.int64)
    meanings = np.array([(kind, meaning) for (kind, _), meaning in entries.items()], np.int64)
    code.define(table, *Strings.of([name.encode() for _, name in entries]), meanings)
    return table
