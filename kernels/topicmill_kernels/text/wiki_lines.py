"""The second pass over wikitext: tables, headings, emphasis, URLs, entities and variants."""

import numpy as np

from topicmill_kernels.jit import lean_helper, lean_kernel
from topicmill_kernels.text.spans import (
    AMPERSAND,
    APOSTROPHE,
    BANG,
    BLANKS,
    COLON,
    DIGITS,
    EQUALS,
    HASH,
    HYPHEN,
    LETTERS,
    NEWLINE,
    QUOTE,
    SEMICOLON,
    SLASH,
    SPACE,
    ZERO,
    Positions,
    byte_set,
    codes,
    find,
    numeric_entity,
    peek,
    put_utf8,
    skip,
    url_end,
)
from topicmill_kernels.text.wiki_names import APPENDIX, ENTITY, SECTION_MARK, Names, meaning
from topicmill_kernels.text.wiki_nesting import CLOSE_BRACE, INDENT, OPEN_BRACE, PIPE
from topicmill_kernels.vector.arrays import Bytes

_UNDERSCORE, _PLUS, _I, _S, _B, _N, _H, _T = codes("_+ISBNHT")
_ELIDED, _BEFORE_URL, _BRACKETS = byte_set("ld"), byte_set(":["), byte_set("[]{}")
_SPECIAL = byte_set("|!'&:[]_{}I")
_BULLETS = byte_set(" \t\r*#:;")
_APOSTROPHES = byte_set("'")
_HEADING_EDGE = byte_set("= \t\r")
_ATTRIBUTE_NAME = LETTERS | byte_set("-")
_BARE_VALUE = ~(BLANKS | byte_set("|"))
_ENTITY_NAME = LETTERS | DIGITS | byte_set("#")
_MAGIC_WORD = byte_set("ABCDEFGHIJKLMNOPQRSTUVWXYZ") | (np.arange(256) >= 128)
_LONGEST_VARIANT = 1000


@lean_helper
def _after_attributes(text: Bytes, i: int, stop: int) -> int:
    """Pass name=value pairs at the start of a cell, whose pipe a template may have supplied."""
    while True:
        name = skip(text, INDENT, i, stop)
        name_end = skip(text, _ATTRIBUTE_NAME, name, stop)
        equals = skip(text, INDENT, name_end, stop)
        if name_end - name < 2 or equals == stop or text[equals] != EQUALS:
            return i
        i = skip(text, INDENT, equals + 1, stop)
        if i < stop and (text[i] == QUOTE or text[i] == APOSTROPHE):
            i = min(find(text, peek(text, i), i + 1, find(text, PIPE, i, min(stop, i + 500))), stop)
        i = skip(text, _BARE_VALUE, i, stop)


@lean_helper
def _variant(text: Bytes, start: int, stop: int) -> tuple[int, int, int]:
    """For -{flags|code:first;code:second}-: where the first starts and stops, and the end."""
    limit = find(text, OPEN_BRACE, start, min(stop, start + _LONGEST_VARIANT))
    close = find(text, CLOSE_BRACE, start, limit)
    if close == limit or peek(text, close + 1) != HYPHEN:
        return start, start, start
    end = min(close + 2, stop)
    pipe = find(text, PIPE, start, close)
    if pipe < close:
        if text[start] == _H or text[start] == _T or text[start] == HYPHEN:  # rules, not text
            return close, close, end
        start = pipe + 1
    colon = skip(text, _ATTRIBUTE_NAME, skip(text, INDENT, start, close), close)
    if text[colon] == COLON:
        return colon + 1, find(text, SEMICOLON, colon, close), end
    return start, close, end


@lean_helper
def _magic_word_end(text: Bytes, start: int, stop: int) -> int:
    """Where __NOTOC__ or its like ends, or else `start`."""
    i = start + 1
    while i < stop and text[i] == _UNDERSCORE and _MAGIC_WORD[peek(text, i + 1)]:
        i = skip(text, _MAGIC_WORD, i + 1, stop)
    if i > start + 1 and i + 1 < stop and text[i] == text[i + 1] == _UNDERSCORE:
        return i + 2
    return start


@lean_helper
def _line(text: Bytes, names: Names, i: int, stop: int, cells: int, out: Bytes, at: int) -> int:
    """Write the prose of text[i:stop]. `cells` is the byte that started a table's line, or 0."""
    line_start, cell_start = at, at if cells else -1
    variant_stop, variant_end = stop, stop
    bold = italic = False
    if cells:
        i = _after_attributes(text, i, stop)
    while i < stop:
        if i >= variant_stop:
            i, variant_stop = max(i, variant_end), stop
            continue
        byte = peek(text, i)
        i += 1
        if not _SPECIAL[byte]:
            out[at] = byte
            at += 1
            continue
        following = peek(text, i) if i < stop else ZERO
        if byte == APOSTROPHE and following == APOSTROPHE:
            run = skip(text, _APOSTROPHES, i, stop) - i + 1
            before = peek(out, at - 1) | 32 if at > line_start else SPACE
            is_elision = _ELIDED[before] and (at == line_start + 1 or out[at - 2] == SPACE)
            i += run - 1
            if run == 4 or (run == 3 and not bold and LETTERS[before] and (italic or is_elision)):
                out[at] = APOSTROPHE
                at, run = at + 1, run - 1
            bold, italic = bold ^ (run > 2), italic ^ (run != 3)
            continue
        if byte == PIPE or (byte == BANG and following == BANG and cells == BANG):
            if cells and following == byte:
                i, cell_start = _after_attributes(text, i + 1, stop), at + 1
            elif cell_start >= 0:  # what came before in this cell was attributes
                at, cell_start = cell_start, -1
            byte = SPACE
        elif byte == AMPERSAND:
            end = skip(text, _ENTITY_NAME, i, min(stop, i + 32))
            if i < end < stop and text[end] == SEMICOLON:
                is_number = following == HASH
                point = numeric_entity(text, i + 1, end) if is_number else ZERO
                point = max(point, meaning(names, ENTITY, text, i, end), SPACE)
                i, at = end + 1, put_utf8(point, out, at)
                continue
            if end - i >= 4 and meaning(names, ENTITY, text, i, i + 4) == 0xA0:  # a bare &nbsp
                i, byte = i + 4, SPACE
        elif following == SLASH and peek(text, i + 1) == SLASH and _BEFORE_URL[byte]:
            while byte == COLON and at > max(line_start, cell_start) and LETTERS[out[at - 1]]:
                at -= 1
            i, byte = url_end(text, i, stop), SPACE
        elif byte == OPEN_BRACE and at > max(line_start, cell_start) and out[at - 1] == HYPHEN:
            i, variant_stop, variant_end = _variant(text, i, stop)
            at -= 1
            continue
        elif byte == _UNDERSCORE:
            if following == _UNDERSCORE:
                i = max(i, _magic_word_end(text, i - 1, stop))
            byte = SPACE
        elif byte == _I:
            is_isbn = following == _S and peek(text, i + 1) == _B and peek(text, i + 2) == _N
            if is_isbn and DIGITS[peek(text, i + 6)] | DIGITS[peek(text, i + 4)]:
                i, byte = i + 3, SPACE
        elif _BRACKETS[byte]:
            byte = SPACE
        out[at] = byte
        at += 1
    return at


@lean_kernel
def flatten_lines(
    pages: Bytes, offsets: Positions, names: Names, out: Bytes, ends: Positions
) -> None:
    """Write each page's prose to `out`, and where it ends to `ends`.

    out: for each page, twice its length plus 1.
    """
    at = ZERO
    for page in range(len(ends)):
        text, line = pages[offsets[page] : offsets[page + 1]], ZERO
        while line < len(text):
            stop = find(text, NEWLINE, line, len(text))
            start, line, cells = skip(text, _BULLETS, line, stop), stop + 1, ZERO
            first, second = peek(text, start), peek(text, start + 1)
            if start == stop or (first == OPEN_BRACE and second == PIPE):
                continue
            if first == PIPE and second == HYPHEN:
                continue
            if first == PIPE and second == CLOSE_BRACE:
                start += 2
            elif first == PIPE or first == BANG:  # noqa: SIM109
                start, cells = start + (2 if second == _PLUS else 1), first
            elif first == EQUALS:
                if peek(text, start + 2) != EQUALS:
                    out[at] = SECTION_MARK
                    at += 1
                start = skip(text, _HEADING_EDGE, start, stop)
                while stop > start and _HEADING_EDGE[text[stop - 1]]:
                    stop -= 1
                if meaning(names, APPENDIX, text, start, stop):
                    stop = start
            at = _line(text, names, start, stop, cells, out, at)
            out[at] = NEWLINE
            at += 1
        ends[page] = at
