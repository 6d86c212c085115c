"""E-steps for documents whose log topic weights are Gaussian (Blei and Lafferty 2007).

q(log weights) = N(lambda, diag(nu^2)). With n the expected topic counts, N their sum and P the
prior's precision, a document maximises

    n . lambda - N log sum_k exp(lambda_k + nu_k^2 / 2)
    - (lambda - mu)' P (lambda - mu) / 2 - sum_k (P_kk nu_k^2 - log nu_k^2) / 2,

in turn with n. Both kernels take `sweeps` turns, or stop at one that moves less than `tolerance`
of the document's tokens.
"""

from typing import NamedTuple

import numpy as np

from topicmill_kernels.jit import inline, kernel
from topicmill_kernels.models.collapsed import enter_group, revise_group
from topicmill_kernels.models.document import GROUP, Scratch, add_to_sstats, take
from topicmill_kernels.models.mean_field import exponentiate, fetch, pull_of_terms
from topicmill_kernels.models.shards import Csr, SufficientStatistics, Topics
from topicmill_kernels.vector.arrays import Floats
from topicmill_kernels.vector.simd import WIDTH, fma, if_less, larger, load, spread, store, total

_NEWTON_STEPS = 3
_WIDEST_START = 4.0
_MAX_CACHED = 256  # topics, up to which the precision stays in a core's own cache


class Prior(NamedTuple):
    """mean: (padded K,). precision: (K, padded K). diagonal: its own, zero in padding.

    stiffness: the diagonal, raised where that is needed for a vector of topics to step together.
    """

    mean: Floats
    precision: Floats
    diagonal: Floats
    stiffness: Floats


class Posterior(NamedTuple):
    """lambda and nu^2: (documents, padded K)."""

    means: Floats
    variances: Floats


class _Fit(NamedTuple):
    """One document. rates = N softmax(lambda + nu^2 / 2), and force = P (lambda - mu)."""

    mean: Floats
    variance: Floats
    counts: Floats
    rates: Floats
    force: Floats
    steps: Floats


@kernel
def strict_e_step(
    shard: Csr,
    topics: Topics,
    prior: Prior,
    sweeps: int,
    tolerance: float,
    scratch: Scratch,
    out: Posterior,
    sstats: SufficientStatistics,
) -> None:
    """The mean-field update: q(topic k | term w) is proportional to beta_wk exp(lambda_k)."""
    width = len(prior.diagonal)
    work = np.zeros((6, width), np.float32)
    weights, counts = work[3], work[4]
    for d in range(len(out.means)):
        fit = _start(prior, out.means[d], out.variances[d], work)
        n_terms = take(shard, topics, d, scratch)
        fetch(topics, scratch, n_terms)
        settled = False
        for sweep in range(sweeps + 1):
            for k in range(0, width, WIDTH):
                store(weights, k, load(fit.mean, k))
            exponentiate(weights, prior.diagonal)
            pull_of_terms(scratch, n_terms, weights, counts)
            if settled or sweep == sweeps:  # the statistics follow the final lambda
                break
            for k in range(0, width, WIDTH):
                store(counts, k, load(counts, k) * load(weights, k))
            settled = _follow(prior, counts, fit, _NEWTON_STEPS, tolerance) <= tolerance
        add_to_sstats(scratch, n_terms, weights, sstats)


@kernel
def predictive_e_step(
    shard: Csr,
    topics: Topics,
    prior: Prior,
    sweeps: int,
    tolerance: float,
    scratch: Scratch,
    out: Posterior,
    sstats: SufficientStatistics,
) -> None:
    """q(topic k | term w) is proportional to beta_wk times k's expected share without the token.

    One more token raises a rate by the factor 1 / (P_kk + rate), as it would a Dirichlet weight of
    that size. So LDA's collapsed sweep serves, with the matching alpha and a tilt.
    """
    width = len(prior.diagonal)
    work, ones = np.zeros((8, width), np.float32), np.ones(width, np.float32)
    alpha, tilt, mix, counts = work[3], work[4], work[5], work[6]
    for d in range(len(out.means)):
        fit = _start(prior, out.means[d], out.variances[d], work)
        n_terms = take(shard, topics, d, scratch)
        _set_rates(prior, 1.0, fit)
        for k in range(0, width, WIDTH):
            store(alpha, k, load(fit.rates, k))
            store(mix, k, load(fit.rates, k))
        for i in range(0, n_terms, GROUP):
            enter_group(topics, scratch, i, None, mix)
        for sweep in range(sweeps + 1):
            for k in range(0, width, WIDTH):
                store(counts, k, larger(load(mix, k) - load(alpha, k), 0.0))
            # Training wants only the counts, which later sweeps move little.
            steps = 1 if sweep and len(sstats.counts) else _NEWTON_STEPS
            if _follow(prior, counts, fit, steps, tolerance) <= tolerance or sweep == sweeps:
                break
            for k in range(0, width, WIDTH):
                stiffness, rate, n = load(prior.diagonal, k), load(fit.rates, k), load(counts, k)
                matching = larger(stiffness + rate - n, fma(stiffness, 0.1, 1e-9))
                store(alpha, k, matching)
                store(mix, k, matching + n)
                store(tilt, k, rate / (matching + n))
            for i in range(0, n_terms, GROUP):
                revise_group(scratch, i, alpha, tilt, mix)
        add_to_sstats(scratch, n_terms, ones, sstats)


@inline
def _start(prior: Prior, mean: Floats, variance: Floats, work: Floats) -> _Fit:
    fit = _Fit(mean, variance, work[0], work[1], work[2], work[-1])
    for k in range(0, len(mean), WIDTH):
        store(mean, k, load(prior.mean, k))
        store(variance, k, 1.0 / larger(load(prior.diagonal, k), 1 / _WIDEST_START))
        store(fit.counts, k, spread(0.0))
        store(fit.force, k, spread(0.0))
    return fit


@inline
def _follow(prior: Prior, counts: Floats, fit: _Fit, steps: int, tolerance: float) -> float:
    """Refit to new expected `counts`, and return the share of the tokens that has moved."""
    moved = mass = spread(0.0)
    for k in range(0, len(counts), WIDTH):
        moved += larger(load(counts, k) - load(fit.counts, k), 0.0)
        mass += load(counts, k)
        store(fit.counts, k, load(counts, k))
    tokens = total(mass)
    _set_rates(prior, tokens, fit)
    for _ in range(steps):
        _step_means(prior, fit, 4 * tolerance * tokens / len(counts))
        _set_rates(prior, tokens, fit)
        _step_variances(prior, fit)
        _set_rates(prior, tokens, fit)
    return total(moved) / max(tokens, 1e-30)


@inline
def _set_rates(prior: Prior, tokens: float, fit: _Fit) -> None:
    rates, mass = fit.rates, spread(0.0)
    for k in range(0, len(rates), WIDTH):
        store(rates, k, fma(load(fit.variance, k), 0.5, load(fit.mean, k)))
    exponentiate(rates, prior.diagonal)
    for k in range(0, len(rates), WIDTH):
        mass += load(rates, k)
    scale = tokens / total(mass)
    for k in range(0, len(rates), WIDTH):
        store(rates, k, load(rates, k) * scale)


@inline
def _step_variances(prior: Prior, fit: _Fit) -> None:
    """A Newton step on nu^2 = 1 / (P_kk + rate), in which the rate itself grows with nu^2."""
    for k in range(0, len(fit.rates), WIDTH):
        rate, now = load(fit.rates, k), load(fit.variance, k)
        target = 1.0 / larger(load(prior.diagonal, k) + rate, 1e-6)
        store(fit.variance, k, now + (target - now) / fma(target * target, rate * 0.5, 1.0))


@inline
def _step_means(prior: Prior, fit: _Fit, slack: float) -> None:
    """Newton steps on a vector of lambdas at a time, shortened upwards lest exp overshoot."""
    n_topics = len(prior.precision)
    for first in range(0, n_topics, WIDTH):
        rate, last = load(fit.rates, first), min(first + WIDTH, n_topics)
        gradient = load(fit.counts, first) - rate - load(fit.force, first)
        step = gradient / (load(prior.stiffness, first) + rate + larger(gradient, 0.0) * 0.5)
        if n_topics <= _MAX_CACHED:
            store(fit.steps, first, step)
            _add_forces(prior.precision, first, last, fit)
        else:  # each row is a wait for memory, so a topic within `slack` tokens stays put
            store(fit.steps, first, if_less(slack * slack, gradient * gradient, step, 0.0))
            _add_some_forces(prior.precision, first, last, fit)
        store(fit.mean, first, load(fit.mean, first) + load(fit.steps, first))


@inline
def _add_forces(precision: Floats, first: int, last: int, fit: _Fit) -> None:
    for k in range(0, len(fit.force), WIDTH):
        even, odd = load(fit.force, k), spread(0.0)  # two sums, to hide the wait for each
        for j in range(np.uint64(first), np.uint64(last)):
            even, odd = odd, fma(load(precision, (j, k)), fit.steps[j], even)
        store(fit.force, k, even + odd)


@inline
def _add_some_forces(precision: Floats, first: int, last: int, fit: _Fit) -> None:
    for j in range(first, last):
        step = fit.steps[j]
        for k in range(0, len(fit.force) if step else 0, WIDTH):
            store(fit.force, k, fma(load(precision, (j, k)), step, load(fit.force, k)))
