"""A model's results as tables."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from topicmill.models.dtm.model import Dtm
from topicmill.models.dtm.trajectories import word_path
from topicmill.models.trained.words import top_words
from topicmill.queries.explorer import Explorer
from topicmill.report.tables import TableBlock
from topicmill.runtime.progress import log

# Each read takes a pass over what is stored, so it is large: about 256 MB, at four bytes a share.
_CELLS_READ, _METADATA_CELLS, _CELLS_WRITTEN = 1 << 26, 4, 1 << 20


def topics(explorer: Explorer, n_words: int) -> Iterator[TableBlock]:
    """A row for each of each topic's likeliest words."""
    shares = explorer.trained.model.topic_shares
    for k, words in enumerate(top_words(explorer.trained, n_words)):
        yield _of_topic(explorer, k, len(words)) | {
            "share": np.full(len(words), shares[k], np.float32),
            "rank": np.arange(len(words)) + 1,
            "word": [word for word, _ in words],
            "probability": np.array([probability for _, probability in words], np.float32),
        }


def shares(explorer: Explorer) -> Iterator[TableBlock]:
    """A row for each of the corpus's, in the source's order, with its metadata."""
    corpus, shares, headings = explorer.corpus, explorer.shares, explorer.columns
    if n_empty := corpus.manifest["empty_documents"]:
        counts = f"{n_empty:,} of {len(corpus):,}"
        log.warning("%s documents have no known word, and get shares of zero", counts)
    names = {f"source_{n}" if n in headings else n: n for n in corpus.columns if n != "excerpt"}
    n_read = max(1, _CELLS_READ // (len(headings) + _METADATA_CELLS * len(names)))
    n_written = max(1, _CELLS_WRITTEN // (len(headings) + len(names)))
    for rows in (slice(i, i + n_read) for i in range(0, len(corpus), n_read)):
        table = {heading: corpus.column(name, rows) for heading, name in names.items()}
        table |= zip(headings, shares[rows].T, strict=True)
        for i in range(0, len(table[headings[0]]), n_written):
            yield {name: values[i : i + n_written].copy() for name, values in table.items()}


def prevalence(explorer: Explorer) -> Iterator[TableBlock]:
    """A row for each topic and slice."""
    dtm = cast(Dtm, explorer.trained.model)
    for k, path in enumerate(dtm.prevalence.T):
        yield _of_topic(explorer, k, len(path)) | _slices(dtm) | {"share": path.astype(np.float32)}


def paths(explorer: Explorer, n_words: int) -> Iterator[TableBlock]:
    """A row for each slice of each of each topic's likeliest words."""
    trained = explorer.trained
    dtm, term_of = cast(Dtm, trained.model), {w: i for i, w in enumerate(trained.vocabulary)}
    slices = _slices(dtm)
    for k, words in enumerate(top_words(trained, n_words)):
        found = [vars(word_path(dtm, term_of[word], k)) for word, _ in words]
        yield (
            _of_topic(explorer, k, len(words) * len(dtm.timeline))
            | {"word": [word for word, _ in words for _ in range(len(dtm.timeline))]}
            | {name: np.tile(values, len(words)) for name, values in slices.items()}
            | {
                name: np.concatenate([f[name] for f in found], dtype=np.float32)
                for name in found[0]
            }
        )


def _of_topic(explorer: Explorer, topic: int, n_rows: int) -> dict[str, object]:
    return {"topic": np.full(n_rows, topic), "name": [explorer.names.get(topic, "")] * n_rows}


def _slices(dtm: Dtm) -> dict[str, np.ndarray]:
    return {"slice": np.array(dtm.timeline.labels), "documents": dtm.slice_counts.documents}
