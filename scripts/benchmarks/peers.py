"""Other libraries' topic models, each as a function from counts to (topics, training seconds).

Building a peer's own input is never timed.
"""

import multiprocessing
import os
import subprocess
import tempfile
import time
import warnings
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import io, sparse

CORES = len(os.sched_getaffinity(0))

GENSIM_INGEST = """
import sys
from gensim.corpora import MmCorpus, WikiCorpus
wiki = WikiCorpus(sys.argv[1], processes=int(sys.argv[3]))
wiki.dictionary.filter_extremes(no_below=5, no_above=0.5, keep_n=100_000)
MmCorpus.serialize(sys.argv[2], wiki)
"""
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


def stored(counts, folder):
    import topicmill

    io.mmwrite(Path(folder, "counts.mtx"), counts)
    Path(folder, "terms.txt").write_text("\n".join(f"t{w}" for w in range(counts.shape[1])))
    unpruned = {"min_df": 0, "max_df": 1.0, "max_terms": counts.shape[1], "stop_words": "none"}
    source, output = Path(folder, "counts.mtx"), Path(folder, "corpus.zarr")
    return topicmill.ingest(source, output, vocabulary=Path(folder, "terms.txt"), **unpruned)


def bags_of(counts):
    pairs = list(zip(counts.indices.tolist(), counts.data.tolist(), strict=True))
    return [pairs[start:stop] for start, stop in pairwise(counts.indptr)]


def words_of(counts):
    names = np.arange(counts.shape[1]).astype(str).astype(object)
    for start, stop in pairwise(counts.indptr):
        yield names[counts.indices[start:stop].repeat(counts.data[start:stop])].tolist()


def tomotopy_model(counts, n_topics, kind="LDAModel", times=None):
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ")
    sizes = {"initial_k" if kind == "HDPModel" else "k": n_topics}
    sizes |= {} if times is None else {"t": int(times.max()) + 1}
    model = getattr(tomotopy, kind)(seed=0, **sizes)
    for d, words in enumerate(words_of(counts)):
        model.add_doc(words, *([] if times is None else [int(times[d])]))
    return model


def tomotopy_topics(model, n_terms, times=None):
    live = list(filter(getattr(model, "is_live_topic", lambda _: True), range(model.k)))
    slices = [()] if times is None else [(t,) for t in range(int(times.max()) + 1)]
    found = [[model.get_topic_word_dist(k, *t) for k in live] for t in slices]
    topics = np.zeros((len(slices), len(live), n_terms))
    topics[..., [int(word) for word in model.used_vocabs]] = found
    return topics[0] if times is None else topics


def tomotopy(counts, n_topics, sweeps, kind="LDAModel", times=None):
    model = tomotopy_model(counts, n_topics, kind, times)
    _, seconds = timed(lambda: model.train(sweeps, workers=CORES))
    return tomotopy_topics(model, counts.shape[1], times), seconds


def _topica_topics(vocabulary, found, n_terms):
    topics = np.zeros((*found.shape[:-1], n_terms))
    topics[..., [int(word) for word in vocabulary]] = found
    return topics


def topica_ctm(counts, n_topics):
    import topica

    model, corpus = topica.CTM(n_topics), topica.Corpus.from_documents(list(words_of(counts)))
    _, seconds = timed(lambda: model.fit(corpus, num_threads=CORES))
    return _topica_topics(model.vocabulary, model.topic_word, counts.shape[1]), seconds


def _topica_dtm(counts, n_topics, times):
    import topica

    model, corpus = topica.DTM(n_topics), topica.Corpus.from_documents(list(words_of(counts)))
    _, seconds = timed(lambda: model.fit(corpus, times.tolist()))
    found = np.array([model.topic_word(t) for t in range(model.num_times)])
    return _topica_topics(model.vocabulary, found, counts.shape[1]), seconds


def topica_dtm(counts, n_topics, times, patience):
    return _within(patience, _topica_dtm, counts, n_topics, times)


def gensim_maker(name, counts):
    """A gensim model's class with its input given, and that input."""
    import gensim.models

    bags, names = bags_of(counts), {term: str(term) for term in range(counts.shape[1])}
    return partial(getattr(gensim.models, name), corpus=bags, id2word=names), bags


def _gensim(name, counts, **options):
    return timed(partial(gensim_maker(name, counts)[0], **options))


def gensim_lda(counts, n_topics):
    options = {"passes": 3, "chunksize": 1000, "eval_every": None, "random_state": 0}
    model, seconds = _gensim("LdaMulticore", counts, num_topics=n_topics, workers=CORES, **options)
    return model.get_topics(), seconds


def _lda_seq(counts, n_topics, times):
    options = {"num_topics": n_topics, "time_slice": np.bincount(times).tolist(), "random_state": 0}
    model, seconds = _gensim("LdaSeqModel", counts[np.argsort(times)], **options)
    return np.exp([chain.e_log_prob for chain in model.topic_chains]).transpose(2, 0, 1), seconds


def gensim_dtm(counts, n_topics, times, patience):
    return _within(patience, _lda_seq, counts, n_topics, times)


def _within(patience, fit, *arguments):
    """No topics if it has not finished after `patience` seconds."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(fit, arguments).get(patience)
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
