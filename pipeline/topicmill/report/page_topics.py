"""What the report's script draws of the topics, as plain JSON values."""

import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from topicmill.evaluation.diagnostics import Diagnostics, diagnose
from topicmill.evaluation.distances import topic_distances
from topicmill.models.counts import top_terms
from topicmill.models.ctm.correlations import topic_graph
from topicmill.models.ctm.model import Ctm
from topicmill.models.dtm.model import Dtm
from topicmill.models.dtm.trajectories import top_terms_by_slice, trends, word_path
from topicmill.models.trained.record import Trained
from topicmill.queries.catalogue import Card
from topicmill.queries.explorer import Explorer
from topicmill.report.layout import arc, correlation_places, places
from topicmill_kernels.vector.arrays import Floats

WORDS_SHOWN, DOCUMENTS_SHOWN = 15, 10
MAX_TERMS, MAX_TITLES = 100_000, 20_000  # that can be searched
_RELEVANCE_POOL, _SLIDER = 2000, np.linspace(0, 1, 21)[:, None]
_LEADING, _RELATED, _TREND_WORDS, _SLICE_WORDS, _MAX_SLICE_ROWS = 3, 5, 5, 8, 24


Json = dict[str, Any]


def topics(explorer: Explorer) -> list[Json]:
    trained = explorer.trained
    rows = np.ascontiguousarray(trained.model.weights)
    overall = rows.sum(axis=0, dtype=np.float64)
    overall /= overall.sum()
    rows /= rows.sum(axis=1, keepdims=True, dtype=np.float64)
    found, distances = diagnose(trained, explorer.found_corpus), topic_distances(rows)
    at, vocabulary, documents = places(distances), trained.vocabulary, _top_documents(explorer)
    return [
        {
            "name": explorer.names.get(k, ""),
            "top": explorer.words[k],
            "share": brief(found.share[k]),
            "npmi": brief(found.npmi[k]),
            "exclusivity": brief(found.exclusivity[k]),
            "flags": list(_flags(found, k)),
            "at": brief(at[k]),
            "words": [
                [vocabulary[term], *brief([row[term], overall[term]])]
                for term in _relevant_terms(row, overall)
            ],
            "alike": [j for j in np.argsort(distances[k])[: _RELATED + 1].tolist() if j != k],
            "documents": documents[k],
        }
        for k, row in enumerate(rows)
    ]


def _flags(found: Diagnostics, topic: int) -> Iterator[list[str]]:
    if found.generic[topic]:
        yield ["generic", "Its words are common everywhere, so it says little about a document."]
    if found.dead[topic]:
        yield ["dead", "Almost no words belong to it. Fewer topics may do."]
    if found.duplicate_of[topic] >= 0:
        yield [f"like {found.duplicate_of[topic]}", "It nearly repeats that topic."]


def _relevant_terms(probabilities: Floats, overall: np.ndarray) -> list[int]:
    """Those that lead at some place of the slider, by Sievert and Shirley's relevance (2014)."""
    pool = np.argpartition(-probabilities, min(_RELEVANCE_POOL, len(probabilities) - 1))[
        :_RELEVANCE_POOL
    ]
    relevance = np.log(probabilities[pool] + 1e-30) - (1 - _SLIDER) * np.log(overall[pool] + 1e-30)
    best = np.argpartition(-relevance, min(WORDS_SHOWN, len(pool) - 1))[:, :WORDS_SHOWN]
    return np.unique(pool[best]).tolist()


def _top_documents(explorer: Explorer) -> list[list[Json]]:
    if explorer.found_corpus is None:
        return [[] for _ in range(explorer.n_topics)]
    rows, places = explorer.shares.top_rows[:, :DOCUMENTS_SHOWN], _top_places(explorer)
    cards = {card.row: card for card in explorer.catalogue.cards(places)}
    return [
        [
            _shown(cards[row]) | {"excerpt": cards[row].excerpt, "share": share}
            for row, share in zip(own.tolist(), brief(shares), strict=False)
            if row >= 0
        ]
        for own, shares in zip(rows, explorer.shares.top_shares, strict=True)
    ]


def _top_places(explorer: Explorer) -> np.ndarray:
    places = explorer.shares.stored.top_places[:, :DOCUMENTS_SHOWN]
    return np.unique(places[places >= 0])


def _shown(card: Card) -> Json:
    return {
        "title": card.title[:200] or f"Document {card.id[:200]}",
        "time": card.time,
        "link": card.link,
    }


def word_search(trained: Trained) -> Json:
    """The commonest terms, each with the topics that hold most of its uses."""
    counts = trained.mixture.counts.values
    terms = np.argsort(-counts.sum(axis=1), kind="stable")[:MAX_TERMS]
    vocabulary, blocks = trained.vocabulary, np.array_split(terms, 1 + len(terms) // 4096)
    leading = [own for block in blocks for own in _leading(counts[block])]
    return {"words": [vocabulary[term] for term in terms], "topics": leading}


def title_search(explorer: Explorer) -> list[Json]:
    """The topics' top documents and the longest others, each with its leading topics."""
    corpus = explorer.found_corpus
    if corpus is None or "title" not in corpus.columns:
        return []
    lengths = np.diff(corpus.stored.indptr)
    lengths[_top_places(explorer)] = lengths.max() + 1
    chosen = np.sort(np.argsort(-lengths, kind="stable")[:MAX_TITLES])
    cards = explorer.catalogue.cards(chosen, excerpts=False)
    leading = _leading(explorer.shares.stored[chosen])
    return [_shown(card) | {"topics": own} for card, own in zip(cards, leading, strict=True)]


def _leading(weights: Floats) -> list[list[int]]:
    """For each row: topic, per cent, topic, per cent ..."""
    shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    rows, pairs = np.arange(len(shares)), []
    for _ in range(_LEADING):
        best = shares.argmax(axis=1)
        pairs += [best, np.rint(100 * shares[rows, best]).astype(np.int64)]
        shares[rows, best] = 0
    table = np.column_stack(pairs)
    lengths = 2 * np.maximum((table[:, 1::2] >= 5).sum(axis=1), table[:, 1] > 0)
    return [row[:n] for row, n in zip(table.tolist(), lengths.tolist(), strict=True)]


def graph(trained: Trained) -> Json:
    found = cast(Ctm, trained.model).correlations
    at, others = correlation_places(found), found - np.eye(len(found))
    return {
        "at": brief(at),
        "edges": [
            [e.first, e.second, brief(e.correlation), brief(arc(at[e.first], at[e.second]).T)]
            for e in topic_graph(found, trained.provenance.documents)
        ],
        "related": [
            [[j, brief(row[j])] for j in np.argsort(-row)[:_RELATED].tolist() if row[j] > 0]
            for row in others
        ],
    }


def through_time(trained: Trained) -> Json:
    dtm, vocabulary = cast(Dtm, trained.model), trained.vocabulary
    timeline, prevalence = dtm.timeline, dtm.prevalence
    listed = np.unique(np.linspace(0, len(timeline) - 1, _MAX_SLICE_ROWS).round().astype(int))
    by_topic, tops = [], top_terms(dtm.counts.values.T, _TREND_WORDS)
    for k in range(dtm.n_topics):
        rising, falling = trends(dtm, k, _TREND_WORDS)
        likeliest = tops[k]
        groups = {"leading": likeliest, "rising": rising, "falling": falling}
        words = top_terms_by_slice(dtm, k, _SLICE_WORDS)[0][listed]
        by_topic.append(
            {
                "prevalence": brief(prevalence[:, k]),
                "words": [[vocabulary[w] for w in own] for own in words],
                "paths": {
                    name: [[vocabulary[w], brief(word_path(dtm, w, k).probability)] for w in terms]
                    for name, terms in groups.items()
                },
            }
        )
    is_order = timeline.kind == "order"
    return {
        "kind": timeline.kind,
        "x": np.arange(1, len(timeline) + 1).tolist() if is_order else _axis(dtm),
        "labels": timeline.labels,
        "documents": dtm.slice_counts.documents.tolist(),
        "listed": listed.tolist(),
        "topics": by_topic,
    }


def _axis(dtm: Dtm) -> list[Any]:
    starts = dtm.timeline.shown_starts
    return (np.datetime_as_string(starts) if dtm.timeline.kind == "date" else starts).tolist()


def brief(values: Any) -> Any:
    """Numbers in four digits, which is all that a page shows. NaN becomes None."""
    if not isinstance(values, float) and np.ndim(values):
        return [brief(value) for value in np.asarray(values).tolist()]
    return float(f"{values:.4g}") if math.isfinite(values) else None
