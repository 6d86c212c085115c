"""The one tokenizer, for ingest and for queries."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topicmill.text.alphabet import normalise, roles
from topicmill.text.segmentation import WORD_BREAK, segment
from topicmill.text.word_table import WordTable, as_lines
from topicmill_kernels.text.spans import SPACE, Positions, Strings, byte_set
from topicmill_kernels.text.term_rows import count_terms, translate
from topicmill_kernels.text.words import Ids, find_edges, pick_words

_JOINS_PAIR = byte_set(" -" + WORD_BREAK)
# By first byte, the length up to which a word is a lone letter. Han and Hangul have none.
_LONE_LETTER = np.repeat([1, 2, 3, 0, 3, 0], [0xC0, 0x20, 4, 10, 2, 16])


@dataclass(frozen=True)
class Tokens:
    """Words in order: their ids (-1 for a lone letter), and their spans in `texts`."""

    texts: Strings
    ids: Ids
    starts: Positions
    stops: Positions


@dataclass(frozen=True)
class Rows:
    """A sparse matrix by rows, whose terms are in no order."""

    indptr: Positions
    terms: Ids
    counts: NDArray[np.int32]


def encode(texts: Iterable[str]) -> Strings:
    """Texts as the tokenizer takes them: a newline keeps each one's last word from the next."""
    return Strings.of([text.encode(errors="replace") for text in texts], b"\n")


def phrase_table(phrases: Sequence[str]) -> WordTable | None:
    if not phrases:
        return None
    table = WordTable(len(phrases))
    table.number_lines(as_lines(phrases))
    return table


class Tokenizer:
    """Gives words ids in `words`, which grows. Each distinct spelling is normalised only once."""

    def __init__(self, language: str, phrases: WordTable | None = None, expected: int = 0) -> None:
        self.words = WordTable(expected)
        self._language, self._phrases = language, phrases
        self._spellings = WordTable(expected)
        self._word_of_spelling = np.empty(0, np.int32)
        self._edges = np.empty(0, np.int64)

    def tokens(self, texts: Strings) -> Tokens:
        table = roles(self._language)
        texts = segment(texts, table, self._room(texts))
        edges = self._room(texts)
        starts, stops = np.empty((2, find_edges(texts.data, table, edges)), np.int64)
        count = pick_words(texts.data, table, edges, starts, stops)
        starts, stops = starts[:count], stops[:count]
        ids = self._spellings.number(texts.data, starts, stops)
        self._normalise_new_spellings()
        translate(ids, self._word_of_spelling)
        tokens = Tokens(texts, ids, starts, stops)
        if self._phrases is not None:
            self._join_phrases(tokens, self._phrases)
        return tokens

    def count(self, ids: Ids, bounds: Positions) -> Rows:
        """Count ids[bounds[d]:bounds[d + 1]] as row d."""
        indptr = np.zeros(len(bounds), np.int64)
        terms, counts = np.empty((2, len(ids)), np.int32)
        count_terms(ids, bounds, np.full(len(self.words), -1, np.int32), indptr, terms, counts)
        return Rows(indptr, terms[: indptr[-1]].copy(), counts[: indptr[-1]].copy())

    def with_pairs(self, tokens: Tokens, stop_words: Strings) -> Ids:
        """Two ids for each token: its own, then that of the pair that it starts, or -1."""
        is_stop = np.isin(tokens.ids, self.words.number_lines(stop_words, add=False))
        places, pairs, which = self._pairs(tokens, (tokens.ids >= 0) & ~is_stop)
        ids = np.full((len(tokens.ids), 2), -1, np.int32)
        ids[:, 0], ids[places, 1] = tokens.ids, self.words.number_lines(pairs)[which]
        return ids.ravel()

    def _room(self, texts: Strings) -> Positions:
        """Kept between batches: fresh memory costs as much as the search that fills it."""
        if len(self._edges) < len(texts.data) + 2:
            self._edges = np.empty(len(texts.data) * 3 // 2 + 2, np.int64)
        return self._edges[: len(texts.data) + 2]

    def _normalise_new_spellings(self) -> None:
        new = self._spellings.lines(len(self._word_of_spelling)).data.tobytes()
        words = Strings.lines(normalise(new.decode(errors="replace"), self._language).encode())
        starts, stops = words.offsets[:-1], words.offsets[1:] - 1
        is_word = stops - starts > _LONE_LETTER[words.data[starts]]
        ids = np.full(words.size, -1, np.int32)
        ids[is_word] = self.words.number(words.data, starts[is_word], stops[is_word])
        self._word_of_spelling = np.concatenate((self._word_of_spelling, ids))

    def _pairs(
        self, tokens: Tokens, usable: NDArray[np.bool_]
    ) -> tuple[Positions, Strings, Positions]:
        """Where two usable words stand side by side, the distinct pairs, and which is where."""
        gaps = tokens.stops[:-1]
        adjacent = (tokens.starts[1:] == gaps + 1) & _JOINS_PAIR[tokens.texts.data[gaps]]
        places = np.flatnonzero(adjacent & usable[:-1] & usable[1:])
        both = np.column_stack((tokens.ids[places], tokens.ids[places + 1]))
        distinct, which = np.unique(both.view(np.int64).ravel(), return_inverse=True)
        words = self.words.lines().take(distinct.view(np.int32))
        words.data[words.offsets[1::2] - 1] = SPACE
        return places, Strings(words.data, words.offsets[::2].copy()), which

    def _join_phrases(self, tokens: Tokens, phrases: WordTable) -> None:
        places, pairs, which = self._pairs(tokens, tokens.ids >= 0)
        is_phrase = phrases.number_lines(pairs, add=False)[which] >= 0
        places, which = places[is_phrase], which[is_phrase]
        # Of phrases that overlap, the leftmost wins, and so on along the run.
        run_start = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
        wins = (places - run_start) % 2 == 0
        tokens.ids[places[wins]] = self.words.number_lines(pairs.take(which[wins]))
        tokens.ids[places[wins] + 1] = -1
