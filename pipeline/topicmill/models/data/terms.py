"""A model's terms, and text as counts of them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from scipy import sparse

from topicmill.errors import TopicmillError

if TYPE_CHECKING:
    from topicmill.store.corpus_lexicon import Lexicon
    from topicmill.text.vectorizer import Vectorizer


@dataclass(frozen=True)
class Terms:
    """A corpus's terms come with a `lexicon`, and a DataFrame's with `feature_names`."""

    lexicon: Lexicon | None
    n_terms: int
    feature_names: tuple[str, ...] | None = field(default=None, kw_only=True)

    @property
    def names(self) -> tuple[str, ...] | None:
        return self.lexicon.forms if self.lexicon else self.feature_names

    @property
    def vocabulary(self) -> list[str]:
        """The terms, or the column numbers of a bare matrix."""
        return list(self.names or map(str, range(self.n_terms)))

    def require_same(self, given: Terms, model: str) -> None:
        """Refuse counts of other terms. scikit-learn's checks ask for its own wording."""
        if self.lexicon and given.lexicon:
            if self.lexicon.keys != given.lexicon.keys:
                raise TopicmillError("the corpus has other terms than the model was trained on.")
        elif self.names and given.names and self.names != given.names:
            raise TopicmillError(_difference(self.names, given.names))
        if given.n_terms != self.n_terms:
            raise TopicmillError(
                f"X has {given.n_terms} features, but {model} is expecting {self.n_terms} "
                "features as input: the model has other terms than the counts."
            )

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


def _difference(fitted: tuple[str, ...], given: tuple[str, ...]) -> str:
    lines = ["The feature names should match those that were passed during fit."]
    for heading, names in (
        ("Feature names unseen at fit time:", sorted({*given} - {*fitted})),
        ("Feature names seen at fit time, yet now missing:", sorted({*fitted} - {*given})),
    ):
        shown = [*names[:5], "..."] if len(names) > 5 else names
        lines += [heading, *(f"- {name}" for name in shown)] if names else []
    if len(lines) == 1:
        lines.append("Feature names must be in the same order as they were in fit.")
    return "\n".join([*lines, "Pass X.reindex(columns=model.vocabulary_, fill_value=0)."])
