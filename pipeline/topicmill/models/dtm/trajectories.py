"""Words and topics through time, under a dynamic topic model."""

from dataclasses import dataclass

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.counts import top_terms
from topicmill.models.data.timeline import Times
from topicmill.models.dtm.model import Dtm
from topicmill_kernels.vector.arrays import Doubles, Floats, Offsets

_Z_95 = 1.96
_MAX_DEVIATION = 20.0  # keeps exp in range, and the band still says nothing


@dataclass(frozen=True)
class WordPath:
    """By slice: a word's expected probability, a 95% band, and its raw count in all topics."""

    probability: Doubles
    low: Doubles
    high: Doubles
    count: Floats


def word_path(model: Dtm, term: int, topic: int | None = None) -> WordPath:
    """A term's path in one topic, or in the corpus's own mix of topics in each slice."""
    weights = model.prevalence if topic is None else np.eye(model.n_topics)[topic]
    probabilities, deviations = model.of_term(term)
    parts = weights * probabilities
    probability = parts.sum(axis=1)
    # The log-normal with the mean and variance of the sum over topics.
    variance = (parts**2 * np.expm1(np.minimum(deviations, _MAX_DEVIATION) ** 2)).sum(axis=1)
    deviation = np.sqrt(np.log1p(variance / probability**2))
    median, reach = probability * np.exp(-(deviation**2) / 2), np.exp(_Z_95 * deviation)
    high = np.minimum(median * reach, 1)
    return WordPath(probability, median / reach, high, model.slice_counts.term_tokens[:, term])


def trends(model: Dtm, topic: int, n: int) -> tuple[Offsets, Offsets]:
    """The terms whose probability rises most, and falls most, along a line through the slices."""
    weights, centres = model.slice_counts.topic_tokens[:, topic] + 1e-9, model.timeline.centres
    offsets = centres - np.average(centres, weights=weights) if len(centres) > 1 else 0
    chains, terms = model.chains.of_topic(topic)
    slopes = (weights * offsets) @ model.probabilities[:, chains]
    order = np.argsort(-slopes, kind="stable")
    rising, falling = order[:n], order[::-1][:n]
    return terms[rising[slopes[rising] > 0]], terms[falling[slopes[falling] < 0]]


def top_terms_by_slice(model: Dtm, topic: int, n: int) -> tuple[Offsets, Doubles]:
    """A topic's `n` likeliest terms in each slice, and their probabilities: (T, n)."""
    (chains, terms), weights = (
        model.chains.of_topic(topic),
        model.counts.values[:, topic] + model.eta,
    )
    weights[terms] = 0
    flat = top_terms(weights[None], n)[0][: len(weights) - len(terms)]
    terms = np.concatenate([terms, flat])
    found = np.hstack(
        [model.probabilities[:, chains], np.outer(model.scales[:, topic], weights[flat])]
    )
    order = top_terms(found, n)
    return terms[order], np.take_along_axis(found, order, axis=1)


def slice_at(model: Dtm, time: object) -> int:
    """The slice of one time, which may be typed as text."""
    if isinstance(time, str) and model.timeline.kind != "date":
        time = _number(time, model.timeline.kind)
    if (times := Times.of(time)).unknown[0]:
        raise TopicmillError(f"{time!r} is not a time.")
    return int(model.timeline.slices(times)[0])


def _number(text: str, kind: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        if kind == "order":
            return text
        raise TopicmillError(f"this model's times are numbers, and {text!r} is not one.") from None
