"""The rule that recommends a number of topics."""

import math
from collections.abc import Mapping

ENOUGH_GAIN = 0.99
CLOSE = 1.15  # no K is tried between two that are as close as this


def recommended(perplexities: Mapping[int, float], unigram: float) -> int:
    """The smallest K with 99% of the best K's gain over the unigram, in log perplexity."""
    gains = {k: math.log(unigram / perplexity) for k, perplexity in perplexities.items()}
    best = max(gains.values())
    return min(k for k, gain in gains.items() if gain >= min(ENOUGH_GAIN * best, best))


def next_to_try(perplexities: Mapping[int, float], unigram: float) -> int | None:
    """A K that would narrow the gap below the recommended one, or else that above it.

    Nothing, while the largest K is recommended: the answer then lies beyond those tried.
    """
    chosen = recommended(perplexities, unigram)
    below = max((k for k in perplexities if k < chosen), default=chosen)
    above = min((k for k in perplexities if k > chosen), default=None)
    for low, high in [(below, chosen), (chosen, above)] if above else []:
        if high > max(CLOSE * low, low + 1):
            return min(max(round(math.sqrt(low * high)), low + 1), high - 1)
    return None
