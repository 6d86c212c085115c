"""Gaussian random walks through time slices, a vector at a time (Blei and Lafferty 2006)."""

from typing import NamedTuple

import numpy as np

from topicmill_kernels.jit import inline, kernel
from topicmill_kernels.vector.arrays import Doubles, Floats, Ints
from topicmill_kernels.vector.simd import WIDTH, Vector, fma, larger, load, spread, store
from topicmill_kernels.vector.special import exp, log

LEVEL_VARIANCE = 1.0  # of a word's log weight in the middle slice, before any data
_LONGEST_STEP = 1.5  # a Newton step up an exponential is sure to gain below 1.79


class Walk(NamedTuple):
    """One smoothing problem; every array is (slices, WIDTH).

    links: the precision of the step into each slice; the first is unused. An observation y of
    precision r is given as `precisions` r and `pulls` r * y.
    """

    links: Floats
    precisions: Floats
    pulls: Floats
    means: Floats
    variances: Floats
    surprises: Floats


@inline
def _smooth(walk: Walk) -> None:
    """The Kalman filter and smoother in information form, in which nothing cancels.

    Sets `means`, `variances` and `surprises`: for the step into each slice, the share of its
    prior variance that the observations remove. Spoils `precisions` and `pulls`.
    """
    last = len(walk.links) - 1
    precision, pull = load(walk.precisions, (0, 0)), load(walk.pulls, (0, 0))
    for t in range(1, last + 1):
        link = load(walk.links, (t, 0))
        spread_before = 1.0 / (link + precision)
        store(walk.variances, (t - 1, 0), spread_before)
        carried = link * spread_before
        precision = fma(carried, precision, load(walk.precisions, (t, 0)))
        pull = fma(carried, pull, load(walk.pulls, (t, 0)))
        store(walk.precisions, (t, 0), precision)
        store(walk.pulls, (t, 0), pull)
    variance = 1.0 / precision
    mean = pull * variance
    for t in range(last, 0, -1):
        store(walk.means, (t, 0), mean)
        store(walk.variances, (t, 0), variance)
        link, alone = load(walk.links, (t, 0)), load(walk.variances, (t - 1, 0))
        carried, held = link * alone, load(walk.precisions, (t - 1, 0)) * alone
        store(walk.surprises, (t, 0), held * (1.0 - link * held * variance))
        mean = fma(carried, mean, alone * load(walk.pulls, (t - 1, 0)))
        variance = fma(carried * carried, variance, alone)
    store(walk.means, (0, 0), mean)
    store(walk.variances, (0, 0), variance)


@kernel
def smooth(walk: Walk) -> None:
    _smooth(walk)


class WordChains(NamedTuple):
    """Chains, each of one term in one topic: (slices, chains), padded to whole vectors.

    means: of the natural parameters. probabilities: exp(mean + variance / 2 - the slice's log sum).
    topics, weights: (chains,); a weight is what one of the term's tokens is worth as evidence.
    """

    means: Floats
    probabilities: Floats
    counts: Floats
    topics: Ints
    weights: Floats


class Slices(NamedTuple):
    """(slices, topics or chains). `smoothing` is added to each count, and is in `tokens`.

    links: the precision of the step into each slice.
    """

    tokens: Floats
    smoothing: Floats
    log_sums: Floats
    links: Floats


@kernel
def step_paths(
    paths: WordChains, by_topic: Slices, run: tuple[int, int], steps: int, sums: Doubles
) -> None:
    """Take Newton steps on a `run` of chains.

    With each slice's sum held fixed, a word's counts are Poisson, and a step on its chain is a
    Kalman smoother on pseudo-observations. Adds to sums[0], [1] and [2], each (slices, topics):
    the new probabilities, the squared steps of the means, and the walk's `surprises`.
    """
    n_slices = len(paths.means)
    work = np.zeros((12, n_slices, WIDTH), np.float32)
    counts, means, probabilities = work[0], work[1], work[2]
    slices = Slices(work[3], work[4], work[5], work[6])
    walk = Walk(slices.links, work[7], work[8], work[9], work[10], work[11])
    for first in range(run[0], run[1], WIDTH):
        topics, weights = paths.topics[first : first + WIDTH], load(paths.weights, first)
        for t in range(n_slices):
            for j in range(WIDTH):
                k = np.uint32(topics[j])
                slices.tokens[t, j], slices.links[t, j] = (
                    by_topic.tokens[t, k],
                    by_topic.links[t, k],
                )
                slices.smoothing[t, j] = by_topic.smoothing[t, k]
                slices.log_sums[t, j] = by_topic.log_sums[t, k]
        for t in range(n_slices):
            store(counts, (t, 0), load(paths.counts, (t, first)) + load(slices.smoothing, (t, 0)))
            store(means, (t, 0), load(paths.means, (t, first)))
            store(probabilities, (t, 0), load(paths.probabilities, (t, first)))
        for _ in range(steps):
            _match_total(counts, slices.tokens, means, probabilities)
            _newton_step(counts, weights, slices, walk, means, probabilities)
        _match_total(counts, slices.tokens, means, probabilities)
        for t in range(n_slices):
            store(paths.means, (t, first), load(means, (t, 0)))
            store(paths.probabilities, (t, first), load(probabilities, (t, 0)))
            for j in range(WIDTH):
                k = np.uint32(topics[j])
                sums[0, t, k] += probabilities[t, j]
                sums[1, t, k] += (means[t, j] - means[max(t - 1, 0), j]) ** 2
                sums[2, t, k] += walk.surprises[t, j]


@inline
def _match_total(counts: Floats, tokens: Floats, means: Floats, probabilities: Floats) -> None:
    """Shift a whole chain, which the walk does not resist, to expect as many tokens as it has."""
    found = expected = spread(1e-30)
    for t in range(len(counts)):
        found += load(counts, (t, 0))
        expected = fma(load(tokens, (t, 0)), load(probabilities, (t, 0)), expected)
    ratio = found / expected
    shift = log(ratio)
    for t in range(len(counts)):
        store(means, (t, 0), load(means, (t, 0)) + shift)
        store(probabilities, (t, 0), load(probabilities, (t, 0)) * ratio)


@inline
def _newton_step(
    counts: Floats, weight: Vector, slices: Slices, walk: Walk, means: Floats, probabilities: Floats
) -> None:
    # Measured from the middle slice, where the level's prior is, means stay small and precise.
    n_slices, middle = len(counts), len(counts) // 2
    level = load(means, (middle, 0))
    for t in range(n_slices):
        rate = load(slices.tokens, (t, 0)) * load(probabilities, (t, 0)) * weight
        gradient = load(counts, (t, 0)) * weight - rate
        store(walk.precisions, (t, 0), rate + (1 / LEVEL_VARIANCE if t == middle else 0.0))
        store(walk.pulls, (t, 0), fma(rate, load(means, (t, 0)) - level, gradient))
    _smooth(walk)
    longest = spread(_LONGEST_STEP)
    for t in range(n_slices):
        step = load(walk.means, (t, 0)) - (load(means, (t, 0)) - level)
        store(walk.means, (t, 0), step)
        longest = larger(longest, step)
    shortening = _LONGEST_STEP / longest
    for t in range(n_slices):
        mean = fma(load(walk.means, (t, 0)), shortening, load(means, (t, 0)))
        store(means, (t, 0), mean)
        expected_log = fma(load(walk.variances, (t, 0)), 0.5, mean)
        store(probabilities, (t, 0), exp(expected_log - load(slices.log_sums, (t, 0))))
