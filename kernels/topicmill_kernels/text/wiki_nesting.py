"""The first pass over wikitext: comments, tags, templates and links, which nest.

Text is copied as it comes. An opening bracket notes the output's length, and its closing bracket
rewrites what was copied since, so inner constructs are already plain text, and one that never
closes costs nothing and loses nothing. Every search stops where the next of its kind would
start, and rewriting has a budget, which keeps the time linear on any input.
"""

from topicmill_kernels.jit import lean_helper, lean_kernel
from topicmill_kernels.text.spans import (
    BANG,
    BLANKS,
    COLON,
    DIGITS,
    EQUALS,
    GREATER,
    HYPHEN,
    LESS,
    LETTERS,
    NEWLINE,
    QUOTE,
    SLASH,
    SPACE,
    ZERO,
    Positions,
    byte_set,
    codes,
    copy,
    find,
    peek,
    skip,
)
from topicmill_kernels.text.wiki_names import (
    CAPTION_END,
    CAPTION_PARAMETER,
    CAPTION_START,
    FILE_OPTION,
    FILE_PREFIX,
    FILE_TYPE,
    GALLERY_TAG,
    HIDDEN_PREFIX,
    HIDDEN_TAG,
    INLINE_TAG,
    LITERAL_TAG,
    PARAMETER,
    PREFIX,
    SHOWS_ALL,
    SHOWS_FIRST,
    SHOWS_LAST,
    TAG,
    TEMPLATE,
    TEXT_PARAMETER,
    Names,
    meaning,
)
from topicmill_kernels.vector.arrays import Bytes

PIPE, OPEN_BRACE, CLOSE_BRACE, OPEN_SQUARE, CLOSE_SQUARE, _DOT, _X = codes("|{}[].x")
INDENT = byte_set(" \t\r")
_SPECIAL = byte_set("{}[]<\n")
_MARKUP = byte_set("{}[]<>|=")
_TAG_NAME = LETTERS | DIGITS
_CODE = LETTERS | byte_set("-")
_VISIBLE = ~BLANKS
_IN_TEMPLATE, _IN_LINK, _IN_GALLERY = range(3)
_REWRITES_PER_BYTE = 16
_LONGEST_NAME = 60


@lean_helper
def _comment_end(text: Bytes, i: int) -> int:
    """Where the comment that has reached `i` ends, or -1."""
    i = find(text, GREATER, i + 2, len(text))
    while i < len(text):
        if text[i - 1] == HYPHEN and text[i - 2] == HYPHEN:
            return i + 1
        i = find(text, GREATER, i + 1, len(text))
    return -1


@lean_helper
def _tag_end(text: Bytes, i: int) -> int:
    """The bracket that closes the tag that has reached `i`, or -1. A quoted one is second best."""
    quoted, in_quotes = -1, False
    while i < len(text) and text[i] != LESS:
        if text[i] == GREATER:
            if not in_quotes:
                return i
            quoted = i if quoted < 0 else quoted
        elif text[i] == QUOTE:
            in_quotes = not in_quotes
        elif text[i] == NEWLINE and (quoted >= 0 or peek(text, i + 1) == NEWLINE):
            break
        i += 1
    return quoted


@lean_helper
def _closing_tag(text: Bytes, name: int, length: int, i: int) -> int:
    """The next tag with the name at text[name:name + length] if it is a closing one, or -1."""
    i = find(text, LESS, i, len(text))
    while i < len(text):
        closes = peek(text, i + 1) == SLASH
        other, same = i + (2 if closes else 1), 0
        while same < length and peek(text, other + same) | 32 == peek(text, name + same) | 32:
            same += 1
        if same == length and not _TAG_NAME[peek(text, other + length)]:
            return i if closes else -1
        i = find(text, LESS, i + 1, len(text))
    return -1


@lean_helper
def _tag(text: Bytes, names: Names, i: int, out: Bytes, at: int) -> tuple[int, int, int]:
    """Pass what may be a tag. Returns `i`, `at`, and -1 if it closes a gallery.

    If it opens one, that last is 1, or 2 for one that never closes.
    """
    closes = peek(text, i + 1) == SLASH
    name = i + (2 if closes else 1)
    name_end = skip(text, _TAG_NAME, name, len(text))
    end = _tag_end(text, name_end) if LETTERS[peek(text, name)] else -1
    role = meaning(names, TAG, text, name, name_end)
    out[at] = SPACE
    if end < 0:  # a known name that lost its bracket is still no word
        return name_end if role and name_end > name + 1 else i + 1, at + 1, 0
    if role == 0 and end > name_end + 2 and find(text, EQUALS, name_end, end) == end:
        return i + 1, at + 1, 0  # prose between a less-than and a greater-than sign
    has_body = not closes and text[end - 1] != SLASH
    if role == GALLERY_TAG:
        is_unclosed = has_body and _closing_tag(text, name, name_end - name, end + 1) < 0
        return end + 1, at + 1, 1 + is_unclosed if has_body else -1
    if has_body and (role == HIDDEN_TAG or role == LITERAL_TAG):  # noqa: SIM109
        body_end = _closing_tag(text, name, name_end - name, end + 1)
        if body_end >= 0:
            if role == LITERAL_TAG:
                for k in range(end + 1, body_end):
                    out[at] = SPACE if _MARKUP[text[k]] else text[k]
                    at += 1
            return body_end, at, 0
    return end + 1, at + (role != INLINE_TAG and role != LITERAL_TAG), 0


@lean_helper
def _template(out: Bytes, names: Names, start: int, stop: int) -> int:
    """Reduce the template in out[start:stop] to the prose that it shows. Returns its new end."""
    pipe = find(out, PIPE, start, stop)
    shows = meaning(names, TEMPLATE, out, start, pipe)
    hyphen = find(out, HYPHEN, start, pipe)
    if shows == 0 and hyphen < pipe:  # a family, such as "lang-"
        shows = meaning(names, TEMPLATE, out, start, hyphen + 1)
    at, place = start, 0
    while pipe < stop:
        value, pipe = pipe + 1, find(out, PIPE, pipe + 1, stop)
        name_limit = min(pipe, value + _LONGEST_NAME)
        equals = find(out, EQUALS, value, name_limit)
        if equals < name_limit:
            role = meaning(names, PARAMETER, out, value, equals)
            shown = role == CAPTION_PARAMETER or (role == TEXT_PARAMETER and shows != 0)
            value = equals + 1
        else:
            role, place = 0, place + 1
            shown = shows == SHOWS_ALL or (place == 1 and shows == SHOWS_FIRST)
            if shows == SHOWS_LAST and place > 1:
                shown, at = True, start
        if shown:
            out[at] = CAPTION_START if role == CAPTION_PARAMETER else SPACE
            at = copy(out, value, pipe, out, at + 1)
            if role == CAPTION_PARAMETER:
                out[at] = CAPTION_END
                at += 1
    out[at] = SPACE
    return at + 1


@lean_helper
def _is_file_name(out: Bytes, names: Names, start: int, stop: int) -> bool:
    dot = stop - 1
    while dot > max(start, stop - 10) and out[dot] != _DOT:
        dot -= 1
    return meaning(names, FILE_TYPE, out, dot, stop) != 0


@lean_helper
def _link_prefix(out: Bytes, names: Names, start: int, stop: int) -> tuple[int, int]:
    """The meaning of the prefix of the link in out[start:stop], and where the prefix ends."""
    stop = find(out, PIPE, start, min(stop, start + 400))
    colon = find(out, COLON, start, stop)
    if colon == stop:
        return ZERO, start
    role = meaning(names, PREFIX, out, start, colon)
    if role == 0:
        code_end = skip(out, LETTERS, start, colon)
        if _is_file_name(out, names, colon, stop):  # whatever this wiki calls its files
            role = FILE_PREFIX
        elif 2 <= code_end - start <= 3 and skip(out, _CODE, code_end, colon) == colon:
            is_lower = out[start] >= 97 and (code_end == colon or out[code_end + 1] >= 97)
            if is_lower or (colon == start + 2 and peek(out, colon + 1) != SPACE):
                role = HIDDEN_PREFIX  # another language's article
    return role, colon + 1 if role else start


@lean_helper
def _is_file_option(out: Bytes, names: Names, start: int, stop: int) -> bool:
    """Whether out[start:stop] is blank, a keyword, a size or a setting, and so not a caption."""
    start = skip(out, BLANKS, start, stop)
    word_end = skip(out, _VISIBLE, start, stop)
    rest = skip(out, BLANKS, word_end, stop)
    if start == stop or find(out, EQUALS, start, min(rest + 1, stop)) < min(rest + 1, stop):
        return True
    if DIGITS[peek(out, start + (out[start] == _X))]:
        return rest == stop or meaning(names, FILE_OPTION, out, rest, stop) != 0
    if rest < stop and DIGITS[out[rest]] and stop - rest < 6:  # "upright 1.5"
        stop = word_end
    is_keyword = meaning(names, FILE_OPTION, out, start, stop) != 0
    return is_keyword or _is_file_name(out, names, start, stop)


@lean_helper
def _link(out: Bytes, names: Names, start: int, stop: int, is_file: bool) -> int:
    """Reduce the link in out[start:stop] to its label or caption. Returns its new end."""
    target = skip(out, BLANKS, start, stop)
    is_shown = target < stop and out[target] == COLON
    role, title = _link_prefix(out, names, target + is_shown, stop)
    pipe = find(out, PIPE, start, stop)
    if is_file or (role == FILE_PREFIX and not is_shown):
        caption, caption_end = stop, stop
        while pipe < stop:
            value, pipe = pipe + 1, find(out, PIPE, pipe + 1, stop)
            if not _is_file_option(out, names, value, pipe):
                caption, caption_end = value, pipe
        out[start] = CAPTION_START
        at = copy(out, caption, caption_end, out, start + 1)
        out[at] = CAPTION_END
        return at + 1
    if role == HIDDEN_PREFIX and not is_shown:
        return start
    if pipe + 1 < stop:
        return copy(out, pipe + 1, stop, out, start)
    return start if role == FILE_PREFIX else copy(out, title, pipe, out, start)


@lean_helper
def _blank_unclosed(out: Bytes, start: int, stop: int) -> int:
    """Blank the name and parameters of a template that never closes. Returns where they end."""
    line_end = find(out, NEWLINE, start, stop)
    end = find(out, CLOSE_BRACE, start, line_end)
    if end == line_end:
        last = start
        for i in range(start, line_end):
            if out[i] == PIPE or out[i] == EQUALS:
                last = i + 1
        end = skip(out, _VISIBLE, skip(out, INDENT, last, line_end), line_end)
        line = skip(out, INDENT, line_end + 1, stop)
        while line < stop and out[line] == PIPE:
            end = find(out, NEWLINE, line, stop)
            line = skip(out, INDENT, end + 1, stop)
    for i in range(start, end):
        out[i] = SPACE
    return max(end, line_end)


@lean_helper
def _resolve(text: Bytes, names: Names, out: Bytes, at: int, stack: Positions) -> int:
    """Write `text` to out[at:] without the constructs that nest, and return where it ends."""
    size, budget = len(text), _REWRITES_PER_BYTE * len(text)
    i, depth, templates = ZERO, ZERO, ZERO
    in_gallery, comments_close = ZERO, True
    while i < size:
        byte = peek(text, i)
        if not _SPECIAL[byte]:
            out[at] = byte
            i, at = i + 1, at + 1
            continue
        doubled = peek(text, i + 1) == byte
        top = stack[depth - 1, 1] if depth else _IN_TEMPLATE
        opened = stack[depth - 1, 0] if depth else at
        if byte == LESS:
            if peek(text, i + 1) == BANG and peek(text, i + 2) == peek(text, i + 3) == HYPHEN:
                end = _comment_end(text, i + 2) if comments_close else -1
                comments_close = end >= 0
                i = end if comments_close else find(text, NEWLINE, i, size)
                continue
            i, at, gallery = _tag(text, names, i, out, at)
            if gallery < 0 and top == _IN_GALLERY:
                at, depth = _link(out, names, opened, at, gallery < 0), depth - 1
            elif gallery > 0 and top != _IN_GALLERY:
                stack[depth, 0], stack[depth, 1] = at, _IN_GALLERY
                depth += 1
            in_gallery = max(gallery, 0) if gallery else in_gallery
        elif byte == NEWLINE:
            following = peek(text, skip(text, INDENT, i + 1, size))
            may_go_on = top == _IN_LINK and following != NEWLINE
            if may_go_on and _link_prefix(out, names, opened, at)[0] == FILE_PREFIX:
                top, byte = _IN_TEMPLATE, SPACE  # only a file's link spans lines
            if top != _IN_TEMPLATE:
                budget, depth = budget - (at - opened), depth - 1
                if budget > 0:
                    at = _link(out, names, opened, at, top == _IN_GALLERY)
                if depth and stack[depth - 1, 1] != _IN_TEMPLATE:
                    continue
            out[at] = byte
            i, at = i + 1, at + 1
            if in_gallery == 2 and (following == NEWLINE or following == EQUALS):  # noqa: SIM109
                in_gallery = ZERO
            if in_gallery and (depth == 0 or top == _IN_GALLERY):
                stack[depth, 0], stack[depth, 1] = at, _IN_GALLERY
                depth += 1
        elif doubled and (byte == OPEN_BRACE or byte == OPEN_SQUARE):  # noqa: SIM109
            stack[depth, 0], stack[depth, 1] = at, _IN_TEMPLATE if byte == OPEN_BRACE else _IN_LINK
            i, depth, templates = i + 2, depth + 1, templates + (byte == OPEN_BRACE)
        elif doubled and byte == CLOSE_BRACE and templates:
            while stack[depth - 1, 1] != _IN_TEMPLATE:
                depth -= 1
            i, depth, templates = i + 2, depth - 1, templates - 1
            budget -= at - stack[depth, 0]
            at = _template(out, names, stack[depth, 0], at) if budget > 0 else stack[depth, 0]
        elif doubled and byte == CLOSE_SQUARE and top == _IN_LINK:
            i, depth, budget = i + 2, depth - 1, budget - (at - opened)
            if budget > 0:
                at = _link(out, names, opened, at, top == _IN_GALLERY)
        else:
            out[at] = byte
            i, at = i + 1, at + 1
    if depth and stack[depth - 1, 1] != _IN_TEMPLATE:
        at = _link(out, names, stack[depth - 1, 0], at, stack[depth - 1, 1] == _IN_GALLERY)
    blanked = ZERO
    for level in range(depth):
        if stack[level, 1] == _IN_TEMPLATE and stack[level, 0] >= blanked:
            blanked = _blank_unclosed(out, stack[level, 0], at)
    return at


@lean_kernel
def resolve_nesting(
    pages: Bytes, offsets: Positions, names: Names, out: Bytes, ends: Positions, stack: Positions
) -> None:
    """Write each page to `out` without the constructs that nest, and where it ends to `ends`.

    out: for each page, three times its length plus 8.
    stack: (longest page + 1, 2), for where each open construct starts in `out`, and what it is.
    """
    at = ZERO
    for page in range(len(ends)):
        at = ends[page] = _resolve(pages[offsets[page] : offsets[page + 1]], names, out, at, stack)
