"""Other libraries' topic models, each as a function from counts to (topics, training seconds).

Building a peer's own input is never timed.
"""

import multiprocessing
import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from scipy import io, sparse

CORES = len(os.sched_getaffinity(0))

_R_CTM = """
suppressMessages(library(topicmodels))
arguments <- commandArgs(TRUE)
entries <- read.table(arguments[1], comment.char = "%")
counts <- slam::simple_triplet_matrix(entries[-1, 1], entries[-1, 2], entries[-1, 3],
                                      entries[1, 1], entries[1, 2])
cat("started\\n"); flush(stdout())
seconds <- system.time(model <- CTM(counts, as.integer(arguments[2]), control = list(seed = 1)))
write.table(exp(model@beta), arguments[3], row.names = FALSE, col.names = FALSE)
cat(seconds[["elapsed"]], "\\n")
"""


def timed(work):
    started = time.perf_counter()
    result = work()
    return result, time.perf_counter() - started


def tomotopy(counts, n_topics, sweeps, kind="LDAModel", times=None):
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    n_slices = {} if times is None else {"t": int(times.max()) + 1}
    model = getattr(tomotopy, kind)(k=n_topics, seed=0, **n_slices)
    names = np.arange(counts.shape[1]).astype(str).astype(object)
    for d, row in enumerate(_bags(counts)):
        words = [names[term] for term, count in row for _ in range(count)]
        model.add_doc(words, *([] if times is None else [int(times[d])]))
    _, seconds = timed(lambda: model.train(sweeps, workers=CORES))
    slices = [()] if times is None else [(t,) for t in range(n_slices["t"])]
    found = [[model.get_topic_word_dist(k, *t) for k in range(n_topics)] for t in slices]
    topics = np.zeros((len(slices), n_topics, counts.shape[1]))
    topics[..., [int(word) for word in model.used_vocabs]] = found
    return topics[0] if times is None else topics, seconds


def _bags(counts):
    pairs = list(zip(counts.indices.tolist(), counts.data.tolist(), strict=True))
    return [
        pairs[start:stop] for start, stop in zip(counts.indptr, counts.indptr[1:], strict=False)
    ]


def _gensim(name, counts, **options):
    import gensim.models

    bags, names = _bags(counts), {term: str(term) for term in range(counts.shape[1])}
    return timed(lambda: getattr(gensim.models, name)(corpus=bags, id2word=names, **options))


def gensim_lda(counts, n_topics):
    options = {"passes": 3, "chunksize": 1000, "eval_every": None, "random_state": 0}
    model, seconds = _gensim("LdaMulticore", counts, num_topics=n_topics, workers=CORES, **options)
    return model.get_topics(), seconds


def gensim_hdp(counts):
    model, seconds = _gensim("HdpModel", counts, random_state=0)
    return model.get_topics(), seconds


def gensim_lsa(weights, rank):
    model, seconds = _gensim("LsiModel", weights, num_topics=rank, random_seed=0)
    return model.projection.s, seconds


def _lda_seq(counts, n_topics, times):
    options = {"num_topics": n_topics, "time_slice": np.bincount(times).tolist(), "random_state": 0}
    model, seconds = _gensim("LdaSeqModel", counts[np.argsort(times)], **options)
    return np.exp([chain.e_log_prob for chain in model.topic_chains]).transpose(2, 0, 1), seconds


def gensim_dtm(counts, n_topics, times, patience):
    """No topics if it has not finished after `patience` seconds."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(_lda_seq, (counts, n_topics, times)).get(patience)
        except multiprocessing.TimeoutError:
            return None, patience


def scikit_learn(counts, n_topics):
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(
        n_topics,
        learning_method="online",
        learning_decay=0.5,
        learning_offset=1,
        batch_size=1000,
        max_iter=3,
        total_samples=counts.shape[0],
        n_jobs=CORES,
        random_state=0,
    )
    return timed(lambda: model.fit(counts).components_)


def r_ctm(counts, n_topics, rscript, patience):
    """R's topicmodels. No topics if it has not finished after `patience` seconds."""
    with tempfile.TemporaryDirectory() as name:
        script, matrix, result = (Path(name, file) for file in ("ctm.R", "counts.mtx", "topics"))
        script.write_text(_R_CTM)
        io.mmwrite(matrix, sparse.coo_matrix(counts))
        command = [rscript, script, matrix, str(n_topics), result]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            if process.stdout.readline() != "started\n":
                raise RuntimeError("R did not load topicmodels")
            try:
                process.wait(patience)
            except subprocess.TimeoutExpired:
                process.kill()
                return None, patience
            return np.loadtxt(result), float(process.stdout.read())
