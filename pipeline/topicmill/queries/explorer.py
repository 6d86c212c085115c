"""A model together with what sits beside it: its corpus, document shares, indexes and names."""

from __future__ import annotations

import errno
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.data.terms import Terms
from topicmill.models.inference.transform import transform_counts
from topicmill.models.trained.record import Trained
from topicmill.models.trained.summary import model_html, topic_names
from topicmill.models.trained.words import generic_topics, top_words
from topicmill.queries.measures import Measure
from topicmill.queries.shares import Portable, store_shares
from topicmill.runtime.current import current_workers
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Workers
from topicmill.settings.ingest import IngestSettings
from topicmill.settings.queries import MIN_COVERAGE, READING
from topicmill.store import sidecars
from topicmill.store.corpus import Corpus, open_corpus
from topicmill.store.location import Location
from topicmill.store.related import find_related
from topicmill.store.runs import model_in, stage_or_self
from topicmill.store.shares import Shares, StoredShares

if TYPE_CHECKING:
    from topicmill.queries.catalogue import Card, Catalogue
    from topicmill.queries.inferring import Inferred
    from topicmill.queries.matching import Pair
    from topicmill.queries.topic_search import TopicSearch
    from topicmill.queries.word_search import WordSearch

Without = Iterable[int | str] | int | str
Made = TypeVar("Made")

_HTTP_REFUSALS = 401, 403, 405, 501  # how web servers answer a PUT


@dataclass(frozen=True)
class Neighbour:
    distance: float
    document: Card


def explore(model: Any, corpus: Any = None, *, kind: str = "lda") -> Explorer:
    """Open a model for queries.

    model: a fitted estimator, a stored model's path, or a run's folder, for its model of `kind`.
    corpus: the documents to search; by default those it was trained on, if they lie beside it.
    """
    if isinstance(model, Explorer):
        return model if corpus is None else Explorer(model.trained, model.path, corpus)
    if isinstance(model, str | os.PathLike):
        path = model_in(os.fspath(model), kind)
        return Explorer(Trained.read(path), Location(path).url, corpus)
    if not hasattr(type(model), "trained_"):
        raise TopicmillError(f"{type(model).__name__} is no model. Give an estimator or a path.")
    return Explorer(model.trained_, model.stored_at, corpus)


def explore_kind(model: Any, kind: str) -> Explorer:
    """As `explore`, for what only one kind of model has."""
    explorer = explore(model, kind=kind)
    if explorer.trained.kind != kind:
        raise TopicmillError(f"this needs a {kind}, and the model is a {explorer.trained.kind}.")
    return explorer


class Explorer:
    """Sources are a text, a list of texts, a DataFrame, or `pathlib.Path`s of files and folders.

    `reading` takes ingest's settings for files: format, text, id, title, time, encoding, split.
    `without` names topics to leave out, by number, or as "generic".
    """

    def __init__(self, trained: Trained, path: str | None, corpus: Any = None) -> None:
        self.model = trained.mixture
        self.trained, self.path, self._corpus = trained, path, corpus
        self._unsaved_names: dict[int, str] = {}

    def __repr__(self) -> str:
        place = f" {Location.shown(self.path)}" if self.path else ""
        return f"<Explorer{place}: {self.trained.kind}, {self.n_topics:,} topics>"

    def _repr_html_(self) -> str:
        return model_html(self.trained, self.names)

    @property
    def n_topics(self) -> int:
        return self.trained.model.n_topics

    @cached_property
    def names(self) -> dict[int, str]:
        """The topics' given names. A model has those of the one that it started from, too."""
        return topic_names(self.trained, self.path) | self._unsaved_names

    def name(self, names: Mapping[int, str]) -> None:
        """Name topics, by number. An empty name removes one."""
        checked = {self.trained.topic(k): sidecars.checked_name(name) for k, name in names.items()}
        if self.path is None:
            self._unsaved_names = {k: v for k, v in (self.names | checked).items() if v}
        else:
            sidecars.write_names(self.path, self.trained.fingerprint, checked)
        vars(self).pop("names", None)

    @cached_property
    def words(self) -> list[list[str]]:
        """Each topic's ten likeliest terms."""
        return [[word for word, _ in topic] for topic in top_words(self.trained, 10)]

    def label(self, topic: int) -> str:
        """A topic's name, or else its first words."""
        return self.names.get(topic) or ", ".join(self.words[topic][:3])

    @property
    def columns(self) -> list[str]:
        """Headings for the topics in a table of shares."""
        names = self.names
        return [
            f"topic_{k} {names[k]}" if k in names else f"topic_{k}" for k in range(self.n_topics)
        ]

    def infer(
        self, source: Any, *, at: Any = None, min_coverage: float = MIN_COVERAGE, **reading: Any
    ) -> Inferred:
        """Topic shares. A DTM reads documents `at` a time, or at their own, or over all time."""
        from topicmill.queries.inferring import Inferred

        return Inferred.joined(list(self.infer_blocks(source, at, min_coverage, reading)))

    def infer_blocks(
        self, source: Any, at: Any, min_coverage: float, reading: Mapping[str, Any]
    ) -> Iterator[Inferred]:
        from topicmill.queries.inferring import infer_blocks

        job = self._portable, source, _settings(reading), current_workers(), at, min_coverage
        return (replace(block, columns=self.columns) for block in infer_blocks(*job))

    def match(
        self,
        source: Any,
        other: Any = None,
        *,
        metric: str = "blend",
        without: Without = (),
        **reading: Any,
    ) -> list[Pair]:
        """Pair the documents of `source` with each other, or with those of `other`."""
        from topicmill.queries.matching import match

        sources = [source] if other is None else [source, other]
        return match(self.trained, sources, self._measure(metric, without), _settings(reading))

    def similar(
        self,
        source: Any = None,
        *,
        title: str | None = None,
        id: str | int | None = None,
        n: int = 10,
        metric: str = "blend",
        without: Without = (),
        min_coverage: float = MIN_COVERAGE,
        **reading: Any,
    ) -> list[Neighbour]:
        """The corpus's nearest documents to one new one, or to its own by `title` or `id`."""
        from topicmill.queries.topic_search import smallest

        if sum(given is not None for given in (source, title, id)) != 1 or n < 1:
            raise TopicmillError("give one of a text, a title and an id, and ask for n >= 1.")
        measure, threads, own = self._measure(metric, without), current_workers().central, None
        if source is None:
            column, value = ("id", str(id)) if title is None else ("title", title)
            own = self.catalogue.place_of(column, value)
            counts = self.corpus.stored.rows(own, own + 1)
            if not counts.nnz:
                raise TopicmillError(f"the document {value!r} has no term to compare others with.")
        else:
            counts = self._query(source, _settings(reading), min_coverage)
        cosines = self._word_search.cosines(counts, threads) if measure.uses_words else None
        if cosines is not None and not measure.uses_topics:
            distances = np.where(cosines > 0, np.maximum(1 - cosines, 0), np.inf)
            places = smallest(distances, n + 1)
            distances = distances[places]
        else:
            query = (
                transform_counts(self.model, counts)[0] if own is None else self.shares.stored[own]
            )
            places, distances = self._topic_search.nearest(query, measure, cosines, n + 1, threads)
        others = np.flatnonzero(places != own)[:n]
        cards = self.catalogue.cards(places[others], excerpts=False)
        return list(map(Neighbour, distances[others].tolist(), cards))

    def top_documents(self, topic: int, n: int = 10) -> list[tuple[Card, float]]:
        """A topic's most typical documents, up to 20, with its share of each."""
        places = self.shares.stored.top_places[self.trained.topic(topic), :n]
        cards = self.catalogue.cards(places[places >= 0])
        return list(zip(cards, self.shares.top_shares[topic].tolist(), strict=False))

    @cached_property
    def found_corpus(self) -> Corpus | None:
        """The corpus given, or else the model's own if that can be found."""
        corpus, wanted = self._corpus, self.trained.provenance.corpus
        if corpus is None:
            found = find_related(self.path, wanted) if self.path else None
            return Corpus(*found) if found else None
        if not isinstance(corpus, Corpus):
            corpus = open_corpus(stage_or_self(os.fspath(corpus), "corpus"))
        self.trained.require_terms(Terms(corpus.lexicon, corpus.shape[1]))
        return corpus

    @property
    def corpus(self) -> Corpus:
        if self.found_corpus is None:
            raise TopicmillError("the model's corpus was not found. Name it with --corpus.")
        return self.found_corpus

    @cached_property
    def catalogue(self) -> Catalogue:
        from topicmill.queries.catalogue import Catalogue

        return Catalogue(self.corpus)

    @cached_property
    def shares(self) -> Shares:
        """Those of the corpus's documents, which are computed and stored when first needed."""
        job = partial(store_shares, self._portable, self.corpus)
        return Shares(self._kept(self._shares_path, "shares", job), self.corpus.stored)

    def store_shares(self, workers: Workers) -> StoredShares:
        """Beside the model, which must be a stored one."""
        assert self._shares_path
        return store_shares(self._portable, self.corpus, self._shares_path, workers)

    @cached_property
    def generic_topics(self) -> list[int]:
        return np.flatnonzero(generic_topics(self.trained)).tolist()

    @property
    def _portable(self) -> Portable:
        return Portable(self.trained, self.path)

    @cached_property
    def _topic_search(self) -> TopicSearch:
        from topicmill.queries.topic_search import TopicSearch

        return TopicSearch(self.shares.stored, current_workers().central)

    @cached_property
    def _word_search(self) -> WordSearch:
        from topicmill.queries.word_search import WordSearch

        path = sidecars.companion(self.corpus.path, "index")
        return self._kept(path, "word index", partial(WordSearch, self.corpus))

    @property
    def _shares_path(self) -> str | None:
        role, fingerprint = "shares", self.corpus.fingerprint
        if fingerprint != self.trained.provenance.corpus:
            role += f"-{fingerprint[:8]}"
        return sidecars.companion(self.path, role) if self.path else None

    def _kept(self, path: str | None, what: str, make: Callable[[str, Workers], Made]) -> Made:
        """What `make` finds or stores at `path`; or else in a folder that lasts as it does."""
        workers = current_workers()
        if path is not None:
            try:
                return make(path, workers)
            except Exception as error:
                if not _is_read_only(error):
                    raise
            log.warning(
                "%s cannot be written, so a temporary folder holds the %s. To make that only "
                "once, copy the run to a folder of your own.",
                *(Location.shown(path), what),
            )
        scratch = tempfile.TemporaryDirectory(prefix="topicmill-")
        made = make(scratch.name, workers.central)  # no other machine sees that folder
        weakref.finalize(made, scratch.cleanup)
        return made

    def _query(self, source: Any, settings: IngestSettings, min_coverage: float) -> Any:
        from topicmill.queries.new_text import read_all

        limit = 1, "similar takes one document, and this source has more. See `topicmill match`."
        counted = read_all(source, self.trained.vectorizer, settings, limit)
        known, words = counted.known[0], counted.words[0]
        if not counted.is_covered(min_coverage)[0]:
            raise TopicmillError(
                f"the model knows {known:,} of the text's {words:,} words, which is too few to "
                "search by. Is it in another language? --min-coverage lowers the bar."
            )
        return counted.counts

    def _measure(self, metric: str, without: Without) -> Measure:
        topics: list[int] = []
        for item in [without] if isinstance(without, int | str) else without:
            if item == "generic":
                topics += self.generic_topics
            elif str(item).isdecimal():
                topics.append(self.trained.topic(int(item)))
            else:
                raise TopicmillError(f"{item!r} is neither a topic's number nor 'generic'.")
        return Measure.of(metric, self.n_topics, topics)


def _is_read_only(error: BaseException | None) -> bool:
    """Whether a refusal to write is behind `error`, which may be a reworded one."""
    if isinstance(error, PermissionError) or getattr(error, "errno", None) == errno.EROFS:
        return True
    if getattr(error, "status", None) in _HTTP_REFUSALS:
        return True
    return error is not None and _is_read_only(error.__cause__ or error.__context__)


def _settings(reading: Mapping[str, Any]) -> IngestSettings:
    settings = IngestSettings.parse(reading)
    if fixed := sorted(reading.keys() - READING):
        raise TopicmillError(f"{', '.join(fixed)} was fixed when the model's corpus was ingested.")
    return settings
