"""The pages of the generated dump, as XML. Each follows from the seed and its number alone."""

from typing import NamedTuple
from xml.sax.saxutils import escape

import numpy as np
from numba import njit

from generators.planted_wiki import (
    COMMON_SHARE,
    CORRELATION,
    DRIFTING_SHARE,
    FIRST_TERM,
    FLATNESS,
    GROUP,
    N_TERMS,
    N_TOPICS,
    NEW_SUBJECT,
    SPREAD,
    SYLLABLES,
    Truth,
)

MEDIAN_WORDS, SKEW, MIN_WORDS, MAX_WORDS = 265, 1.15, 55, 25_000
RARE_WORDS, RARE_SHARE, REPEAT_SHARE = 14_000_000, 0.035, 0.25
STUB_SHARE, STUB_RUNS = 0.1, 800
LONGEST_PAGE = 2 << 20
# What a later edition does to the last tenth of the articles, and how many it adds to all of them.
CHANGED_FROM, EDITED, DELETED, ADDED = 0.9, 0.25, 0.1, 0.015

# In a pattern, @ is a word of the article, ^ one with a capital, ` a rare name, ~ a digit, $ a
# letter or digit, and % the page's id.
_REVISION = """<id>%</id>
    <revision>
      <id>1~~~~~~~~~</id>
      <parentid>11~~~~~~~~</parentid>
      <timestamp>202~-10-1~T1~:3~:2~Z</timestamp>
      <contributor>
        <username>Editor~~~</username>
        <id>4~~~</id>
      </contributor>
      <comment>Added short description, and fixed the dates of references</comment>
      <model>wikitext</model>
      <format>text/x-wiki</format>
      <text xml:space="preserve">"""
_HEADS = {
    "article": f"  <page>\n    <title>` (%)</title>\n    <ns>0</ns>\n    {_REVISION}",
    "redirect": f'  <page>\n    <title>` %</title>\n    <ns>0</ns>\n    <redirect title="`" />\n'
    f"    {_REVISION}#REDIRECT [[`]]\n\n{{{{Redirect category shell|\n{{{{R from move}}}}\n}}}}",
    "category": f"  <page>\n    <title>Category:` %</title>\n    <ns>14</ns>\n    {_REVISION}",
    "end": f"</text>\n      <sha1>{'$' * 31}</sha1>\n    </revision>\n  </page>\n",
}
_WIKITEXT = {
    "infobox": "{{Short description|^ @ in ^}}\n{{Use dmy dates|date=March 202~}}\n"
    "{{Infobox settlement\n| name = `\n| image = ` 20~~.jpg\n| image_size = 250px\n| caption = \n"
    "| subdivision_type = Country\n| subdivision_name = {{flag|^}}\n| established_title = Founded\n"
    "| established_date = {{start date and age|19~~}}\n| population_total = ~,~~~\n"
    "| coordinates = {{coord|4~|2~|N|1~|3~|E|display=inline,title}}\n| website = \n}}\n'''`''' ",
    "closing": "\n\n== References ==\n{{Reflist}}\n\n{{Authority control}}\n\n"
    "[[Category:^ @]]\n[[Category:19~~ establishments in ^]]\n",
    "link": "[[@]] ",
    "piped link": "[[^ (@)|@]] ",
    "stop": ". ",
    "web": '.<ref name="r~">{{cite web |url=https://www.example.org/news/article/~~~ |title=^ @ '
    "|publisher=The Example Times |language=en |access-date=1~ January 202~ |url-status=live "
    "|archive-url=https://web.archive.example/web/2020/https://www.example.org/news}}</ref> ",
    "book": ".<ref>{{cite book |last=` |title=A History of ^ |publisher=Example University Press "
    "|location=London |year=19~~ |isbn=978-0-19-~~~ |pages=~~}}</ref> ",
    "section": ".\n\n== ^ ==\n{{Main|^}}\n[[File:` @.jpg|thumb|right|250px|^ in 19~~]]\n",
    "table": '.\n{| class="wikitable sortable" style="text-align:center"\n|-\n! Year !! Name\n'
    + '|-\n| style="text-align:left" | 19~~ || {{sortname|^}} <!-- unchecked -->\n' * 4
    + "|}\n",
}
_FUNCTION_WORDS = [
    *("the", "of the", "and", "in the", "of", "a", "to the", "in", "was", "is a", "and the"),
    *("for the", "to", "with the", "on the", "as a", "by the", "it was", "from the", "at the"),
    *("that the", "which was", "he was", "has been", "were", "his", "their", "or", "but"),
]
_PATTERNS = {**_HEADS, **{name: escape(text) for name, text in _WIKITEXT.items()}}
ARTICLE, REDIRECT, CATEGORY, END, INFOBOX, CLOSING, LINK, PIPED, STOP = range(9)
WEB, BOOK, SECTION, TABLE, FIRST_FUNCTION_WORD = range(9, 14)
_TEXTS = [*_PATTERNS.values(), *(f"{words} " for words in _FUNCTION_WORDS)]
_BYTES = np.frombuffer("".join(_TEXTS).encode(), np.uint8)
_STARTS = np.cumsum([0, *map(len, _TEXTS)])
_SYLLABLES = np.frombuffer("".join(SYLLABLES).encode(), np.uint8)
_ALPHABET = np.frombuffer(b"0123456789abcdefghijklmnopqrstuvwxyz", np.uint8)
_ENDINGS = np.cumsum([0.8, 0.09, 0.045, 0.055])  # how often a sentence ends in STOP, WEB ...
_N_FUNCTION_WORDS, _N_SYLLABLES = len(_FUNCTION_WORDS), len(SYLLABLES)


class Wiki(NamedTuple):
    truth: Truth
    seed: int
    n_articles: int
    edition: int


@njit(inline="always")
def _rank(n_ranks, flatness):
    return int(flatness * (np.exp(np.random.random() * np.log1p(n_ranks / flatness)) - 1))


@njit(inline="always")
def _spell(out, at, term):
    number = np.uint32(FIRST_TERM + term)
    while number:
        digit, number = number % np.uint32(_N_SYLLABLES), number // np.uint32(_N_SYLLABLES)
        out[at], out[at + 1] = _SYLLABLES[2 * digit], _SYLLABLES[2 * digit + 1]
        at += 2
    return at


@njit(_nrt=False)
def _fill(out, at, pattern, terms, page_id):
    for i in range(_STARTS[pattern], _STARTS[pattern + 1]):
        byte, start = _BYTES[i], at
        if byte in (64, 94, 96):
            at = _spell(out, at, terms[0 if byte == 96 else int(np.random.random() * len(terms))])
            out[start] -= 32 * (byte != 64)
        elif byte == 37:
            at += 1 + int(np.log10(page_id + 0.5))
            for place in range(at - start):
                out[at - 1 - place] = 48 + page_id // 10**place % 10
        else:
            base = 10 if byte == 126 else 36 if byte == 36 else 0
            out[at] = _ALPHABET[int(np.random.random() * base)] if base else byte
            at += 1
    return at


@njit
def _draw_terms(truth, time, terms, is_new_subject):
    """A document's content words: the first is its name."""
    weights, shared = np.zeros(N_TOPICS + 1), 0.0
    for k in range(N_TOPICS):
        shared = np.random.randn() if k % GROUP == 0 else shared
        noise = CORRELATION**0.5 * shared + (1 - CORRELATION) ** 0.5 * np.random.randn()
        weights[k] = np.exp(truth.means[k] + truth.trends[k] * (time - 0.5) + SPREAD * noise)
    weights[NEW_SUBJECT] = 3 * weights.sum() * is_new_subject
    ends = np.cumsum(weights / weights.sum())
    lasting, early, late = truth.lasting, truth.early, truth.late
    for i in range(len(terms)):
        kind = np.random.random()
        if i == 0 or kind < RARE_SHARE:
            terms[i] = 2 * N_TERMS + _rank(RARE_WORDS, 500_000.0)
        elif kind < RARE_SHARE + REPEAT_SHARE:
            terms[i] = terms[int(np.random.random() * i)]
        elif np.random.random() < COMMON_SHARE:
            terms[i] = _rank(N_TERMS, FLATNESS)
        else:
            k = min(np.searchsorted(ends, np.random.random()), N_TOPICS)
            if np.random.random() >= DRIFTING_SHARE:
                terms[i] = lasting[k, _rank(lasting.shape[1], FLATNESS)]
            elif np.random.random() < time:
                terms[i] = late[k, _rank(late.shape[1], FLATNESS)]
            else:
                terms[i] = early[k, _rank(early.shape[1], FLATNESS)]


@njit(_nrt=False)
def _prose(out, at, terms):
    for i in range(len(terms)):
        if np.random.random() < 0.58:
            words = FIRST_FUNCTION_WORD + _rank(_N_FUNCTION_WORDS, 1.0)
            for j in range(_STARTS[words], _STARTS[words + 1]):
                out[at] = _BYTES[j]
                at += 1
        kind = np.random.random()
        if kind < 0.09:
            at = _fill(out, at, LINK if kind < 0.07 else PIPED, terms[i : i + 1], 0)
        else:
            at = _spell(out, at, terms[i])
            out[at] = 32
            at += 1
        if kind > 0.92:
            kind = np.random.random()
            ending = STOP + np.searchsorted(_ENDINGS, kind)
            at = _fill(out, at - 1, ending, terms[max(0, i - 9) : i + 1], 0)
    return at


@njit(inline="always")
def _reseed(wiki, purpose, number):
    np.random.seed((wiki.seed * 8 + purpose) * 0x9E3779B1 + number & 0xFFFFFFFF)


@njit
def write_pages(wiki, first, stop, out):
    """Articles from `first`, each followed by another page. Gives the next, and the bytes used."""
    at, room = 0, np.empty(MAX_WORDS, np.int64)
    for article in range(first, stop):
        if at > len(out) - LONGEST_PAGE:
            return article, at
        time, version = min(article / wiki.n_articles, 1.0), 0
        if wiki.edition and CHANGED_FROM <= time < 1:
            _reseed(wiki, 2, article)
            fate = np.random.random()
            if fate < DELETED:
                continue
            version = int(fate < DELETED + EDITED)
        _reseed(wiki, 3, article // max(20, wiki.n_articles // STUB_RUNS))
        is_stub = time < 1 and np.random.random() < STUB_SHARE
        if not is_stub:
            _reseed(wiki, version, article)
        words = MIN_WORDS + MEDIAN_WORDS * np.exp(SKEW * np.random.randn()) * (not is_stub)
        terms = room[: int(0.575 * min(words + 20 * is_stub, MAX_WORDS))]
        _draw_terms(wiki.truth, time, terms, time == 1 and article % 3 > 0)
        _reseed(wiki, 4 + version, article)
        if is_stub:  # a run's stubs differ in four words
            _draw_terms(wiki.truth, time, terms[:4], False)
        at = _fill(out, at, ARTICLE, terms, 2 * article + 1)
        at = _prose(out, _fill(out, at, INFOBOX, terms, 0), terms)
        at = _fill(out, _fill(out, at, CLOSING, terms, 0), END, terms, 0)
        if article % 5:
            at = _fill(out, at, REDIRECT, terms, 2 * article + 2)
        else:
            at = _prose(out, _fill(out, at, CATEGORY, terms, 2 * article + 2), terms[:20])
        at = _fill(out, at, END, terms, 0)
    return stop, at
