"""The rule that recommends a number of topics."""

import math
from collections.abc import Mapping

import numpy as np

from topicmill_kernels.vector.arrays import Doubles

ENOUGH_GAIN = 0.95  # beyond the knee, scores differ between seeds by a few percent of the gain
CLOSE = 1.1  # no K is tried between two that are as close as this
FAR = 1.5

ByK = Mapping[int, float]


def standard_errors(log_likelihoods: Mapping[int, Doubles], tokens: Doubles) -> ByK:
    """Of each K's distance from the best K in log perplexity, over the same scored documents."""
    best, errors = max(log_likelihoods.values(), key=np.sum), {}
    for k, own in log_likelihoods.items():
        residuals = best - own - tokens * (best - own).sum() / tokens.sum()
        errors[k] = float(np.linalg.norm(residuals) / tokens.sum())
    return errors


def recommended(perplexities: ByK, unigram: float, errors: ByK | None = None) -> int:
    """The smallest K with enough of the best K's gain over the unigram, in log perplexity.

    It may fall short by one standard error, or else few documents would favour a lucky large K.
    """
    gains = {k: math.log(unigram / perplexity) for k, perplexity in perplexities.items()}
    enough = min(ENOUGH_GAIN * (best := max(gains.values())), best)
    return min(k for k, gain in gains.items() if gain + (errors[k] if errors else 0) >= enough)


def next_to_try(perplexities: ByK, unigram: float, errors: ByK | None = None) -> int | None:
    """A K that would halve the gap below the recommended one, while that is wide."""
    high = recommended(perplexities, unigram, errors)
    low = max((k for k in perplexities if k < high), default=high)
    if high <= max(CLOSE * low, low + 1):
        return None
    return min(max(round(math.sqrt(low * high)), low + 1), high - 1)


def has_levelled(perplexities: ByK, unigram: float) -> bool:
    """Whether a much larger K than one with enough of the gain was tried, and so gained little."""
    return max(perplexities) >= FAR * recommended(perplexities, unigram)
