"""Time every command and estimator, on a small and a large input, beside its peers.

    uv run --group bench scripts/benchmark.py --referee FOLDER --work SCRATCH [--run RUN] [TASK...]

FOLDER holds referee.py and its data. Everything runs in a new process, whose peak memory includes
its input. A peer that trains goes on until it scores as well as we did, or has had --patience times
our time. RUN is a large run to search in, in place of the one that `commands` makes.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from benchmarks.cases import CASES
from benchmarks.measuring import measured
from benchmarks.peers import CORES, GENSIM_INGEST
from generators.mirror import Mirror

SCRIPTS = Path(__file__).parent.parent
ARTICLES = 41_000  # a hundredth of the generated dump
SMALL, LARGE = ("poliblog", 20), ("simplewiki", 100)
INPUTS = dict.fromkeys(("tf-idf", "inference", "coherence"), (SMALL, ("enwiki", 100)))
INPUTS["dtm"] = ("un-debates:3000", 20), ("un-debates", 20)
MIN_PATIENCE_SECONDS = 5

GENSIM_LDA = """
import sys
from gensim.corpora import MmCorpus
from gensim.models import LdaMulticore
corpus = MmCorpus(sys.argv[1])
names = {term: str(term) for term in range(corpus.num_terms)}
LdaMulticore(corpus, 100, names, workers=int(sys.argv[2]), passes=3, eval_every=None)
"""


def show(task, size, system, seconds, gigabytes, note=""):
    print(
        f"{task:18} {size:16} {system:13} {seconds:8.3f} s {gigabytes:5.2f} GB  {note}", flush=True
    )


def python(*words, **options):
    return measured([sys.executable, *words], stderr=subprocess.DEVNULL, **options)


def race(args, task):
    inputs = INPUTS.get(task, (SMALL, LARGE))
    if task.startswith("similar"):
        inputs = (args.work / "small/run", 0), (args.run or args.work / "large/run", 0)
    for size, (name, n_topics) in zip(("small", "large"), inputs, strict=True):
        label, patience, goal, ours = name if isinstance(name, str) else size, 1e6, "-inf", None
        for system in CASES[task]:
            words = args.referee, task, system, name, n_topics, patience, goal
            run = measured([sys.executable, SCRIPTS / "benchmark_cases.py", *words], check=False)
            if run.status not in (0, -signal.SIGALRM):
                print(f"{system} failed at {task}", flush=True)
                continue
            lines = [line for line in run.output.splitlines() if line.startswith("[")]
            seconds, score = json.loads(lines[-1]) if lines else (None, None)
            seconds = 1.5 * patience if run.status else seconds  # stopped within a stretch
            note = "" if score is None else f"score {score:,.2f}"
            if ours is None:
                ours, goal = seconds, "-inf" if score is None else score + abs(score) * 1e-4
                patience = max(args.patience * seconds, MIN_PATIENCE_SECONDS)
            else:
                is_behind = score is not None and score > float(goal)
                state = "unfinished" if not lines else "still behind" * is_behind
                note = f"{seconds / ours:6.1f} x  {note} {state}"
            show(task, label, system, seconds, run.gigabytes, note)


def dumps(args):
    """A real one of 139 articles, and a generated one."""
    folder = args.work / "dump"
    if not folder.exists():
        python(SCRIPTS / "generate_dump.py", folder, "--articles", ARTICLES, "--parts", 1)
    small = Path(args.referee, "data/dumps/enwiki-2022-head.xml.bz2")
    return {"small": small.resolve(), "large": next(folder.iterdir())}


def commands(args, _):
    text = Path(args.referee, "data/text/us-constitution.txt").resolve()
    for size, dump in dumps(args).items():
        shutil.rmtree(folder := args.work / size, ignore_errors=True)
        folder.mkdir()
        settings = "[lda]\ntopics = 20\n[dtm]\nslices = 5"
        (folder / "a.toml").write_text(f'source = "enwiki"\noutput = "run"\n{settings}')
        made = "run/corpus.zarr", "-k", "20"
        lines = [
            ("--version",),
            ("fetch", "enwiki", "-o", "run"),
            ("run", "a.toml"),
            ("ingest", dump, "-o", "corpus.zarr"),
            ("train", "lda", *made, "-o", "lda.zarr"),
            ("sweep", dump, "--split", "sections", "-k", "5,10", "-o", "sweep")
            if size == "small"  # which has too few articles to hold some out
            else ("sweep", *made[:2], "5,10", "-o", "sweep"),
            ("topics", "run"),
            ("evaluate", "run"),
            ("infer", "run", dump, "-o", "shares.csv"),
            ("similar", "run", "--id", "39", "--metric", "hellinger"),
            ("match", "run", text, "--split", "passages"),
            ("name", "run", "0", "First"),
            ("report", "run", "-o", "report.html"),
            ("plot", "topic", "run", "0", "-o", "topic.png"),
            ("export", "run", "-o", "topics.csv"),
            ("info", "run"),
            ("verify", "run"),
            ("status", "run"),
            ("submit", "a.toml", "--dry-run"),
            ("refresh", "a.toml"),
        ]
        with Mirror() as mirror:
            mirror.add_export("enwiki", "2026-01-01", [dump.read_bytes()])
            settings = os.environ | {"TOPICMILL_MIRROR": mirror.url}
            for words in lines:
                run = python("-m", "topicmill", *words, cwd=folder, env=settings, check=False)
                show(
                    words[0],
                    size,
                    "topicmill",
                    run.seconds,
                    run.gigabytes,
                    "failed" * bool(run.status),
                )


def compilation(args, _):
    """The README's first command, with no kernel compiled, and then again."""
    shutil.rmtree(folder := args.work / "compilation", ignore_errors=True)
    settings = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    for when in "first", "second":
        words = "run", SCRIPTS.parent / "configs/sample.toml", "-o", folder / when
        run = python("-m", "topicmill", *words, env=settings)
        show("run", f"sample, {when}", "topicmill", run.seconds, run.gigabytes)


def wikipedia(args, _):
    """Ingest, and 3 passes of a 100-topic LDA."""
    corpus, model, matrix = (args.work / name for name in ("wiki.zarr", "wiki-lda.zarr", "wiki.mm"))
    for size, dump in dumps(args).items():
        for path in corpus, model:
            shutil.rmtree(path, ignore_errors=True)
        training = "train", "lda", corpus, "-o", model, "-k", 100, "--passes", 3
        stages = {
            "ingest": (("ingest", dump, "-o", corpus), (GENSIM_INGEST, dump, matrix, CORES)),
            "lda, 3 passes": (training, (GENSIM_LDA, matrix, CORES)),
        }
        for stage, (own, other) in stages.items():
            ours, peer = python("-m", "topicmill", *own), python("-c", *other)
            show(stage, size, "topicmill", ours.seconds, ours.gigabytes)
            note = f"{peer.seconds / ours.seconds:6.1f} x"
            show(stage, size, "gensim", peer.seconds, peer.gigabytes, note)


TASKS = {task.__name__: task for task in (commands, compilation, wikipedia)} | dict.fromkeys(
    CASES, race
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help=f"of {', '.join(TASKS)}")
    parser.add_argument("--referee", required=True, help="the folder of referee.py")
    parser.add_argument("--work", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--run", type=Path)
    parser.add_argument("--patience", type=float, default=2.5)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for task in args.tasks:
        TASKS[task](args, task)


if __name__ == "__main__":
    main()
