"""A model's results as tables."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from topicmill.analysis.explorer import Explorer
from topicmill.models.dtm import Dtm
from topicmill.models.paths import word_path
from topicmill.models.words import top_words
from topicmill.report.tables import Block

_ROWS_READ = 1 << 17  # of metadata at once, whose chunks are larger than those of shares


def topics(explorer: Explorer, n_words: int) -> Iterator[Block]:
    """A row for each of each topic's likeliest words."""
    shares = explorer.trained.model.counts.topic_shares
    for k, words in enumerate(top_words(explorer.trained, n_words)):
        yield _of_topic(explorer, k, len(words)) | {
            "share": np.full(len(words), shares[k], np.float32),
            "rank": np.arange(len(words)) + 1,
            "word": [word for word, _ in words],
            "probability": np.array([chance for _, chance in words], np.float32),
        }


def shares(explorer: Explorer) -> Iterator[Block]:
    """A row for each of the corpus's, with its metadata."""
    corpus, stored, headings = explorer.corpus, explorer.shares, explorer.columns
    names, blocks = [name for name in corpus.columns if name != "excerpt"], stored.blocks
    together = max(1, _ROWS_READ // blocks[0].stop)
    for group in (blocks[i : i + together] for i in range(0, len(blocks), together)):
        first = group[0].start
        metadata = {
            f"source_{name}" if name in headings else name: corpus.column(
                name, slice(first, group[-1].stop)
            )
            for name in names
        }
        for block in group:
            own = slice(block.start - first, block.stop - first)
            columns = dict(zip(headings, stored[block].T, strict=True))
            yield {name: values[own] for name, values in metadata.items()} | columns


def prevalence(explorer: Explorer) -> Iterator[Block]:
    """A row for each topic and slice."""
    dtm = cast(Dtm, explorer.trained.model)
    for k, path in enumerate(dtm.prevalence.T):
        yield _of_topic(explorer, k, len(path)) | _slices(dtm) | {"share": path.astype(np.float32)}


def paths(explorer: Explorer, n_words: int) -> Iterator[Block]:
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
    return {"slice": np.array(dtm.timeline.labels), "documents": dtm.evidence.documents}
