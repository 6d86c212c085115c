"""Measure queries. Each part prints its own table; docs/performance.md has the results.

    uv run --group bench scripts/benchmark_queries.py halves ap.jsonl.xz
    uv run scripts/benchmark_queries.py latency RUN FILE
    uv run scripts/benchmark_queries.py similar RUN
    uv run scripts/benchmark_queries.py recall RUN

RUN is the folder of a run.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import topicmill
from benchmarks.halves import cut_articles, paired
from benchmarks.peers import CORES, timed
from topicmill.queries.measures import Measure, unit_tfidf
from topicmill.settings.queries import METRICS
from topicmill.store.weights import inverse_frequencies

QUERIES = 10


def halves(articles, *seeds):
    from sklearn.feature_extraction.text import TfidfVectorizer

    for seed in map(int, seeds or "0"):
        pairs, others = cut_articles(articles, seed=seed)
        with tempfile.TemporaryDirectory() as folder:
            corpus = topicmill.ingest(others, f"{folder}/corpus.zarr")
            explorer = topicmill.explore(topicmill.LDA(50).fit(corpus))
        print(f"seed {seed}: halves paired among 7 articles, and among {len(pairs):,}")
        for metric in METRICS:
            few = paired(explorer, pairs, 7, metric=metric)
            many, seconds = timed(lambda: paired(explorer, pairs, len(pairs), metric=metric))  # noqa: B023
            print(f"  {metric:28} {few:6.1%} {many:6.1%} {seconds:6.2f} s", flush=True)
        texts = [half for pair in pairs for half in pair]
        weights = TfidfVectorizer(sublinear_tf=True, stop_words="english").fit_transform(texts)
        cosines, own = (
            (weights @ weights.T).toarray() - 2 * np.eye(len(texts)),
            np.arange(len(texts)),
        )
        groups = [own[i : i + 14] for i in range(0, len(texts) - 13, 14)]
        many = np.mean(cosines.argmax(axis=1) == own ^ 1)
        few = np.mean([g[cosines[np.ix_(g, g)].argmax(axis=1)] == g ^ 1 for g in groups])
        print(f"  scikit-learn tf-idf, nearest {few:6.1%} {many:6.1%}")


def latency(run, file):
    command = [sys.executable, "-m", "topicmill", "infer", run, file]
    shell = [
        timed(lambda: subprocess.run(command, check=True, capture_output=True))[1] for _ in "123456"
    ]
    print(f"from the shell {median(shell[1:]):.2f} s")
    explorer, text = topicmill.explore(run), Path(file).read_text("utf-8")
    for label, source in (("its text", text), ("its path", Path(file))):
        seconds = median(timed(lambda: explorer.infer(source))[1] for _ in range(101))  # noqa: B023
        print(f"in Python, given {label} {1000 * seconds:.2f} ms")


def _queries(run):
    """Whole articles of the run's own corpus as bags of words, and last its longest."""
    explorer = topicmill.explore(run)
    corpus, words = explorer.corpus, np.array(explorer.trained.vocabulary, object)
    rows = [*range(QUERIES - 1), int(np.diff(corpus.stored.indptr).argmax())]
    return [
        " ".join(words[r.indices].repeat(r.data))
        for r in (corpus.stored.rows(i, i + 1) for i in rows)
    ]


def similar(run):
    """The first run also builds the shares and the index; run it again for time and memory."""
    texts, explorer = _queries(run), topicmill.explore(run)
    titles = explorer.corpus.stored.column("title", slice(5)).tolist()
    seconds = timed(lambda: explorer.similar(texts[0][:200]))[1]
    entries = explorer.corpus.manifest["entries"]
    print(f"{explorer.corpus}, {entries:,} non-zeros; opened in {seconds:.1f} s")
    times = [timed(partial(explorer.similar, title=title))[1] for title in titles]
    print("  by title      ", *(f"{seconds:.3f} s" for seconds in times))
    for metric in METRICS:
        times = [timed(lambda: explorer.similar(text, metric=metric))[1] for text in texts]  # noqa: B023
        print(f"  {metric:14} median {median(times):.3f} s, slowest {max(times):.3f} s")
    print(f"  peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")


def recall(run, *metrics):
    """Against the distance to every document, from the corpus's counts and the stored shares."""
    texts, explorer, metrics = _queries(run), topicmill.explore(run), metrics or METRICS
    corpus, stored, queries = explorer.corpus, explorer.shares.stored, explorer.infer(texts).shares
    idf = inverse_frequencies(corpus.document_frequencies, len(corpus))
    weights = unit_tfidf(explorer.trained.count(texts), idf).T.toarray()
    measures = [Measure.of(metric, explorer.n_topics) for metric in metrics]

    def exact(block):
        shares, cosines = stored[block], None
        if any(measure.uses_words for measure in measures):
            cosines = (unit_tfidf(corpus.stored.rows(block.start, block.stop), idf) @ weights).T
        return [m.between(queries, shares, cosines).astype(np.float32) for m in measures]

    with ThreadPoolExecutor(CORES) as pool:
        blocks = list(pool.map(exact, stored.blocks))
    for i, metric in enumerate(metrics):
        truth = np.argpartition(np.hstack([block[i] for block in blocks]), 10)[:, :10]
        truth = corpus.stored.source_rows[truth]
        found = [[n.document.row for n in explorer.similar(text, metric=metric)] for text in texts]
        share = np.mean([np.isin(rows, own) for rows, own in zip(truth, found, strict=True)])
        print(f"  {metric:14} recall@10 {share:.3f}", flush=True)


if __name__ == "__main__":
    parts = {f.__name__: f for f in (halves, latency, similar, recall)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("arguments", nargs="+")
    args = parser.parse_args()
    parts[args.part](*args.arguments)
