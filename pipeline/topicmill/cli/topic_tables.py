"""The views of `topicmill topics`."""

from collections.abc import Mapping, Sequence
from typing import cast

from topicmill.cli.table import Table
from topicmill.models.ctm.correlations import topic_graph
from topicmill.models.ctm.model import Ctm
from topicmill.models.dtm import trajectories
from topicmill.models.dtm.model import Dtm
from topicmill.models.trained.record import Trained
from topicmill.models.trained.words import top_words


def named(table: Table, names: Mapping[int, str], topic: int | None = None) -> Table:
    """With a column of names after each column of topics, or a note if it is all of one `topic`."""
    if topic is not None and topic in names:
        return Table(table.formats, table.rows, {"name": names[topic], **table.notes})
    formats, rows = list(table.formats.items()), [list(row) for row in table.rows]
    for column, heading in (("other", "other_name"), ("topic", "name")):
        if names and column in table.formats:
            place = list(table.formats).index(column)
            formats.insert(place + 1, (heading, ""))
            for row in rows:
                row.insert(place + 1, names.get(row[place]))
    return Table(dict(formats), rows, table.notes)


def topics(trained: Trained, n_words: int, time: str | None = None) -> Table:
    shares, weights = trained.model.topic_shares, None
    if time is not None:
        model = cast(Dtm, trained.model)
        t = trajectories.slice_at(model, time)
        shares, weights = model.prevalence[t], model.at(t)
    words = top_words(trained, n_words, weights)
    rows = [(k, share, dict(words[k])) for k, share in enumerate(shares)]
    return Table({"topic": "d", "share": ".1%", "words": ""}, rows)


def graph(trained: Trained) -> Table:
    found = cast(Ctm, trained.model).correlations
    words = [list(dict(topic)) for topic in top_words(trained, 3)]
    rows = [
        (edge.correlation, edge.first, words[edge.first], edge.second, words[edge.second])
        for edge in topic_graph(found, trained.provenance.documents)
    ]
    columns = {"correlation": ".2f", "topic": "d", "words": "", "other": "d", "other_words": ""}
    return Table(columns, rows)


def topic_through_time(trained: Trained, topic: int, n_words: int) -> Table:
    model, vocabulary = cast(Dtm, trained.model), trained.vocabulary
    leading = trajectories.top_terms_by_slice(model, trained.topic(topic), n_words)
    words = (
        {vocabulary[w]: p for w, p in zip(terms.tolist(), own.tolist(), strict=True)}
        for terms, own in zip(*leading, strict=True)
    )
    columns = model.timeline.labels, model.slice_counts.documents, model.prevalence[:, topic], words
    rising, falling = (
        [vocabulary[w] for w in part] for part in trajectories.trends(model, topic, n_words)
    )
    return Table(
        {"slice": "", "documents": ",d", "share": ".1%", "words": ""},
        list(zip(*columns, strict=True)),
        {"rising": rising, "falling": falling},
    )


def word_paths(trained: Trained, words: Sequence[str], topic: int | None) -> Table:
    model, topic = cast(Dtm, trained.model), topic and trained.topic(topic)
    rows = []
    for word in words:
        path = trajectories.word_path(model, trained.term(word), topic)
        columns = model.timeline.labels, path.probability, path.low, path.high, path.count.round()
        rows += [(word, *row) for row in zip(*columns, strict=True)]
    probabilities = dict.fromkeys(("probability", "low", "high"), ".2e")
    return Table({"word": "", "slice": "", **probabilities, "count": ",.0f"}, rows)
