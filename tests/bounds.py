"""The objectives of docs/models.md, slowly, in float64."""

import numpy as np
from scipy.special import logsumexp

from topicmill_kernels.models.chains import LEVEL_VARIANCE


def document_bound(counts, beta, centre, precision, mean, variance):
    """One document's, with its words' topics at their best. beta: (K, terms)."""
    residual = mean - centre
    words = counts @ np.log(np.exp(mean) @ beta) - counts.sum() * logsumexp(mean + variance / 2)
    prior = residual @ precision @ residual + precision.diagonal() @ variance
    return words + (np.linalg.slogdet(precision)[1] - prior + np.log(variance).sum()) / 2


def walk_precision(gaps, variance):
    steps = np.diff(np.eye(len(gaps) + 1), axis=0)
    return steps.T @ (steps / (variance * gaps[:, None]))


def chain_precision(gaps, variance):
    precision = walk_precision(gaps, variance)
    middle = len(precision) // 2
    precision[middle, middle] += 1 / LEVEL_VARIANCE
    return precision


def chains_bound(means, variances, gaps, variance):
    """Minus the divergence of one topic's chains from their prior. means: (terms, slices)."""
    prior = chain_precision(gaps, variance)
    posterior = np.tile(prior + np.eye(len(prior)), (len(means), 1, 1))
    for t in list(range(len(prior))) * 60:  # find the Gaussians that have these variances
        posterior[:, t, t] += 1 / variances[:, t] - 1 / np.linalg.inv(posterior)[:, t, t]
    covariance = np.linalg.inv(posterior)
    squares = np.einsum("wi,ij,wj->", means, walk_precision(gaps, variance), means)
    spread = np.einsum("ij,wij->", prior, covariance)
    return (np.linalg.slogdet(prior @ covariance)[1].sum() - squares - spread) / 2


def finite_differences(function, point, step=1e-5):
    nudges = step * np.eye(len(point))
    return np.array([function(point + d) - function(point - d) for d in nudges]) / (2 * step)
