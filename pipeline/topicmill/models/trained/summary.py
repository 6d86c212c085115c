"""A model at a glance: its topics' names, and a table of them for notebooks."""

from collections.abc import Mapping

import numpy as np

from topicmill.models.kinds import KINDS
from topicmill.models.trained.record import Trained
from topicmill.models.trained.words import top_words
from topicmill.store.html_repr import html_table

_MAX_SHOWN = 30  # about a screen


def topic_names(trained: Trained, path: str | None) -> dict[int, str]:
    """The names beside the model at `path`: its own, over those of the model it started from."""
    if path is None:
        return {}
    from topicmill.store.sidecars import read_names

    start = None if KINDS[trained.kind].finds_topics else trained.provenance.started_from
    return {
        topic: name
        for fingerprint in (start, trained.fingerprint)
        for topic, name in read_names(path, fingerprint).items()
        if name and 0 <= topic < trained.model.n_topics
    }


def model_html(trained: Trained, names: Mapping[int, str]) -> str:
    shares, words = trained.model.topic_shares, top_words(trained, 10)
    caption = f"{trained.kind.upper()}: {len(shares):,} topics over {trained.n_terms:,} terms, "
    caption += f"from {trained.provenance.documents:,} documents"
    if len(shares) > _MAX_SHOWN:
        caption += f" (the {_MAX_SHOWN} largest)"
    rows = (
        (k, names.get(k, ""), f"{shares[k]:.1%}", ", ".join(dict(words[k])))
        for k in sorted(np.argsort(-shares, kind="stable")[:_MAX_SHOWN].tolist())
    )
    return html_table(caption, rows, ("topic", "name", "share", "words"))
