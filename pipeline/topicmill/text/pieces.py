"""Cut texts into the pieces that become documents, and quote the start of each."""

import re
from dataclasses import dataclass

import numpy as np

from topicmill.text.tokenizer import Tokens
from topicmill_kernels.text.spans import NEWLINE, Positions, offsets_of
from topicmill_kernels.text.wiki_names import SECTION_MARK

EXCERPT_CHARACTERS = 200

# Markdown's headings, and lines such as "CHAPTER IV" or "Section. 2."
_HEADING = re.compile(
    rb"^(?:#{1,6}[ \t]+\S|[ \t]*(?:(?i:chapter|chapitre|kapitel|book|part|section|article"
    rb"|amendment))\.?[ \t]+(?:\d+|[IVXLC]+)\b(?=[.:]|[^\n]{0,60}$))",
    re.MULTILINE,
)
_CAPTION = re.compile(rb"\x02[^\x03]*\x03")
_CONTROLS = bytes(set(range(32)) - set(b"\t\n\r\f"))
_EMPTIED = re.compile(r" (?:\([ ,;]*\)|(?=[,.;)](?: |$)))")  # what removed markup leaves behind
_WINDOW = 2000


@dataclass(frozen=True)
class Pieces:
    """Piece p is of text owners[p]; it spans bytes from edges[p] and tokens from bounds[p]."""

    owners: Positions
    edges: Positions
    bounds: Positions


def cut(tokens: Tokens, split: str, passage_words: int, *, is_wiki: bool) -> Pieces:
    """Every text gives at least one piece, and no cut makes a piece without words."""
    data, offsets = tokens.texts
    text_bounds = np.searchsorted(tokens.starts, offsets)
    if split == "none":
        return Pieces(np.arange(tokens.texts.size), offsets, text_bounds)
    if split == "passages":
        lengths = np.diff(text_bounds)
        pieces = np.maximum(1, (lengths + passage_words // 2) // passage_words)
        owner = np.repeat(np.arange(len(lengths)), pieces - 1)
        place = np.arange(len(owner)) - offsets_of(pieces - 1)[owner] + 1
        cuts = tokens.starts[text_bounds[owner] + lengths[owner] * place // pieces[owner]]
    elif split == "lines":
        cuts = np.flatnonzero(data[:-1] == NEWLINE) + 1
    elif is_wiki:
        cuts = np.flatnonzero(data == SECTION_MARK)
    else:
        cuts = np.array([found.start() for found in _HEADING.finditer(data.data)], np.int64)
    owner = np.searchsorted(offsets, cuts, "right") - 1
    first = np.searchsorted(tokens.starts, cuts)
    useful = (first > text_bounds[owner]) & (first < text_bounds[owner + 1])
    useful &= np.diff(first, append=-1) != 0
    owners = np.concatenate((np.arange(tokens.texts.size), owner[useful]))
    order = np.argsort(owners, kind="stable")
    edges = np.append(np.concatenate((offsets[:-1], cuts[useful]))[order], offsets[-1])
    return Pieces(owners[order], edges, np.searchsorted(tokens.starts, edges))


def excerpt(text: bytes, start: int, stop: int) -> str:
    """The first words of text[start:stop], passing over the captions of pictures."""
    window = text[start : min(stop, start + _WINDOW)]
    if b"\x02" in window:
        window = _CAPTION.sub(b" ", window)
    window = window.lstrip()[: 4 * EXCERPT_CHARACTERS].translate(None, _CONTROLS)
    words = " ".join(window.decode(errors="ignore")[: EXCERPT_CHARACTERS + 80].split())
    words = _EMPTIED.sub("", words)
    if len(words) <= EXCERPT_CHARACTERS:
        return words
    end = words.rfind(" ", EXCERPT_CHARACTERS - 30, EXCERPT_CHARACTERS)
    return words[: end if end > 0 else EXCERPT_CHARACTERS - 1] + "…"


def heading(text: bytes, start: int, stop: int) -> tuple[str, int]:
    """The heading with which the section in text[start:stop] opens, if any, and where it ends."""
    if not (text.startswith(bytes([SECTION_MARK]), start, stop) or _HEADING.match(text, start)):
        return "", start
    end = text.find(b"\n", start, stop) % (stop + 1)
    return excerpt(text, start, end).lstrip("# "), end
