"""One system at one task, in a process of its own. benchmark.py runs these.

A case is a generator. It prepares, yields, and then yields after each stretch of timed work a
function that scores what it has so far. Lower scores are better.
"""

import importlib
import json
import signal
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from benchmarks import peers

QUERIES = 10


def _ours(estimator, bench, n_topics):
    import topicmill

    make = partial(getattr(topicmill, estimator), None if estimator == "HDP" else n_topics)
    counts, times = bench.train, {"times": bench.train_times} if estimator == "DTM" else {}
    make(passes=2).fit(counts[:600], **{name: values[:600] for name, values in times.items()})
    yield
    model = make().fit(counts, **times)
    yield lambda: bench.perplexity(model.components_)


def _tomotopy(kind, bench, n_topics):
    times = bench.train_times if kind == "DTModel" else None
    model = peers.tomotopy_model(bench.train, n_topics, kind, times)
    yield
    while True:
        model.train(5 if kind == "LDAModel" else 1, workers=peers.CORES)
        yield lambda: bench.perplexity(peers.tomotopy_topics(model, len(bench.vocabulary), times))


def _gensim(name, bench, n_topics):
    options = {
        "LdaMulticore": {"num_topics": n_topics, "workers": peers.CORES, "eval_every": None},
        "HdpModel": {},
        "LdaSeqModel": {"num_topics": n_topics},
    }[name]
    counts = bench.train
    if name == "LdaSeqModel":
        counts = counts[np.argsort(bench.train_times)]
        options["time_slice"] = np.bincount(bench.train_times).tolist()
    make, bags = peers.gensim_maker(name, counts)
    yield
    model = make(random_state=0, **options)
    while True:
        yield lambda: bench.perplexity(model.get_topics())
        model.update(bags)


def _nmf(bench, n_topics):
    from sklearn.decomposition import non_negative_factorization

    counts, mix, topics = bench.train.astype(np.float32), None, None
    options = {"beta_loss": "kullback-leibler", "solver": "mu", "max_iter": 2, "random_state": 0}
    yield
    while True:
        start = "random" if mix is None else "custom"
        mix, topics, _ = non_negative_factorization(
            counts, mix, topics, n_topics, init=start, **options
        )
        yield partial(bench.perplexity, topics + 1e-12)


def _lsa(system, bench, rank):
    """The score is minus the sum of the squared singular values found, in millions."""
    import topicmill
    from topicmill.store.weights import inverse_frequencies, tfidf_matrix

    counts = bench.train
    if system == "topicmill":
        topicmill.LSA(rank).fit(counts[:600])
        yield
        values = topicmill.LSA(rank).fit(counts).singular_values_
    else:
        weights = tfidf_matrix(counts, inverse_frequencies(counts.getnnz(axis=0), counts.shape[0]))
        make, _ = peers.gensim_maker("LsiModel", weights)
        yield
        values = make(num_topics=rank, random_seed=0).projection.s
    yield lambda: -float(values @ values) / 1e6


def _tfidf(system, bench, _):
    """Ours reads its stored corpus as it goes; the others have the counts in memory."""
    counts = bench.train
    with tempfile.TemporaryDirectory() as folder:
        if system == "topicmill":
            weigh = peers.stored(counts, folder).tfidf
            weigh()
        elif system == "scikit-learn":
            from sklearn.feature_extraction.text import TfidfTransformer

            weigh = partial(TfidfTransformer(sublinear_tf=True, norm=None).fit_transform, counts)
        else:
            from gensim.models import TfidfModel

            bags = peers.bags_of(counts)

            def weigh():
                return list(TfidfModel(bags, normalize=False)[bags])

        yield
        weigh()
        yield lambda: None


def _inference(system, bench, n_topics):
    """Of a million non-zeros. All have the same topics but tomotopy, which can load none."""
    from scipy.special import digamma

    import topicmill

    ours, seen = topicmill.LDA(n_topics, passes=1).fit(bench.train), bench.split(0.5)[0]
    counts, topics = bench.train[: bench.train.indptr.searchsorted(1_000_000)], ours.components_
    infer, prepare = ours.transform, sparse.csr_matrix
    if system == "tomotopy":
        model = peers.tomotopy_model(counts, n_topics)
        model.train(5, workers=peers.CORES)
        documents = [model.make_doc(words) for words in peers.words_of(counts)]
        yield
        model.infer(documents, workers=peers.CORES)
        yield lambda: None
        return
    if system == "gensim":
        gensim, prepare = topicmill.to_gensim(ours), peers.bags_of

        def infer(bags):
            return gensim.inference(bags)[0]

    elif system == "scikit-learn":
        from sklearn.decomposition import LatentDirichletAllocation

        model = LatentDirichletAllocation(n_topics, n_jobs=peers.CORES, max_iter=1).fit(counts[:20])
        model.components_, model.doc_topic_prior_ = topics.astype(float), ours.alpha_.mean()
        logs = digamma(model.components_) - digamma(model.components_.sum(axis=1))[:, None]
        model.exp_dirichlet_component_, infer = np.exp(logs), model.transform
    shares, prepared = infer(prepare(seen)), prepare(counts)
    yield
    infer(prepared)
    yield lambda: bench.perplexity(topics, shares, 0.5)


def _coherence(system, bench, n_topics):
    """UMass of the same top ten words. The score is minus its mean, which should agree."""
    import topicmill
    from topicmill.evaluation.coherence import coherence
    from topicmill.models.data.documents import from_matrix

    counts = bench.train
    tops = np.argsort(-topicmill.LDA(n_topics, passes=1).fit(counts).components_)[:, :10]
    words = tops.astype(str).tolist()
    if system == "topicmill":
        coherence(tops, from_matrix(counts[:99], hold_out=False))
        yield
        score = coherence(tops, from_matrix(counts, hold_out=False)).umass.mean()
    elif system == "gensim":
        from gensim.corpora import Dictionary
        from gensim.models import CoherenceModel

        bags, names = peers.bags_of(counts), Dictionary()
        names.token2id = {str(term): term for term in range(counts.shape[1])}
        yield
        model = CoherenceModel(topics=words, corpus=bags, dictionary=names, coherence="u_mass")
        score = model.get_coherence()
    else:
        from tomotopy.coherence import Coherence

        (model := peers.tomotopy_model(counts, 2)).train(0)
        yield
        scorer = Coherence(model.docs, "u_mass", targets=sorted({*sum(words, [])}))  # noqa: RUF017
        score = np.mean([scorer.get_score(topic) for topic in words])
    yield lambda: -float(score)


def _similar(metric, system, run, _):
    """The ten nearest to each of ten documents, by exact cosine, in an index that is open."""
    import topicmill

    explorer = topicmill.explore(run)
    corpus = explorer.corpus
    if system == "topicmill":
        ids = corpus.stored.column("id", slice(QUERIES + 1)).tolist()
        search = [partial(explorer.similar, id=own, metric=metric) for own in ids]
    else:
        from gensim.similarities import MatrixSimilarity, SparseMatrixSimilarity

        if metric == "cosine":
            index, rows = (
                MatrixSimilarity(None, 10, num_features=explorer.n_topics, corpus_len=0),
                explorer.shares.stored[...],
            )
            rows /= np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-30
            queries = rows[: QUERIES + 1]
        else:
            index, rows = SparseMatrixSimilarity(None, num_best=10), _unit_weights(corpus)
            queries = [rows[i] for i in range(QUERIES + 1)]
        index.index = rows
        search = [partial(index.__getitem__, query) for query in queries]
    search[0]()
    yield
    for query in search[1:]:
        query()
    yield lambda: None


def _unit_weights(corpus):
    from topicmill.queries.measures import unit_tfidf
    from topicmill.store.weights import inverse_frequencies

    idf, indptr = (
        inverse_frequencies(corpus.document_frequencies, len(corpus)),
        corpus.stored.indptr,
    )
    weights, terms = np.empty(indptr[-1], np.float32), np.empty(indptr[-1], np.int32)
    for start in range(0, len(corpus), 10_000):
        part = unit_tfidf(corpus.stored.rows(start, start + 10_000), idf)
        entries = slice(indptr[start], indptr[start] + part.nnz)
        weights[entries], terms[entries] = part.data, part.indices
    return sparse.csr_matrix((weights, terms, indptr), corpus.shape)


def _each(case, *systems):
    return {system: partial(case, system) for system in ("topicmill", *systems)}


def _trainers(estimator, tomotopy=None, gensim=None, **others):
    found = {"topicmill": partial(_ours, estimator), **others}
    found |= {"tomotopy": partial(_tomotopy, tomotopy)} if tomotopy else {}
    return found | ({"gensim": partial(_gensim, gensim)} if gensim else {})


CASES = {
    "lda": _trainers("LDA", "LDAModel", "LdaMulticore"),
    "gibbs": _trainers("GibbsLDA", "LDAModel"),
    "hdp": _trainers("HDP", "HDPModel", "HdpModel"),
    "ctm": _trainers("CTM", "CTModel"),
    "dtm": _trainers("DTM", "DTModel", "LdaSeqModel"),
    "plsa": _trainers("PLSA", **{"scikit-learn": _nmf}),
    "lsa": _each(_lsa, "gensim"),
    "tf-idf": _each(_tfidf, "scikit-learn", "gensim"),
    "inference": _each(_inference, "scikit-learn", "gensim", "tomotopy"),
    "coherence": _each(_coherence, "gensim", "tomotopy"),
    "similar-topics": _each(partial(_similar, "cosine"), "gensim"),
    "similar-words": _each(partial(_similar, "tfidf"), "gensim"),
}


def main(referee, task, system, name, n_topics, patience, goal):
    """Print the time and score at each doubling of the time, until `goal` or `patience` seconds."""
    sys.path.insert(0, referee)
    warnings.simplefilter("ignore")
    data = name if Path(name).is_dir() else _load(importlib.import_module("referee"), name)
    stretches = CASES[task][system](data, int(n_topics))
    next(stretches)
    seconds, scored, patience = 0.0, 0.0, float(patience)
    while True:
        signal.setitimer(signal.ITIMER_REAL, 1.5 * patience - seconds)  # which ends the process
        started = time.perf_counter()
        if (score := next(stretches, None)) is None:
            return
        seconds += time.perf_counter() - started
        signal.setitimer(signal.ITIMER_REAL, 0)
        if seconds >= min(max(2 * scored, patience / 8), patience) or not scored:
            scored, value = seconds, score()
            print(json.dumps([seconds, value]), flush=True)
            if seconds >= patience or (value is not None and value <= float(goal)):
                return


def _load(referee, name):
    """A name such as "ap:500" is of the first so many training rows."""
    name, _, rows = name.partition(":")
    bench = referee.load(name)
    if not rows:
        return bench
    stop = bench.n_test + int(rows)
    times = None if bench.times is None else bench.times[:stop]
    return referee.Benchmark(bench.counts[:stop], bench.vocabulary, bench.n_test, times)


if __name__ == "__main__":
    main(*sys.argv[1:])
