"""How often documents use a few chosen words."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from topicmill.corpus.source import Paths
from topicmill.errors import TopicmillError
from topicmill.queries.catalogue import Catalogue
from topicmill.queries.new_text import names_of, read_all
from topicmill.settings.ingest import IngestSettings
from topicmill.store.corpus import Corpus, open_corpus
from topicmill.store.location import Location
from topicmill.store.runs import stage_or_self
from topicmill.text.alphabet import normalise_words
from topicmill.text.vectorizer import Vectorizer
from topicmill_kernels.vector.arrays import Doubles

_SAMPLE = 5000
_LIMIT = 100_000, "this plot takes up to 100,000 documents. Ingest them, and it plots a sample."


def word_rates(
    source: Any, words: list[str], reading: Mapping[str, Any]
) -> tuple[list[str], Doubles]:
    """Documents' titles, and each word's uses in 1,000 words. A large corpus gives a sample."""
    if corpus := _stored(source):
        return _in_corpus(corpus, words)
    settings = IngestSettings.parse(reading)
    language = settings.language or "en"
    keys = normalise_words(words, language)
    distinct = list(dict.fromkeys(keys))
    vectorizer = Vectorizer(distinct, language=language)
    for word, found in zip(words, vectorizer.counts(words), strict=True):
        if found.nnz != 1:
            raise TopicmillError(f"{word!r} is not one word of two letters or more.")
    counted = read_all(source, vectorizer, settings, _LIMIT)
    counts = counted.counts[:, [distinct.index(key) for key in keys]].toarray()
    titles = [title or name for name, title in zip(*names_of(counted.fields), strict=True)]
    return titles, 1000 * counts / np.maximum(counted.words, 1)[:, None]


def _stored(source: Any) -> Corpus | None:
    if isinstance(source, Paths) and len(source) == 1:
        source = source[0]
    elif not isinstance(source, os.PathLike | str) or "\n" in os.fspath(source):
        return source if isinstance(source, Corpus) else None
    path = stage_or_self(os.fspath(source), "corpus")
    manifest = Location(path) / "zarr.json"
    is_stored = isinstance(source, str) and source.endswith(".zarr")
    return open_corpus(path) if is_stored or manifest.fs.isfile(manifest.path) else None


def _in_corpus(corpus: Corpus, words: list[str]) -> tuple[list[str], Doubles]:
    found = Vectorizer(corpus.lexicon.keys, **corpus.lexicon.text_rules).counts(words)
    for word, row in zip(words, found, strict=True):
        if row.nnz != 1:
            raise TopicmillError(
                f"{word!r} is not a term of this corpus. `topicmill info CORPUS --word` says why."
            )
    stored = corpus.stored
    sample = range(len(corpus)) if len(corpus) <= _SAMPLE else stored.split.train[:_SAMPLE]
    places = stored.places[np.sort(stored.source_rows[sample])]
    counts = stored.take(places)[:, found.indices].toarray()
    titles = [card.title or card.id for card in Catalogue(corpus).cards(places, excerpts=False)]
    return titles, 1000 * counts / np.maximum(stored.column("tokens", places), 1)[:, None]
