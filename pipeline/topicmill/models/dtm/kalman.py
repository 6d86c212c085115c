"""The DTM's M-step: Kalman smoothing of the topics' words, and of the mean shares."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from topicmill.models.counts import pad
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.chains import Slices, Walk, WordChains, smooth, step_paths
from topicmill_kernels.vector.arrays import WIDTH, Doubles, Floats, aligned

MIN_VARIANCE, MAX_VARIANCE = 1e-6, 4.0  # from a path that is flat to one that is barely smoothed
NEWTON_STEPS = 2  # each pass starts from the last, so two suffice
_TERMS_IN_TASK = 4096  # fixed, so that sums do not depend on the number of threads
_FLAT = 1e-6  # the precision of a prior that says nothing


def walk_of(gaps: Doubles, variances: Doubles) -> Walk:
    """An empty problem for sixteen chains whose steps have these `variances` for a gap of 1."""
    walk = Walk(*aligned(len(Walk._fields), len(gaps) + 1, WIDTH))
    walk.links[1:] = 1 / np.outer(gaps, variances)
    return walk


@dataclass(frozen=True)
class Steps:
    """Over each chain's steps: sum of (change of the mean)^2 / gap, the `surprises`, the count."""

    squares: Doubles
    surprises: Doubles
    count: int

    def em_variance(self, now: Doubles) -> Doubles:
        """EM's update, which raises the bound but is slowed by every chain that has no data."""
        new = (self.squares + now * (self.count - self.surprises)) / self.count
        return new.clip(MIN_VARIANCE, MAX_VARIANCE)

    def evidence_variance(self, certainty: float = 1.0) -> Doubles:
        """MacKay's update, for counts that carry only `certainty` of an observed count's weight."""
        new = self.squares / np.maximum(certainty * self.surprises, 1e-9)
        return new.clip(MIN_VARIANCE, MAX_VARIANCE)


def step_words(
    paths: WordChains, slices: Slices, gaps: Doubles, variances: Doubles, threads: Threads
) -> Steps:
    """Take Newton steps on every chain, as tasks of sixteen topics and a run of terms each.

    Then renormalise each slice's topics. The arrays of `slices` are padded; variances: (K,).
    """
    (n_slices, n_terms, width), n_topics = paths.means.shape, len(variances)
    widened = np.pad(variances, (0, width - n_topics), "edge")
    runs = [(w, min(w + _TERMS_IN_TASK, n_terms)) for w in range(0, n_terms, _TERMS_IN_TASK)]

    def step(part: tuple[int, tuple[int, int]]) -> Floats:
        k, terms = part
        topics, sums = slice(k, k + WIDTH), aligned(3, n_slices, WIDTH)
        own = Slices(*(pad(array[:, topics]) for array in slices))
        step_paths(paths, own, walk_of(gaps, widened[topics]), k, terms, NEWTON_STEPS, sums)
        return sums

    def renormalise(t: int) -> None:
        paths.probabilities[t] *= (1 / sums[t]).astype(np.float32)
        slices.log_sums[t] += np.log(sums[t])

    results = threads.map(step, product(range(0, width, WIDTH), runs))
    by_topics = np.reshape(results, (-1, len(runs), 3, n_slices, WIDTH)).sum(1, dtype=np.float64)
    sums, squares, surprises = np.concatenate(by_topics, axis=-1)
    threads.map(renormalise, range(n_slices))
    squares = squares[1:, :n_topics] / gaps[:, None]
    return Steps(squares.sum(axis=0), surprises[:, :n_topics].sum(axis=0), len(gaps) * n_terms)


def smooth_means(
    observed: Doubles, documents: Doubles, covariance: Doubles, gaps: Doubles, variance: float
) -> tuple[Doubles, Steps]:
    """The posterior means of a walk, given the mean of so many `documents` about each point.

    The steps are the same in every direction, so along the covariance's axes chains separate.
    """
    spreads, axes = np.linalg.eigh(covariance)
    level = np.average(observed, axis=0, weights=documents)
    precisions = pad(documents[:, None] / spreads)
    pulls = precisions * pad((observed - level) @ axes)
    means, surprises = np.zeros_like(pulls), np.zeros_like(pulls)
    for k in range(0, pulls.shape[1], WIDTH):
        walk, part = walk_of(gaps, np.full(WIDTH, variance)), np.s_[:, k : k + WIDTH]
        walk.precisions[:], walk.pulls[:] = precisions[part] + _FLAT, pulls[part]
        smooth(walk)
        means[part], surprises[part] = walk.means, walk.surprises
    n_topics = len(spreads)
    squares = np.sum(np.diff(means[:, :n_topics], axis=0) ** 2 / gaps[:, None])
    steps = Steps(np.array(squares), np.array(surprises[:, :n_topics].sum()), len(gaps) * n_topics)
    return level + means[:, :n_topics] @ axes.T, steps
