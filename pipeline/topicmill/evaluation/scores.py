"""One set of scores for any models of a corpus, on documents that none of them trained on."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Literal, cast

import numpy as np
from scipy import sparse

from topicmill.errors import TopicmillError
from topicmill.evaluation.coherence import TOP_WORDS, coherence
from topicmill.evaluation.distances import agreement
from topicmill.evaluation.information import information
from topicmill.models.counts import top_terms
from topicmill.models.data.documents import Documents, StoredDocuments
from topicmill.models.data.terms import Terms
from topicmill.models.data.timeline import Times
from topicmill.models.dtm.model import Dtm
from topicmill.models.inference.completion import deal_tokens, log_likelihoods, perplexity
from topicmill.models.inference.transform import stored_times, transform_counts
from topicmill.models.kinds import KINDS
from topicmill.models.trained.record import Trained
from topicmill.models.trained.words import as_probabilities
from topicmill.runtime.current import current_workers
from topicmill_kernels.vector.arrays import Doubles

if TYPE_CHECKING:
    from topicmill.store.corpus import Corpus


@dataclass(frozen=True)
class Scores:
    """A row of the table. What does not apply to a model is None.

    `held_out` is false unless neither the model nor any that it started from can have trained on
    the scored documents.
    `stability` is its agreement with the other models of its kind and K.
    """

    model: str
    kind: str
    topics: int | None
    held_out: bool
    perplexity: float | None = None
    npmi: float | None = None
    umass: float | None = None
    diversity: float | None = None
    document_entropy: float | None = None
    word_information: float | None = None
    document_information: float | None = None
    halves: float | None = None
    alpha: float | None = None
    stability: float | None = None


@dataclass(frozen=True)
class SliceScores:
    """`documents` are those of the slice that were scored."""

    slice: str
    documents: int
    perplexity: float | None
    npmi: float


class Evaluator:
    """The documents of one held-out side, half of each shown; or all, if the corpus holds none out.

    Choices among models are made on "validation", which leaves "test" to judge what was chosen.
    """

    def __init__(self, corpus: Corpus, side: Literal["test", "validation"] = "test") -> None:
        self._corpus, self._threads = corpus, current_workers().central
        self._terms = Terms(corpus.lexicon, corpus.shape[1])
        own = getattr(corpus.stored.split, side)
        self._is_held_out = bool(own) and corpus.stored.held_out is not None
        self._places = np.array(own or range(len(corpus)))
        self._counts = sparse.csr_array(corpus.stored.take(self._places))
        halves = deal_tokens(self._counts, self._documents.frequencies > 0)
        # Validation documents are fewer, so each of their halves predicts the other in turn.
        self._deals = [halves, halves[::-1]] if side == "validation" else [halves]
        self._hidden = halves[0] + halves[1] if side == "validation" else halves[1]
        if not self._hidden.nnz:
            raise TopicmillError(f"{corpus} has too few words in its {side} documents to score.")

    @cached_property
    def _documents(self) -> Documents:
        return StoredDocuments(self._corpus, self._threads)

    def _times(self, trained: Trained) -> Times | None:
        times = stored_times(trained.mixture, self._corpus)
        return times and times.at(self._places)

    @property
    def unigram(self) -> Scores:
        frequencies = self._documents.frequencies
        logs = np.log(frequencies[self._hidden.indices] / frequencies.sum())
        own = perplexity(logs * self._hidden.data, self._hidden.data)
        return Scores("unigram", "unigram", None, self._is_held_out, own)

    def is_held_out_from(self, trained: Trained) -> bool:
        is_own = trained.provenance.corpus == self._corpus.fingerprint
        return self._is_held_out and is_own and trained.lineage.held_out

    @property
    def tokens(self) -> Doubles:
        """How many of each document's tokens are predicted."""
        return self._hidden.sum(axis=1)

    def log_likelihoods(self, trained: Trained) -> Doubles:
        """Of each document's hidden tokens, given the model's own inference from the others."""
        trained.require_terms(self._terms)
        model, times = trained.mixture, self._times(trained)
        return np.sum(
            [log_likelihoods(model, *deal, times, self._threads) for deal in self._deals], 0
        )

    def perplexity(self, trained: Trained) -> float:
        return perplexity(self.log_likelihoods(trained), self.tokens)

    def scores(self, name: str, trained: Trained, *, halves: bool = True) -> Scores:
        trained.require_terms(self._terms)
        topics = as_probabilities(trained.model.weights)
        tops = top_terms(topics, TOP_WORDS)
        found = coherence(tops, self._documents)
        scores = Scores(
            name,
            trained.kind,
            len(topics),
            self.is_held_out_from(trained),
            npmi=float(found.npmi.mean()),
            umass=float(found.umass.mean()),
            diversity=np.unique(tops).size / tops.size,
        )
        if not KINDS[trained.kind].has_shares:
            return scores
        theta = transform_counts(trained.mixture, self._counts, self._times(trained))
        alpha = trained.model.arrays().get("alpha")
        return replace(
            scores,
            perplexity=self.perplexity(trained),
            halves=_halves(trained, self._counts) if halves else None,
            alpha=None if alpha is None else float(alpha.mean()),
            **vars(information(topics, theta, self._counts.sum(axis=1))),
        )

    def by_slice(self, trained: Trained) -> list[SliceScores]:
        if not isinstance(model := trained.model, Dtm):
            raise TopicmillError(f"only a dtm has slices, and this is a {trained.kind}.")
        tops = np.concatenate(
            [top_terms(model.at(t), TOP_WORDS) for t in range(len(model.timeline))]
        )
        npmi = coherence(tops, self._documents).npmi.reshape(len(model.timeline), -1).mean(axis=1)
        scores, tokens, times = self.log_likelihoods(trained), self.tokens, self._times(trained)
        table = []
        for t, label in enumerate(model.timeline.labels):
            rows = np.flatnonzero(
                (model.timeline.slices(times) == t) & ~times.unknown & (tokens > 0) if times else []
            )
            own = perplexity(scores[rows], tokens[rows]) if len(rows) else None
            table.append(SliceScores(label, len(rows), own, float(npmi[t])))
        return table


def _halves(trained: Trained, counts: sparse.csr_array) -> float | None:
    from topicmill.evaluation.split_halves import split_halves

    return None if np.isnan(share := split_halves(trained, counts)) else share


def with_stability(table: list[Scores], topics_of: Callable[[str], Trained]) -> list[Scores]:
    """Add each model's mean agreement with the others of its kind and K."""
    groups: dict[tuple[str, int | None], list[str]] = {}
    for row in table:
        groups.setdefault(
            (row.kind, None if KINDS[row.kind].finds_topics else row.topics), []
        ).append(row.model)
    found: dict[str, list[float]] = {}
    for names in (group for group in groups.values() if len(group) > 1):
        topics = {name: as_probabilities(topics_of(name).model.weights) for name in names}
        for pair in combinations(names, 2):
            value = agreement(*(topics[name] for name in pair))
            for name in pair:
                found.setdefault(name, []).append(value)
    means = {name: float(np.mean(values)) for name, values in found.items()}
    return [replace(row, stability=means.get(row.model)) for row in table]


def compare(models: Mapping[str, Trained], corpus: Corpus) -> list[Scores]:
    """A row for each model, and one for the unigram baseline."""
    evaluator = Evaluator(corpus)
    table = []
    for name, trained in models.items():
        try:
            table.append(evaluator.scores(name, trained))
        except TopicmillError as error:
            raise TopicmillError(f"{name} cannot be compared here: {error}") from None
    return [*with_stability(table, models.__getitem__), evaluator.unigram]


def held_out_perplexity(trained: Trained, corpus: Corpus) -> tuple[float, float] | None:
    """The model's and the unigram's, if the corpus has test documents with words, new to it."""
    if corpus.stored.indptr[corpus.stored.split.n_test] < 20:
        return None
    evaluator = Evaluator(corpus)
    if not evaluator.is_held_out_from(trained):
        return None
    return evaluator.perplexity(trained), cast(float, evaluator.unigram.perplexity)
