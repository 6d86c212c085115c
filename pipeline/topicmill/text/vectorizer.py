"""Count new text against a finished vocabulary."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from topicmill.text.terms import TermRule
from topicmill.text.tokenizer import Rows, Tokenizer, encode, phrase_table
from topicmill.text.word_table import from_lines
from topicmill_kernels.text.words import Ids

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
        parts = [
            regrouped(words, self.terms(keys), len(self)) for words, keys in self._batches(texts)
        ]
        return sparse.vstack(parts, format="csr") if len(parts) > 1 else parts[0]

    def unknown_words(self, texts: Sequence[str]) -> Counter[str]:
        """The words of `texts` that are neither terms nor stop words."""
        unknown = Counter[str]()
        for words, keys in self._batches(texts):
            for key, count in zip(keys, words.sum(axis=0).A1.tolist(), strict=True):
                unknown[key] += count * (key not in self._ids and key not in self.stop_keys)
        return +unknown

    def tokenizer(self, n_bytes: int) -> Tokenizer:
        return Tokenizer(self._rule.language, self._phrases, min(n_bytes // 8, 9999))

    def by_word(self, rows: Rows, tokenizer: Tokenizer) -> tuple[sparse.csr_matrix, list[str]]:
        """`rows` as a matrix over all the tokenizer's words, and each word's key."""
        keys = self.keys(from_lines(tokenizer.words.lines()))
        shape = len(rows.indptr) - 1, len(keys)
        return sparse.csr_matrix((rows.counts, rows.terms, rows.indptr), shape), keys

    def keys(self, words: list[str]) -> list[str]:
        return self._rule.keys(words)

    def terms(self, keys: Iterable[str]) -> Ids:
        """The column of each key, or -1."""
        return np.array([self._ids.get(key, -1) for key in keys], np.int32)

    def _batches(self, texts: Sequence[str]) -> Iterator[tuple[sparse.csr_matrix, list[str]]]:
        numbers = np.cumsum([len(text) for text in texts]) // _BATCH_CHARACTERS
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(numbers)) + 1, len(texts)]):
            encoded = encode(texts[start:stop])
            tokenizer = self.tokenizer(len(encoded.data))
            tokens = tokenizer.tokens(encoded)
            bounds = np.searchsorted(tokens.starts, tokens.texts.offsets)
            yield self.by_word(tokenizer.count(tokens.ids, bounds), tokenizer)


def regrouped(matrix: sparse.csr_matrix, columns: Any, n_columns: int) -> sparse.csr_matrix:
    """Add each column to the one that `columns` names for it; -1 drops it."""
    terms = columns.take(matrix.indices)
    kept = np.flatnonzero((terms >= 0) & (matrix.data > 0))
    entries = matrix.data.take(kept), terms.take(kept), kept.searchsorted(matrix.indptr)
    result = sparse.csr_matrix(entries, shape=(matrix.shape[0], n_columns))
    result.sum_duplicates()
    return result
