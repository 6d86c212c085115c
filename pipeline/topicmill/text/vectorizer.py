"""Count new text against a finished vocabulary."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from topicmill.text.terms import TermRule
from topicmill.text.tokenizer import Tokenizer, encode, phrase_table
from topicmill.text.word_table import from_lines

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

    def _count(self, texts: Sequence[str]) -> sparse.csr_matrix:
        encoded = encode(texts)
        tokenizer = Tokenizer(self._rule.language, self._phrases, min(len(encoded.data) // 8, 9999))
        tokens = tokenizer.tokens(encoded)
        keys = self._rule.keys(from_lines(tokenizer.words.lines()))
        term_of_word = np.array([*(self._ids.get(key, -1) for key in keys), -1], np.int32)
        terms = term_of_word[tokens.ids]
        indptr = np.searchsorted(tokens.starts[terms >= 0], tokens.texts.offsets)
        entries = np.ones(indptr[-1], np.int32), terms[terms >= 0], indptr
        matrix = sparse.csr_matrix(entries, shape=(len(texts), len(self._ids)))
        matrix.sum_duplicates()
        return matrix
