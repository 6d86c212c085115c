"""The rule that recommends a number of topics."""

import math
from collections.abc import Mapping

ENOUGH_GAIN = 0.95  # beyond the knee, scores differ between seeds by a few percent of the gain
CLOSE = 1.1  # no K is tried between two that are as close as this
FAR = 1.5


def recommended(perplexities: Mapping[int, float], unigram: float) -> int:
    """The smallest K with enough of the best K's gain over the unigram, in log perplexity."""
    gains = {k: math.log(unigram / perplexity) for k, perplexity in perplexities.items()}
    best = max(gains.values())
    return min(k for k, gain in gains.items() if gain >= min(ENOUGH_GAIN * best, best))


def next_to_try(perplexities: Mapping[int, float], unigram: float) -> int | None:
    """A K that would halve the gap below the recommended one, while that is wide."""
    high = recommended(perplexities, unigram)
    low = max((k for k in perplexities if k < high), default=high)
    if high <= max(CLOSE * low, low + 1):
        return None
    return min(max(round(math.sqrt(low * high)), low + 1), high - 1)


def has_levelled(perplexities: Mapping[int, float], unigram: float) -> bool:
    """Whether a much larger K than the recommended one was tried, and so gained little."""
    return max(perplexities) >= FAR * recommended(perplexities, unigram)
