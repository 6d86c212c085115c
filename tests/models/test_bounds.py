"""In batch mode the penalised bounds never fall."""

from itertools import islice

import numpy as np
import pytest

import planted
from bounds import chains_bound, document_bound
from topicmill import LDA
from topicmill.models.ctm.learner import CtmLearner
from topicmill.models.ctm.logistic_normal import STRICT, shrinkage_weight
from topicmill.models.ctm.settings import CtmSettings
from topicmill.models.data.documents import from_matrix
from topicmill.models.data.shards import no_sstats
from topicmill.models.data.timeline import Timeline, Times
from topicmill.models.dtm.learner import DtmLearner
from topicmill.models.dtm.settings import DtmSettings
from topicmill.models.training import loop
from topicmill.models.training.learner import Setup
from topicmill.models.training.topic_updates import WarmStart
from topicmill.runtime.workers import Threads

K, D = 3, 80


def documents_bound(learner, documents, step, betas):
    """With the penalty on the covariance. betas: (slices, K, terms)."""
    shares, rows, total = learner.model.prior, documents.matrix(range(D)).toarray(), 0
    precision = np.linalg.inv(shares.covariance)
    for shard in documents.part(range(D)).shards():
        fits, t = (
            learner.selector(step)(shard).posterior(shard, no_sstats(), STRICT),
            shard.time_slice,
        )
        means, variances = (array[:, :K].astype(float) for array in fits)
        for row, mean, variance in zip(rows[shard.documents], means, variances, strict=True):
            total += document_bound(row, betas[t], shares.means[t], precision, mean, variance)
    penalty = np.linalg.slogdet(precision)[1] - learner.shrinkage_variance * precision.trace()
    return total + shrinkage_weight(K, D) * penalty / 2


def ctm_bound(learner, documents, step):
    beta = planted.unit_rows(learner.model.components.astype(float))
    return (
        documents_bound(learner, documents, step, [beta]) + learner.model.eta * np.log(beta).sum()
    )


def dtm_bound(learner, documents, step):
    model, gaps = learner.model, learner.model.timeline.gaps
    means, variances = np.array(
        [learner.log_moments(t) for t in range(len(gaps) + 1)], float
    ).swapaxes(0, 1)
    logs, (terms, topics) = np.log(model.components.swapaxes(1, 2), dtype=float), model.chains.cells
    assert 0 < len(terms) < logs[0].size
    logs[:, terms, topics] -= variances / 2
    logs -= np.log(model.components.sum(axis=2, dtype=float))[:, None]
    smoothing = model.eta * planted.unit_rows(model.slice_counts.topic_tokens.sum(axis=1))
    chains = [
        chains_bound(means.T[topics == k], variances.T[topics == k], gaps, model.drift.words[k])
        for k in range(K)
    ]
    moves = (np.diff(model.prior.means, axis=0) ** 2).sum(axis=1) @ (1 / gaps) / model.drift.shares
    words = documents_bound(learner, documents, step, np.exp(logs).swapaxes(1, 2))
    return words + smoothing @ logs.sum(axis=(1, 2)) + sum(chains) - moves / 2


@pytest.mark.parametrize("seed", planted.SEEDS)
@pytest.mark.parametrize("kind", ["ctm", "dtm"])
def test_the_bound_never_falls(kind, seed):
    counts = planted.lda_corpus(seed, K, D, length=60, n_terms=200).counts
    documents, start = from_matrix(counts, hold_out=False), LDA(K, passes=1).fit(counts).trained_
    learner_class, settings, bound = CtmLearner, CtmSettings(method="batch"), ctm_bound
    if kind == "dtm":
        learner_class, settings, bound = DtmLearner, DtmSettings(method="batch"), dtm_bound
        times = Times.of(np.resize([0, 1, 2, 5], D))
        documents = documents.on(Timeline.cut(times, settings), times)
    learner = learner_class(settings, Setup(documents, start.model, WarmStart(), Threads(1)))
    steps = islice(loop.steps_from(learner, documents, Threads(1)), 12)
    rises = np.diff([bound(learner, documents, step) for step in steps])
    assert rises.min() > 0, rises
