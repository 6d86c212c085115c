"""A model's terms, and text as counts of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from scipy import sparse

from topicmill.errors import TopicmillError

if TYPE_CHECKING:
    from topicmill.store.corpus_lexicon import Lexicon
    from topicmill.text.vectorizer import Vectorizer


@dataclass(frozen=True)
class Terms:
    lexicon: Lexicon | None
    n_terms: int

    @property
    def vocabulary(self) -> list[str]:
        """The terms, or the column numbers of a bare matrix."""
        return list(self.lexicon.forms if self.lexicon else map(str, range(self.n_terms)))

    def term(self, word: str | int) -> int:
        """The column of a word, which may be in another case or form; or of a column number."""
        if not isinstance(word, str):
            if 0 <= word < self.n_terms:
                return int(word)
        elif word in (vocabulary := self.vocabulary):
            return vocabulary.index(word)
        elif self.lexicon and len(found := self.count([word.replace("_", " ")]).indices) == 1:
            return int(found[0])
        raise TopicmillError(
            f"{word!r} is not a term of this model. `topicmill info CORPUS --word` says why."
        )

    def count(self, texts: list[str]) -> sparse.csr_matrix:
        """Count `texts` as the corpus was counted."""
        return self.vectorizer.counts(texts)

    @cached_property
    def vectorizer(self) -> Vectorizer:
        from topicmill.text.vectorizer import Vectorizer

        if self.lexicon is None:
            raise TopicmillError(
                "this model was fitted to a matrix, so it has no vocabulary to read text with. "
                "Pass counts, or fit it to a corpus from topicmill.ingest."
            )
        return Vectorizer(self.lexicon.keys, **self.lexicon.text_rules)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "vectorizer"}
