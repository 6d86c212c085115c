"""Training the dynamic topic model from an LDA's topics, by variational EM."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.contract import Selector, varied
from topicmill.models.counts import Counts, State, units_for
from topicmill.models.ctm.logistic_normal import Gaussian, Moments
from topicmill.models.ctm.sample import Sample, burstiness
from topicmill.models.data.timeline import Times
from topicmill.models.dtm.chains import Chains
from topicmill.models.dtm.kalman import Smoother, smooth_means
from topicmill.models.dtm.model import Drift, Dtm, SliceCounts
from topicmill.models.dtm.settings import DtmSettings
from topicmill.models.training.learner import Learner, Setup
from topicmill.models.training.memory import DTM_TABLES, require_memory
from topicmill.models.training.schedule import Step, StoppingRule, fixed_batches
from topicmill.models.warm_start.alignment import Alignment
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.shards import Block
from topicmill_kernels.vector.arrays import Doubles, Floats, Offsets, padded

FIRST_VARIANCE, FIRST_MEAN_VARIANCE = 0.1, 0.05  # only starts; both are learnt
MAX_ROUNDS, SETTLED = 4, 0.2  # of smoothing, until the chain variances change by less than this
_UNSEEN = 1e-9  # shares out a term that the start never met
_UNCHANGED = "chain_starts", "chain_topics", "chain_deviations"  # by training
_MEAN_ROUNDS = 10  # the K means cost next to nothing to smooth again


class DtmLearner(Learner):
    model: Dtm

    def __init__(self, settings: DtmSettings, setup: Setup) -> None:
        documents, start, _, self._threads = setup
        timeline, n_terms, n_topics = documents.timeline, documents.n_terms, start.n_topics
        assert timeline is not None
        require_memory(n_terms, n_topics, DTM_TABLES, n_slices := len(timeline))
        if documents.undated[documents.split.train].all():
            raise TopicmillError("no document to train on has a time.")
        self._settings, self._strict = settings, settings.method == "batch"
        self._learns_drift = settings.chain_variance is None
        self._finest = float(units_for(documents.frequencies).max())
        counts, eta = Counts.of(start.counts.values), settings.word_prior(n_topics)
        counts.values[:] += _UNSEEN
        counts.rescale(documents.frequencies)
        chains = Chains.with_evidence(counts.values)
        weights = np.ones(n_terms) if self._strict else 1 / burstiness(documents)
        self._smoother = Smoother.static(counts, eta, chains, weights, timeline.gaps)
        sample = Sample.of(start, documents)
        self._certainty = sample.certainty(counts.topics(sample.shard.rows, eta))
        prior = Gaussian.like(sample, n_slices)
        self.shrinkage_variance = prior.shrinkage_variance
        words = np.full(n_topics, settings.chain_variance or FIRST_VARIANCE)
        self.model = Dtm(
            counts,
            eta,
            chains,
            self._smoother.chains.probabilities,
            np.zeros((0, 0), np.float16),
            self._smoother.scales,
            prior,
            Drift(words, np.array(FIRST_MEAN_VARIANCE)),
            SliceCounts(
                np.zeros(n_slices, np.int64),
                np.zeros((n_slices, n_topics)),
                np.zeros((n_slices, n_terms), np.float32),
            ),
            timeline=timeline,
        )
        self.batching = fixed_batches(len(documents))
        self.stopping = StoppingRule(settings.passes, min_checks=2)

    def start_from(self, old: Dtm, alignment: Alignment) -> None:
        """Each slice starts as the old one that holds its middle. The drift stays as it was."""
        model, paths, timeline = self.model, self._smoother.chains, self.model.timeline
        middles = (timeline.starts + np.append(timeline.starts[1:], timeline.starts[-1])) / 2
        slices = old.timeline.slices(Times(middles, timeline.kind))
        own, cells, n_chains = np.s_[: len(model.chains)], model.chains.cells, len(model.chains)
        before = alignment.old_chains(old.chains.cells, cells, model.n_topics)

        def copy_over(t: int) -> None:
            probabilities, halves = paths.probabilities[t, own], np.zeros(n_chains, np.float32)
            probabilities[before >= 0] = old.probabilities[slices[t]][before[before >= 0]]
            halves[before >= 0] = old.deviations[slices[t]][before[before >= 0]]
            flat = model.scales[t] * self._smoother.flat_weights
            sums = self._smoother.by_topic(paths.probabilities[t]) + flat
            probabilities /= sums[cells[1]]
            model.scales[t] /= sums
            paths.means[t, own] = np.log(probabilities) - halves * halves / 2

        self._threads.map(copy_over, range(len(slices)))
        model.prior.start_from(old.prior, slices, alignment.renewed)
        model.drift.words[:] = self._settings.chain_variance or old.drift.words
        model.drift.shares[...] = old.drift.shares
        self._learns_drift = False

    def selector(self, step: Step) -> Selector:
        model, smoother = self.model, self._smoother
        if self._strict:
            logs = smoother.chains.means[:, : len(model.chains)] - self._log_sums_by_chain(...)
            model = replace(model, probabilities=np.exp(logs))
        return partial(varied, model, strict=self._strict, finest=self._finest)

    def m_step(self, block: Block, statistics: Offsets, step: Step, threads: Threads) -> None:
        model, paths = self.model, self._smoother.chains
        seen, (n_slices, width) = model.slice_counts, model.sstats_shape
        units, others = np.split(statistics, [n_slices * padded(model.n_topics)])
        moments = Moments.unpack(others, model.n_topics)
        if not moments.documents.any():
            raise TopicmillError("no document that has a time has any term.")
        share = min(step.passes, 1)  # a model that is carried over sees only part of a pass
        seen.documents[:] = np.rint(moments.documents / share)
        tokens = units.reshape(n_slices, -1)[:, : model.n_topics] / self._finest
        seen.topic_tokens[:] = tokens / share
        tables = block.counts[: len(block.following)].reshape(-1, n_slices, width)
        (terms, topics), n_chains = model.chains.cells, len(model.chains)
        by_chain, counts = block.units[terms], paths.counts[:, :n_chains]

        def add_up(t: int) -> None:
            summed = tables[:, t].sum(axis=0, dtype=np.int32).astype(np.float32)
            np.divide(summed[:n_chains], by_chain, out=counts[t])
            seen.term_tokens[t] = summed[n_chains:][: len(block.units)] / block.units
            if share < 1:  # the rest are taken to be as the model expects
                unseen = (tokens[t] * (1 / share - 1)).astype(np.float32)
                counts[t] += unseen[topics] * paths.probabilities[t, :n_chains]
                seen.term_tokens[t] += unseen @ model.at(t)

        threads.map(add_up, range(n_slices))
        totals = paths.counts.sum(axis=0)
        self._step_words(self._smoother.by_topic(totals), threads)
        self._step_prior(moments)
        model.counts.values[terms, topics] = totals[:n_chains]
        self.model = replace(model)  # forgets the old precision

    def _step_words(self, in_chains: Doubles, threads: Threads) -> None:
        model, n_terms, smoother = self.model, len(self.model.counts.table), self._smoother
        tokens, variances = model.slice_counts.topic_tokens, model.drift.words
        smoothing = model.eta * tokens.sum(axis=1, keepdims=True) / tokens.sum()
        flat_tokens = np.maximum(tokens.sum(axis=0) - in_chains, 0)
        flat_tokens += model.eta * (n_terms - smoother.by_topic())
        tokens = tokens + n_terms * smoothing
        for _ in range(MAX_ROUNDS):
            before = variances.copy()
            steps = smoother.step(tokens, smoothing, flat_tokens, variances, threads)
            if len(tokens) > 1 and self._learns_drift:
                variances[:] = (
                    steps.em_variance(variances)
                    if self._strict
                    else steps.evidence_variance(self._certainty)
                )
            if np.median(np.abs(np.log(variances / before))) < SETTLED:
                break

    def _step_prior(self, moments: Moments) -> None:
        prior, drift, gaps = self.model.prior, self.model.drift, self.model.timeline.gaps
        observed = prior.means + moments.residuals / np.maximum(moments.documents, 1)[:, None]
        for _ in range(_MEAN_ROUNDS):
            means, steps = smooth_means(
                observed, moments.documents, prior.covariance, gaps, float(drift.shares)
            )
            if self._strict or not steps.count:
                break
            drift.shares[...] = steps.evidence_variance()
        n_documents = int(moments.documents.sum())
        prior.covariance[:] = moments.covariance(
            means - prior.means, n_documents, self.shrinkage_variance
        )
        prior.means[:] = means

    def state(self) -> State:
        arrays, smoother = self.model.arrays(), self._smoother
        return {name: array for name, array in arrays.items() if name not in _UNCHANGED} | {
            "log_means": smoother.chains.means,
            "log_sums": smoother.log_sums,
        }

    def _log_sums_by_chain(self, t: Any) -> Floats:
        return self._smoother.log_sums.astype(np.float32)[t].take(self.model.chains.topics, axis=-1)

    def log_moments(self, t: int) -> tuple[Floats, Floats]:
        """The mean and variance of each chain's natural parameter in slice `t`."""
        paths, own = self._smoother.chains, np.s_[t, : len(self.model.chains)]
        logs = np.log(paths.probabilities[own]) + self._log_sums_by_chain(t)
        return paths.means[own], 2 * np.maximum(logs - paths.means[own], 0)

    def result(self) -> Dtm:
        model = self.model
        model.counts.settle()
        probabilities = model.probabilities[:, : len(model.chains)]
        deviations = np.empty(probabilities.shape, np.float16)
        for t in range(len(deviations)):
            deviations[t] = np.sqrt(self.log_moments(t)[1])
        return replace(model, probabilities=probabilities, deviations=deviations)
