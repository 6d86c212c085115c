"""Over-complete initialisation: too many topics are trained on a sample, and the least useful go.

Training never mends a poor start, in which two topics share a slot while another holds noise or
one run of a bot's stubs. With slots to spare, nearly every real topic finds one.
"""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from scipy import sparse

from topicmill.models.counts import Counts
from topicmill.models.data.documents import Documents, MatrixDocuments, in_order
from topicmill.models.data.near_duplicates import is_near_duplicate
from topicmill.models.data.shards import Part
from topicmill.models.inference.completion import Completion, deal_tokens
from topicmill.models.initialisation.anchors import MAX_ANCHORS
from topicmill.models.lda.learner import LdaLearner
from topicmill.models.lda.merging import harmless_merges
from topicmill.models.lda.model import Lda
from topicmill.models.lda.settings import LdaSettings
from topicmill.models.training.learner import Setup
from topicmill.models.training.loop import take_pass
from topicmill.models.training.topic_updates import NNZ_PER_TOPIC, WarmStart
from topicmill.runtime.blas import one_blas_thread
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Threads, Workers
from topicmill.store.split import Split
from topicmill_kernels.models.merges import add_removal_gains
from topicmill_kernels.models.shards import Csr, Topics
from topicmill_kernels.vector.arrays import Doubles, Offsets

SURPLUS = 1.6  # times K: enough spare slots for noise and doubles
SAMPLE, MIN_CORPUS = 4, 12  # in units of the non-zeros that tell the topics apart
SEEDING_SHARE = 0.2  # of the sample, so that small topics show in the anchors
HELD_OUT_PER_TOPIC = 40  # documents, so that each topic is judged on some of its own


def overcomplete_start(
    settings: LdaSettings, documents: Documents, workers: Workers
) -> tuple[Lda, WarmStart] | None:
    """None if the corpus is too small to repay it."""
    n_topics, offsets = settings.n_topics(len(documents)), documents.offsets
    train, unit = documents.split.train, NNZ_PER_TOPIC * n_topics
    is_plain = settings.method == "collapsed" and not (settings.seed_words or settings.alpha)
    is_large = documents.nnz(train) >= MIN_CORPUS * unit and 1 < n_topics <= MAX_ANCHORS / SURPLUS
    if not (is_plain and is_large):
        return None
    first = offsets.searchsorted(offsets[train.stop] - SAMPLE * unit)
    run, n_spare = range(min(int(first), train.stop - 1), train.stop), round(SURPLUS * n_topics)
    log.info("lda: trying %d topics on %s documents", n_spare, f"{len(run):,}")
    workers = workers.for_job(documents.nnz(run) * n_spare, documents.n_terms * n_topics)
    own = settings.model_copy(update={"topics": n_topics})
    task = partial(best_topics, own, Threads(workers.threads_each))
    [model] = workers.map(task, [documents.part(run, portable=not workers.shares_memory)])
    model.counts.rescale(documents.frequencies)
    return model, WarmStart(visited=SAMPLE * unit)


@one_blas_thread()
def best_topics(settings: LdaSettings, threads: Threads, part: Part) -> Lda:
    """One task, since its steps are too small to send."""
    [shard] = replace(part, slices=np.zeros_like(part.slices)).shards(renumbered=False)
    indptr, terms, values = shard.csr
    counts = sparse.csr_array((values, terms, indptr.astype(np.int32)), (len(shard), part.n_terms))
    counts = counts[~is_near_duplicate(counts, np.random.default_rng(settings.seed))]
    del shard, terms, values
    n_documents, n_topics = counts.shape[0], cast(int, settings.topics)
    split = Split(n_documents, 0, min(HELD_OUT_PER_TOPIC * n_topics, n_documents // 5))
    sample = MatrixDocuments(counts, np.arange(n_documents), split)
    many = {"topics": round(SURPLUS * n_topics), "eta": settings.word_prior(n_topics)}
    setup = Setup(sample, None, WarmStart(), threads)
    learner = LdaLearner(settings.model_copy(update=many), setup, SEEDING_SHARE)
    take_pass(learner, sample, threads)
    model, held_out = cast(Lda, learner.result()), _held_out(sample, threads)
    while (excess := model.n_topics - n_topics) > 0:
        merges = harmless_merges(model, held_out, threads)[:excess]
        for pair in merges:
            model.merge(*pair)
        gone = [merged for _, merged in merges]
        if not gone:
            gains = np.sum(held_out.map(_removal_gains, model, threads), axis=0)
            gone = np.argsort(-gains[: model.n_topics], kind="stable")[: -(-excess // 2)].tolist()
        remaining = Counts.of(model.counts.table.take(np.delete(range(model.n_topics), gone), 1))
        if not merges:
            remaining.rescale(sample.frequencies)
        model = replace(model, counts=remaining, alpha=np.delete(model.alpha, gone))
    return model


def _held_out(sample: Documents, threads: Threads) -> Completion:
    """Only terms that a document has not shown are asked for: any topic can learn to echo."""
    held_out = sample.split.validation or sample.split.train
    seen, hidden = deal_tokens(sample.matrix(held_out), sample.frequencies > 0)
    hidden = hidden - hidden.multiply(seen.sign())
    hidden.eliminate_zeros()
    return Completion.of(in_order(seen), hidden, threads.count)


def _removal_gains(hidden: Csr, topics: Topics, theta: Doubles) -> Offsets:
    gains = np.zeros(theta.shape[1], np.int64)
    add_removal_gains(hidden, topics, theta.astype(np.float32), gains)
    return gains
