"""A model at a glance: its topics' names, and a table of them for notebooks."""

from collections.abc import Mapping

import numpy as np

from topicmill.models.trained import Trained
from topicmill.models.words import top_words
from topicmill.store.notebook import html_table

_MOST_SHOWN = 30


def topic_names(trained: Trained, path: str | None) -> dict[int, str]:
    """The names beside the model at `path`: its own, over those of the model it started from."""
    if path is None:
        return {}
    from topicmill.store.beside import read_names

    # The HDP merges and sorts its topics, so their numbers say nothing of where they came from.
    start = None if trained.kind == "hdp" else trained.provenance.started_from
    return {
        topic: name
        for fingerprint in (start, trained.fingerprint)
        for topic, name in read_names(path, fingerprint).items()
        if name and 0 <= topic < trained.model.n_topics
    }


def model_html(trained: Trained, names: Mapping[int, str]) -> str:
    shares, words = trained.model.counts.topic_shares, top_words(trained, 10)
    caption = f"{trained.kind.upper()}: {len(shares):,} topics over {trained.n_terms:,} terms, "
    caption += f"from {trained.provenance.documents:,} documents"
    if len(shares) > _MOST_SHOWN:
        caption += f" (the {_MOST_SHOWN} largest)"
    rows = (
        (k, names.get(k, ""), f"{shares[k]:.1%}", ", ".join(dict(words[k])))
        for k in sorted(np.argsort(-shares, kind="stable")[:_MOST_SHOWN].tolist())
    )
    return html_table(caption, rows, ("topic", "name", "share", "words"))
