"""A large corpus's starting topics: too many are trained on a sample, and the least useful go.

Training never mends a poor start, in which two topics share a slot while another holds noise or
one run of a bot's stubs. With slots to spare, nearly every real topic finds one.
"""

from dataclasses import replace

import numpy as np

from topicmill.models.anchors import MOST_ANCHORS
from topicmill.models.counts import Counts
from topicmill.models.documents import Documents, MatrixDocuments
from topicmill.models.driver import take_pass
from topicmill.models.heritage import rescale
from topicmill.models.inference import as_shares
from topicmill.models.lda import Lda
from topicmill.models.lda_learner import LdaLearner
from topicmill.models.merges import harmless_merges
from topicmill.models.repeats import is_repeat
from topicmill.models.shards import Shard
from topicmill.models.topic_updates import ENTRIES_PER_TOPIC, Past
from topicmill.models.validation import Completion, deal_tokens
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Threads
from topicmill.settings.models import LdaSettings
from topicmill.store.split import Split
from topicmill_kernels.lanes import Offsets
from topicmill_kernels.merges import add_removal_gains

SURPLUS = 1.6
SAMPLE, LEAST_CORPUS = 4, 12  # in units of the entries that tell the topics apart
SEEDING_SHARE = 0.2  # of the sample
JUDGES_PER_TOPIC = 40  # documents


def sample_entries(settings: LdaSettings, documents: Documents) -> int:
    """The size of the audition's sample, or 0 if the corpus is too small to repay one."""
    n_topics, train = settings.n_topics(len(documents)), documents.split.train
    unit = ENTRIES_PER_TOPIC * n_topics
    is_plain = settings.method == "collapsed" and not (settings.seed_words or settings.alpha)
    is_large = (
        documents.entries(train) >= LEAST_CORPUS * unit and 1 < n_topics <= MOST_ANCHORS / SURPLUS
    )
    return SAMPLE * unit if is_plain and is_large else 0


def audition(settings: LdaSettings, documents: Documents, threads: Threads) -> Lda:
    n_topics, offsets = settings.n_topics(len(documents)), documents.offsets
    train, rng = documents.split.train, np.random.default_rng(settings.seed)
    first = offsets.searchsorted(offsets[train.stop] - sample_entries(settings, documents))
    counts = documents.matrix(range(min(int(first), train.stop - 1), train.stop))
    counts = counts[~is_repeat(counts, rng)]
    n_documents = counts.shape[0]
    split = Split(n_documents, 0, min(JUDGES_PER_TOPIC * n_topics, n_documents // 5))
    sample = MatrixDocuments(counts, np.arange(n_documents), split)
    many = {"topics": round(SURPLUS * n_topics), "eta": settings.word_prior(n_topics)}
    log.info("lda: trying %d topics on %s documents", many["topics"], f"{n_documents:,}")
    learner = LdaLearner(
        settings.model_copy(update=many), sample, None, Past(), threads, SEEDING_SHARE
    )
    take_pass(learner, sample, threads)
    model, judges = learner.result(), _judges(sample, threads)
    while (excess := model.n_topics - n_topics) > 0:
        gone = []
        for kept, merged in harmless_merges(model, judges, threads)[:excess]:
            for values in model.counts.table, model.alpha:
                values[..., kept] += values[..., merged]
            gone.append(merged)
        if not gone:
            gains = np.sum(threads.map(lambda pair: _removal_gains(model, *pair), judges.pairs), 0)  # noqa: B023
            gone = np.argsort(-gains[: model.n_topics], kind="stable")[: -(-excess // 2)].tolist()
        remaining = Counts.of(np.delete(model.counts.values, gone, axis=1))
        rescale(remaining, sample.frequencies)
        model = replace(model, counts=remaining, alpha=np.delete(model.alpha, gone))
    rescale(model.counts, documents.frequencies)
    return model


def _judges(sample: Documents, threads: Threads) -> Completion:
    """Only terms that a document has not shown are asked for: any topic can learn to echo."""
    held_out = sample.split.validation or sample.split.train
    seen, hidden = deal_tokens(sample.matrix(held_out), sample.frequencies > 0)
    hidden = hidden - hidden.multiply(seen.sign())
    hidden.eliminate_zeros()
    return Completion.of(seen, hidden, sample.slices[: len(held_out)], threads.count)


def _removal_gains(model: Lda, seen: Shard, hidden: Shard) -> Offsets:
    theta = as_shares(model.select(seen.needs.rows, shared=True).infer(seen)).astype(np.float32)
    gains = np.zeros(theta.shape[1], np.int64)
    add_removal_gains(hidden.csr, model.select(hidden.needs.rows, shared=True).topics, theta, gains)
    return gains
