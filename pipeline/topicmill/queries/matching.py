"""Pair up new documents, within one set or across two."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from topicmill.models.inference.transform import transform_counts
from topicmill.models.trained.record import Trained
from topicmill.queries.measures import PAIRING_WEIGHT, Measure, unit_tfidf
from topicmill.queries.new_text import Counted, names_of, read_all
from topicmill.queries.pairing import UNPAIRED, pair_across, pair_within
from topicmill.settings.ingest import IngestSettings
from topicmill_kernels.vector.arrays import Doubles

MAX_DOCUMENTS = 20_000  # the distances between so many take 3.2 GB
_LIMIT = (
    MAX_DOCUMENTS,
    f"match compares all pairs, and takes up to {MAX_DOCUMENTS:,} documents in a set. "
    "Divide them, or ingest them and use `topicmill similar`.",
)
_BLOCK_ROWS = 512


@dataclass(frozen=True)
class Pair:
    """`first` and `second` are places in their sources. A document left over has no partner."""

    first: int | None
    second: int | None
    distance: float | None
    first_id: str | None
    second_id: str | None
    first_title: str | None
    second_title: str | None


def match(
    trained: Trained, sources: list[Any], measure: Measure, settings: IngestSettings
) -> list[Pair]:
    """Pairs, nearest first, and then the documents left over. `sources` has one set or two."""
    measure, unknown = replace(measure, topic_weight=PAIRING_WEIGHT), dict[str, int]()
    sets = [read_all(source, trained.vectorizer, settings, _LIMIT, unknown) for source in sources]
    everything = Counted.joined(sets)
    shares = transform_counts(trained.mixture, everything.counts)
    weights = _word_weights(trained, everything)
    by_topics = shares[:, measure.kept].any(axis=1)
    usable = by_topics | (np.diff(weights.indptr) > 0) if measure.uses_words else by_topics
    n_first, places = len(sets[0].words), np.flatnonzero(usable)
    rows = places[places < n_first]
    columns = places[places >= n_first] if len(sets) == 2 else rows
    distances = np.empty((len(rows), len(columns)))
    other_weights = weights[columns].T.tocsr()
    for start in range(0, len(rows) if len(columns) else 0, _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        cosines = (weights[block] @ other_weights).toarray() if measure.uses_words else None
        distances[start : start + len(block)] = measure.between(
            shares[block], shares[columns], cosines
        )
    partners = (pair_across if len(sets) == 2 else pair_within)(distances)
    found = sorted(
        (float(distances[i, j]), int(rows[i]), int(columns[j]))
        for i, j in enumerate(partners)
        if j != UNPAIRED and rows[i] < columns[j]
    )
    return _pairs(found, sets)


def _word_weights(trained: Trained, counted: Counted) -> sparse.csr_matrix:
    """Tf-idf over all of the documents' words, since names that the model lacks tell the most."""
    counts = sparse.hstack([counted.counts, counted.unknown], format="csr")
    return unit_tfidf(counts, _idf(trained, counts))


def _idf(trained: Trained, counts: sparse.csr_matrix) -> Doubles:
    """From these documents, together with the model's corpus for the terms that it counted."""
    frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    totals = np.full(counts.shape[1], counts.shape[0] + 1)
    if (known := trained.document_frequencies) is not None:
        origin = trained.provenance
        frequencies[: len(known)] += known
        totals[: len(known)] += max(origin.documents + origin.test + origin.validation, known.max())
    return np.log(totals / np.maximum(frequencies, 1))


def _pairs(found: list[tuple[float, int, int]], sets: list[Counted]) -> list[Pair]:
    """`found` numbers the documents of all `sets` in one run."""
    described: dict[int | None, tuple[Any, ...]] = {None: (None, None, None)}
    for counted in sets:
        for place, names in enumerate(zip(*names_of(counted.fields), strict=True)):
            described[len(described) - 1] = place, *names
    paired = {document for _, *pair in found for document in pair}
    over = [
        (None, i, None) if i < len(sets[0].words) else (None, None, i)
        for i in range(len(described) - 1)
        if i not in paired
    ]
    pairs = []
    for distance, i, j in [*found, *over]:
        places, ids, titles = zip(described[i], described[j], strict=True)
        pairs.append(Pair(places[0], places[1], distance, ids[0], ids[1], titles[0], titles[1]))
    return pairs
