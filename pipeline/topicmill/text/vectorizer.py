"""Count new text against a finished vocabulary."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from topicmill.text.terms import TermRule
from topicmill.text.tokenizer import Tokenizer, Tokens, encode, phrase_table
from topicmill.text.word_table import from_lines
from topicmill_kernels.spans import Positions, Strings
from topicmill_kernels.words import Ids

_BATCH_CHARACTERS = 1 << 22


class Vectorizer:
    """Maps plain text onto the terms of a corpus, as ingest did. Threads may share one."""

    def __init__(
        self,
        keys: Sequence[str],
        *,
        language: str,
        stem: bool = False,
        stop_words: Iterable[str] = (),
        phrases: Sequence[str] = (),
    ) -> None:
        self._ids = {key: term for term, key in enumerate(keys)}
        self._rule = TermRule(language, stem, frozenset(stop_words))
        self._phrases = phrase_table(phrases)
        self.stop_keys = frozenset(self.keys(list(self._rule.stop_words)))

    def __len__(self) -> int:
        return len(self._ids)

    def counts(self, texts: Sequence[str]) -> sparse.csr_matrix:
        """A row of int32 counts for each text."""
        batches, start, size = [], 0, 0
        for stop, text in enumerate(texts, 1):
            size += len(text)
            if size >= _BATCH_CHARACTERS and stop < len(texts):
                batches.append(self._count(texts[start:stop]))
                start, size = stop, 0
        last = self._count(texts[start:])
        return sparse.vstack([*batches, last], format="csr") if batches else last

    def words(self, texts: Strings) -> tuple[Tokens, list[str]]:
        """The words of `texts`, and the key of each word id."""
        tokenizer = Tokenizer(self._rule.language, self._phrases, min(len(texts.data) // 8, 9999))
        return tokenizer.tokens(texts), self.keys(from_lines(tokenizer.words.lines()))

    def keys(self, words: list[str]) -> list[str]:
        return self._rule.keys(words)

    def terms(self, keys: Iterable[str]) -> Ids:
        """The column of each key, or -1."""
        return np.array([self._ids.get(key, -1) for key in keys], np.int32)

    def _count(self, texts: Sequence[str]) -> sparse.csr_matrix:
        tokens, keys = self.words(encode(texts))
        bounds = np.searchsorted(tokens.starts, tokens.texts.offsets)
        return count_columns(tokens.ids, bounds, self.terms(keys), len(self._ids))


def count_columns(ids: Ids, bounds: Positions, columns: Ids, n_columns: int) -> sparse.csr_matrix:
    """Count the `columns` of the words ids[bounds[d]:bounds[d + 1]] as row d; -1 is left out."""
    terms = np.append(columns, np.int32(-1)).take(ids)
    kept = np.flatnonzero(terms >= 0)
    entries = np.ones(len(kept), np.int32), terms.take(kept), kept.searchsorted(bounds)
    matrix = sparse.csr_matrix(entries, shape=(len(bounds) - 1, n_columns))
    matrix.sum_duplicates()
    return matrix
