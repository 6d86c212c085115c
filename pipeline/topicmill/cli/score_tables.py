"""The views of `topicmill evaluate` and `topicmill sweep`."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple

from topicmill.cli.table import Table
from topicmill.errors import TopicmillError
from topicmill.evaluation.diagnostics import diagnose
from topicmill.evaluation.distances import topic_distances
from topicmill.evaluation.scores import Evaluator, Scores
from topicmill.models.trained.record import Trained
from topicmill.models.trained.words import top_words
from topicmill.store.corpus import Corpus

_COLUMNS = {
    "model": "",
    "topics": "d",
    "held_out": "",
    "perplexity": ",.1f",
    "npmi": ".3f",
    "umass": ".2f",
    "diversity": ".2f",
    "document_entropy": ".2f",
    "word_information": ".2f",
    "document_information": ".2f",
    "halves": ".0%",
    "alpha": ".3g",
    "stability": ".2f",
}
_HEADINGS = {
    "document_entropy": "H(theta)",
    "word_information": "I(W;Z)",
    "document_information": "I(D;Z)",
}
_NOT_HELD_OUT = "where held_out is False, the model may have trained on the scored documents"


def models_table(table: Sequence[Scores], notes: Mapping[str, object] | None = None) -> Table:
    columns = {c: f for c, f in _COLUMNS.items() if any(getattr(r, c) is not None for r in table)}
    remarks = {"note": "entropy and information, in nats, describe a model and do not rank it"}
    if not all(row.held_out for row in table):
        remarks["warning"] = _NOT_HELD_OUT
    rows = [[getattr(row, column) for column in columns] for row in table]
    return Table(columns, rows, {**remarks, **(notes or {})}, _HEADINGS)


def slices_table(evaluator: Evaluator, trained: Trained) -> Table:
    columns = {"slice": "", "documents": ",d", "perplexity": ",.1f", "npmi": ".3f"}
    notes = {} if evaluator.is_held_out_from(trained) else {"warning": "not held out"}
    return Table(columns, list(map(astuple, evaluator.by_slice(trained))), notes)


def topics_table(trained: Trained, corpus: Corpus) -> Table:
    found, rows = diagnose(trained, corpus), []
    for k, words in enumerate(top_words(trained, 6)):
        flags = [flag for flag in ("generic", "dead") if getattr(found, flag)[k]]
        flags += [f"repeats-{found.duplicate_of[k]}"] * bool(found.duplicate_of[k] >= 0)
        rows.append((k, found.share[k], found.npmi[k], found.exclusivity[k], flags, dict(words)))
    columns = {"topic": "d", "share": ".1%", "npmi": ".3f", "exclusivity": ".2f"}
    return Table({**columns, "flags": "", "words": ""}, rows)


def distances_table(first: Trained, second: Trained | None, metric: str) -> Table:
    if second and first.vocabulary != second.vocabulary:
        raise TopicmillError("the two models have different terms, so their topics do not compare.")
    rows, others = (own.model.weights for own in (first, second or first))
    distances = topic_distances(rows, others if second else None, metric)
    columns = {"topic": "d"} | {str(k): ".3f" for k in range(distances.shape[1])}
    return Table(columns, [(k, *row) for k, row in enumerate(distances.tolist())])
