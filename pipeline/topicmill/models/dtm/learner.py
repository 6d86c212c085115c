"""Training the dynamic topic model from an LDA's topics, by variational EM."""

from dataclasses import replace

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.counts import Counts, State, pad
from topicmill.models.ctm.logistic_normal import Gaussian, GaussianParameters, Moments
from topicmill.models.ctm.sample import Sample, burstiness
from topicmill.models.data.timeline import Times
from topicmill.models.dtm.kalman import smooth_means, step_words
from topicmill.models.dtm.model import Drift, Dtm, SliceCounts
from topicmill.models.dtm.settings import DtmSettings
from topicmill.models.training.learner import Learner, Setup
from topicmill.models.training.memory import DTM_TABLES, require_memory
from topicmill.models.training.schedule import Step, StoppingRule, fixed_batches
from topicmill.models.warm_start.alignment import Alignment
from topicmill.runtime.workers import Threads
from topicmill_kernels.models.chains import Slices, WordChains
from topicmill_kernels.models.shards import Block
from topicmill_kernels.vector.arrays import Ints, Offsets, aligned, padded

FIRST_VARIANCE, FIRST_MEAN_VARIANCE = 0.1, 0.05  # only starts; both are learnt
MAX_ROUNDS, SETTLED = 4, 0.2  # of smoothing, until the chain variances change by less than this
_MEAN_ROUNDS = 10  # the K means cost next to nothing to smooth again


class DtmLearner(Learner):
    model: Dtm

    def __init__(self, settings: DtmSettings, setup: Setup) -> None:
        documents, start, _, threads = setup
        timeline, n_terms, n_topics = documents.timeline, documents.n_terms, start.n_topics
        assert timeline is not None
        shape = len(timeline), n_terms, padded(n_topics)
        require_memory(n_terms, n_topics, DTM_TABLES, len(timeline))
        if documents.undated[documents.split.train].all():
            raise TopicmillError("no document to train on has a time.")
        self._settings, self._strict = settings, settings.method == "batch"
        self._learns_drift, self._threads = settings.chain_variance is None, threads
        self._counts = Counts.zeros(shape[0] * n_terms, n_topics)
        weights = (
            np.ones(n_terms, np.float32) if self._strict else np.reciprocal(burstiness(documents))
        )
        self._chains = WordChains(
            aligned(*shape), aligned(*shape), self._counts.table.reshape(shape), weights
        )
        self._log_sums = np.zeros((shape[0], shape[2]))
        eta = settings.word_prior(n_topics)
        static = np.full(shape[1:], 1 / n_terms, np.float32)
        static[:, :n_topics] = start.counts.smoothed(eta).T
        static /= static.sum(axis=0, dtype=np.float64)
        self._chains.probabilities[:], self._chains.means[:] = static, np.log(static)
        sample = Sample.of(start, documents.timeless())
        prior, self._certainty = Gaussian.like(sample, len(timeline)), sample.certainty(static)
        self.shrinkage_variance = prior.shrinkage_variance
        words = np.full(n_topics, settings.chain_variance or FIRST_VARIANCE)
        self.model = Dtm(
            Counts.zeros(n_terms, n_topics),
            eta,
            self._chains.probabilities,
            np.zeros((0, 0, 0), np.float16),
            prior,
            Drift(words, np.array(FIRST_MEAN_VARIANCE)),
            SliceCounts(
                np.zeros(shape[0], np.int64),
                np.zeros((shape[0], n_topics)),
                np.zeros(shape[:2], np.float32),
            ),
            timeline=timeline,
        )
        self.batching = fixed_batches(len(documents))
        self.stopping = StoppingRule(settings.passes, min_checks=2)

    def start_from(self, old: Dtm, alignment: Alignment) -> None:
        """Each slice starts as the old one that holds its middle. The drift stays as it was."""
        timeline, (means, probabilities) = self.model.timeline, self._chains[:2]
        middles = (timeline.starts + np.append(timeline.starts[1:], timeline.starts[-1])) / 2
        slices = old.timeline.slices(Times(middles, timeline.kind))

        def copy_over(t: int) -> None:
            topics = probabilities[t, :, : old.n_topics]
            alignment.copy_over(old.probabilities[slices[t], :, : old.n_topics], topics)
            topics /= topics.sum(axis=0, dtype=np.float64).astype(np.float32)
            halves = np.zeros(topics.shape, np.float32)
            alignment.copy_over(old.deviations[slices[t]], halves)
            np.log(probabilities[t], out=means[t])
            means[t, :, : old.n_topics] -= halves * halves / 2

        self._threads.map(copy_over, range(len(slices)))
        self.model.prior.start_from(old.prior, slices, alignment.renewed)
        self.model.drift.words[:] = self._settings.chain_variance or old.drift.words
        self.model.drift.shares[...] = old.drift.shares
        self._learns_drift = False

    def select(self, rows: Ints, step: Step, *, shared: bool) -> GaussianParameters:
        parameters = self.model.select(rows, shared=shared and not self._strict)
        if not self._strict:
            return parameters
        slices, terms = np.divmod(rows, self._chains.means.shape[1])
        expected_logs = self._chains.means[slices, terms] - self._log_sums[slices]
        np.exp(expected_logs, out=parameters.topics.table)
        return replace(parameters, strict=True)

    def merge(self, block: Block, step: Step, threads: Threads) -> None:
        self._counts.add(block, threads)

    def m_step(self, statistics: Offsets, step: Step, threads: Threads) -> None:
        moments = Moments.unpack(statistics, self.model.n_topics)
        slice_counts = self.model.slice_counts
        if not moments.documents.any():
            raise TopicmillError("no document that has a time has any term.")
        share = min(step.passes, 1)  # a model that is carried over sees only part of a pass
        slice_counts.documents[:] = np.rint(moments.documents / share)
        counts = self._chains.counts[:, :, : self.model.n_topics]

        def add_up(t: int) -> None:
            if share < 1:  # the rest are taken to be as the model expects
                unseen = np.float32(1 / share - 1) * counts[t].sum(axis=0)
                counts[t] += unseen * self._chains.probabilities[t, :, : len(unseen)]
            counts[t].sum(axis=0, dtype=np.float64, out=slice_counts.topic_tokens[t])
            np.einsum("wk->w", counts[t], out=slice_counts.term_tokens[t])

        threads.map(add_up, range(len(counts)))
        self._step_words(threads)
        self._step_prior(moments)
        counts.sum(axis=0, out=self.model.counts.values)
        threads.map(lambda t: self._chains.counts[t].fill(0), range(len(counts)))
        self.model = replace(self.model)  # forgets the old precision

    def _step_words(self, threads: Threads) -> None:
        model, n_terms = self.model, self._chains.means.shape[1]
        tokens, variances = pad(model.slice_counts.topic_tokens), model.drift.words
        by_slice = model.slice_counts.topic_tokens.sum(axis=1, keepdims=True)
        smoothing = np.broadcast_to(model.eta * by_slice / by_slice.sum(), tokens.shape)
        slices = Slices(tokens + n_terms * smoothing, smoothing, self._log_sums)
        for _ in range(MAX_ROUNDS):
            before = variances.copy()
            steps = step_words(self._chains, slices, model.timeline.gaps, variances, threads)
            if steps.count and self._learns_drift:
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
        arrays = {**self.model.arrays(), "chances": self._chains.probabilities}
        del arrays["deviations"]
        return {**arrays, "log_means": self._chains.means, "log_sums": self._log_sums}

    def log_moments(self, t: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of each natural parameter in slice `t`: (terms, K)."""
        topics = np.s_[..., : self.model.n_topics]
        means = self._chains.means[t][topics]
        logs = np.log(self._chains.probabilities[t][topics]) + self._log_sums[t][topics].astype(
            np.float32
        )
        return means, 2 * np.maximum(logs - means, 0)

    def result(self) -> Dtm:
        model = self.model
        model.counts.settle()
        deviations = np.empty((*model.probabilities.shape[:2], model.n_topics), np.float16)
        for t in range(len(deviations)):
            deviations[t] = np.sqrt(self.log_moments(t)[1])
        return replace(model, deviations=deviations)
