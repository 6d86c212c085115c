"""Time topicmill's models beside their peers, on the same cores, and score all by one referee.

    uv run --group bench scripts/benchmark_models.py lda --referee FOLDER

FOLDER holds referee.py and its frozen matrices. Our times are the median of three seeds, after
the kernels are compiled; every seed's score is shown.
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import peers
from benchmarks.peers import timed
from topicmill import CTM, DTM, LDA

SEEDS = 0, 1, 2
PEERS = "tomotopy", "topica", "gensim", "scikit-learn"


def report(bench, name, runs, ours=None):
    """Print a line for `runs` of (topics, seconds), and return their median time."""
    seconds = median(run[1] for run in runs)
    line = f"  {name:34} {seconds:8.2f} s"
    line += f" {seconds / ours:7.1f} x" if ours else " " * 10
    if runs[0][0] is None:
        print(f"{line}  stopped unfinished", flush=True)
        return seconds
    scores = [f"{bench.perplexity(topics):,.0f}" for topics, _ in runs]
    static = (topics if topics.ndim == 2 else topics.mean(axis=0) for topics, _ in runs)
    coherences = [f"{bench.coherence(topics)[0]:.3f}" for topics in static]
    print(f"{line}  perplexity {' '.join(scores)}  NPMI {' '.join(coherences)}", flush=True)
    return seconds


def ours(bench, estimator, n_topics, times=None, seeds=SEEDS, **settings):
    counts = bench.train

    def fit(seed, rows=slice(None), **more):
        model = estimator(n_topics, random_state=seed, **settings | more)
        when = {} if times is None else {"times": times[rows]}
        part = counts if rows == slice(None) else counts[rows]
        return timed(lambda: model.fit(part, **when).components_)

    fit(0, slice(600), passes=1)  # compiles
    runs = [fit(seed) for seed in seeds]
    return report(bench, f"topicmill {estimator.__name__} {settings or ''}", runs)


def lda(load, args):
    for name in args.matrices or ["simplewiki", "enwiki"]:
        bench = load(name)
        seconds = ours(bench, LDA, 100)
        ours(bench, LDA, 100, seeds=[0], passes=30)
        if "tomotopy" in args.peers:
            report(bench, "tomotopy, 200 sweeps", [peers.tomotopy(bench.train, 100, 200)], seconds)


def online(load, args):
    """Hoffman's update, in three libraries."""
    for name in args.matrices or ["simplewiki"]:
        bench = load(name)
        seconds = ours(bench, LDA, 100, seeds=[0], method="vb", alpha=0.01, eta=0.01, passes=3)
        if "gensim" in args.peers:
            report(bench, "gensim, 3 passes", [peers.gensim_lda(bench.train, 100)], seconds)
        if "scikit-learn" in args.peers:
            report(bench, "scikit-learn, 3 passes", [peers.scikit_learn(bench.train, 100)], seconds)


def ctm(load, args):
    bench = load("poliblog")
    ours(bench, LDA, 20)
    seconds = ours(bench, CTM, 20)
    if "topica" in args.peers:
        report(bench, "topica CTM", [peers.topica_ctm(bench.train, 20)], seconds)
    if "tomotopy" in args.peers:
        run = peers.tomotopy(bench.train, 20, 500, "CTModel")
        report(bench, "tomotopy CTModel, 500 sweeps", [run], seconds)
    if args.rscript:
        run = peers.r_ctm(bench.train, 20, args.rscript, args.patience)
        report(bench, "R topicmodels", [run], seconds)
    for name, n_topics in ("poliblog", 20), ("ap", 20), ("enwiki", 100):
        bench = load(name)
        start, seen = LDA(n_topics).fit(bench.train), bench.split(0.1)[0]
        for model in start, CTM(init=start).fit(bench.train):
            score = bench.perplexity(model.components_, model.transform(seen), 0.1)
            print(f"  {type(model).__name__}, own inference from 10%: {score:,.0f}", flush=True)


def dtm(load, args):
    bench = load("un-debates")
    counts, times = bench.train, bench.train_times
    ours(bench, LDA, 20)
    seconds = ours(bench, DTM, 20, times)
    if "topica" in args.peers:
        run = peers.topica_dtm(counts, 20, times, args.patience)
        report(bench, "topica DTM", [run], seconds)
    if "tomotopy" in args.peers:
        run = peers.tomotopy(counts, 20, 300, "DTModel", times)
        report(bench, "tomotopy DTModel, 300 sweeps", [run], seconds)
    if "gensim" in args.peers:
        run = peers.gensim_dtm(counts, 20, times, args.patience)
        report(bench, "gensim LdaSeqModel", [run], seconds)


def sweep(load, args):
    """One command for 18 models, against one of them in R, which is stopped at six times ours."""
    source, counts = Path(args.referee, "data/text/ap-ldac"), load("ap").counts
    with tempfile.TemporaryDirectory() as folder:
        grid = "sweep", source, "--kind", "lda,gibbs,ctm", "-k"
        command(*grid, 3, "-o", Path(folder, "compiles"))
        seconds = command(*grid, "3,8,13,18,23,28", "-o", Path(folder, "timed"))
    print(f"  topicmill sweep {seconds:.1f} s", flush=True)
    if args.rscript:
        topics, taken = peers.r_ctm(counts, 28, args.rscript, 6 * seconds)
        print(f"  R's CTM at K=28 {'unfinished after' if topics is None else 'took'} {taken:.1f} s")


def passes(load, args):
    """The cost of a further pass: the time for five less the time for two, over three."""
    for name in args.matrices or ["simplewiki", "enwiki"]:
        counts, costs = load(name).train, {}
        for n_topics in 20, 100, 1000:
            LDA(n_topics, passes=1).fit(counts)  # compiles whatever this matrix needs
            two, five = (timed(partial(LDA(n_topics, passes=n).fit, counts))[1] for n in (2, 5))
            costs[n_topics] = (five - two) / 3
            print(f"  K={n_topics}: 5 passes {five:.2f} s, a further one {costs[n_topics]:.2f} s")
        print(f"  K=1000 costs {costs[1000] / costs[100]:.1f} times K=100", flush=True)


def command(*words):
    words = [sys.executable, "-m", "topicmill", *map(str, words)]
    return timed(lambda: subprocess.run(words, check=True, capture_output=True))[1]


def workers(load, args):
    """The command against the estimator, and one worker against two, in turn three times."""
    for name in args.matrices or ["simplewiki", "enwiki"]:
        with tempfile.TemporaryDirectory() as folder:
            corpus, outputs = peers.stored(load(name).train, folder), iter(range(99))
            counts = corpus.to_scipy()

            def train(*flags, corpus=corpus, outputs=outputs):
                output = f"{corpus.path}.{next(outputs)}"
                return command("train", "lda", corpus.path, "-k", 100, "-o", output, *flags)

            def fit(n_jobs, counts=counts):
                return timed(lambda: LDA(100, n_jobs=n_jobs).fit(counts))[1]

            LDA(100, passes=1).fit(counts[:600])
            with ThreadPoolExecutor(2) as pool:
                rounds = [
                    (fit(1), fit(2), max(pool.map(fit, (1, 1))), train("--workers", 2))
                    for _ in range(3)
                ]
            one, two, both, shell = map(median, zip(*rounds, strict=True))
            print(f"  two separate 1-thread fits at once: {both:.2f} s ({2 * one / both:.2f} x)")
            print(f"  estimator: 1 thread {one:.2f} s, 2 threads {two:.2f} s ({one / two:.2f} x)")
            print(f"  command: 2 threads {shell:.2f} s, 1 thread {train('--workers', 1):.2f} s")
            print(
                f"  command: 2 processes {train('--workers', 2, '--processes'):.2f} s", flush=True
            )


PARTS = {part.__name__: part for part in (lda, online, ctm, dtm, sweep, passes, workers)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--referee", required=True, help="the folder of referee.py")
    parser.add_argument("--matrices", nargs="+", help="other matrices than a part's own")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--no-peers", dest="peers", action="store_const", const=())
    parser.add_argument("--rscript", help="an Rscript that has topicmodels")
    parser.add_argument("--patience", type=float, default=600, help="seconds for the slowest peers")
    args = parser.parse_args()
    sys.path.insert(0, args.referee)

    def load(name):
        print(f"{name}, on {peers.CORES} cores", flush=True)
        return importlib.import_module("referee").load(name)

    for part in args.parts:
        PARTS[part](load, args)


if __name__ == "__main__":
    main()
