"""The DTM's M-step: Kalman smoothing of the topics' words, and of the mean shares."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from topicmill.models.counts import Counts, pad
from topicmill.models.dtm.chains import Chains
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.chains import Slices, Walk, WordChains, smooth, step_paths
from topicmill_kernels.vector.arrays import Doubles, Floats, aligned, padded
from topicmill_kernels.vector.simd import WIDTH

MIN_VARIANCE, MAX_VARIANCE = 1e-6, 4.0  # from a path that is flat to one that is barely smoothed
NEWTON_STEPS = 2  # each pass starts from the last, so two suffice
_CHAINS_IN_TASK = 32_768  # fixed, so that sums do not depend on the number of threads
_FLAT = 1e-6  # the precision of a prior that says nothing


def walk_of(gaps: Doubles, variances: Doubles) -> Walk:
    """An empty problem for a vector of chains whose steps have these `variances` for a gap of 1."""
    walk = Walk(*aligned(len(Walk._fields), len(gaps) + 1, WIDTH))
    walk.links[1:] = 1 / np.outer(gaps, variances)
    return walk


@dataclass(frozen=True)
class Steps:
    """Over each chain's steps: sum of (change of the mean)^2 / gap, the `surprises`, the count."""

    squares: Doubles
    surprises: Doubles
    count: Any

    def em_variance(self, now: Doubles) -> Doubles:
        """EM's update, which raises the bound but is slowed by every chain that has no data."""
        new = (self.squares + now * (self.count - self.surprises)) / np.maximum(self.count, 1)
        return new.clip(MIN_VARIANCE, MAX_VARIANCE)

    def evidence_variance(self, certainty: float = 1.0) -> Doubles:
        """MacKay's update, for counts that carry only `certainty` of an observed count's weight."""
        new = self.squares / np.maximum(certainty * self.surprises, 1e-9)
        return new.clip(MIN_VARIANCE, MAX_VARIANCE)


@dataclass(frozen=True)
class Smoother:
    """Every topic's words through time: the `chains`, and the terms that have none.

    Those keep their proportions, and together have `flat_weights` * `scales` of each slice.
    scales, log_sums: (slices, K). The chains' padding has the topic K.
    """

    chains: WordChains
    flat_weights: Doubles
    scales: Doubles
    log_sums: Doubles
    gaps: Doubles

    @classmethod
    def static(
        cls, counts: Counts, eta: float, chains: Chains, weights: Floats | Doubles, gaps: Doubles
    ) -> Self:
        """With the topics of `counts` in every slice. `weights` are by term."""
        (terms, topics), n_topics, shape = (
            chains.cells,
            counts.n_topics,
            (len(gaps) + 1, padded(len(chains))),
        )
        spare = 0, shape[1] - len(chains)
        totals, own = (
            counts.totals[:n_topics] + eta * len(counts.table),
            counts.values[terms, topics] + np.float64(eta),
        )
        paths = WordChains(
            aligned(*shape),
            aligned(*shape),
            aligned(*shape),
            np.pad(topics, spare, constant_values=n_topics),
            np.pad(weights[terms], spare, constant_values=1).astype(np.float32),
        )
        paths.probabilities[:] = np.pad(own / totals[topics], spare, constant_values=1)
        paths.means[:] = np.log(paths.probabilities[0])
        has_flat = np.bincount(topics, minlength=n_topics) < len(counts.table)
        flat_weights = np.maximum(totals - np.bincount(topics, own, n_topics), eta) * has_flat
        scales = np.tile(1 / totals, (shape[0], 1))
        return cls(paths, flat_weights, scales, np.zeros_like(scales), gaps)

    def by_topic(self, values: Floats | None = None) -> Doubles:
        """The sum of a number for each chain, or else the number of chains."""
        n_topics = len(self.flat_weights)
        return np.bincount(self.chains.topics, values, n_topics + 1)[:n_topics].astype(np.float64)

    def step(
        self,
        tokens: Doubles,
        smoothing: Doubles,
        flat_tokens: Doubles,
        variances: Doubles,
        threads: Threads,
    ) -> Steps:
        """Take Newton steps on every chain, as tasks of a run of terms each, and renormalise.

        tokens: (slices, K), with `smoothing`, (slices, 1), for each term. Of them, the terms with
        no chain have `flat_tokens`, (K,).
        """
        chains, (n_slices, n_topics) = self.chains, tokens.shape
        by_topic = np.ones((len(Slices._fields), n_slices, n_topics + 1), np.float32)
        by_topic[:3, :, :-1] = np.broadcast_arrays(tokens, smoothing, self.log_sums)
        by_topic[3, 1:, :-1] = 1 / np.outer(self.gaps, variances)

        def step_run(first: int) -> Doubles:
            run = first, min(first + _CHAINS_IN_TASK, len(chains.topics))
            sums = np.zeros((3, n_slices, n_topics + 1))
            step_paths(chains, Slices(*by_topic), run, NEWTON_STEPS, sums)
            return sums[..., :-1]

        def renormalise(t: int) -> None:
            chains.probabilities[t] *= np.append(1 / sums[t], 1).astype(np.float32)[chains.topics]

        results = threads.map(step_run, range(0, len(chains.topics), _CHAINS_IN_TASK))
        sums, squares, surprises = sum(results, np.zeros((3, *tokens.shape)))
        expected = (tokens * self.scales).sum(axis=0) * self.flat_weights
        self.scales[:] *= np.divide(flat_tokens, expected, np.ones(n_topics), where=expected > 0)
        sums += self.scales * self.flat_weights
        threads.map(renormalise, range(n_slices))
        self.scales[:] /= sums
        self.log_sums[:] += np.log(sums)
        squares = (squares[1:] / self.gaps[:, None]).sum(axis=0)
        return Steps(squares, surprises.sum(axis=0), len(self.gaps) * self.by_topic())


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
