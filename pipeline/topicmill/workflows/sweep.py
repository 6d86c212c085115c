"""Kinds by K by seeds: each model is one Dask task, stored, so that a sweep can resume."""

from dataclasses import asdict, dataclass, fields
from functools import partial
from itertools import product
from typing import cast

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.evaluation.choosing import (
    ByK,
    has_levelled,
    next_to_try,
    recommended,
    standard_errors,
)
from topicmill.evaluation.scores import Evaluator, Scores, with_stability
from topicmill.evaluation.settings import SweepSettings
from topicmill.models.inference.completion import perplexity
from topicmill.models.kinds import KINDS
from topicmill.models.trained.record import Trained
from topicmill.report.figures import save_figure
from topicmill.report.sweep_plots import sweep_plot
from topicmill.report.tables import write_table
from topicmill.runtime.current import current_workers, using
from topicmill.runtime.progress import hushed
from topicmill.runtime.tasks import run_tasks
from topicmill.runtime.workers import Threads, Workers
from topicmill.store.corpus import Corpus
from topicmill.store.location import Location
from topicmill.store.runs import stage_path
from topicmill.store.split import MIN_TO_HOLD_OUT
from topicmill.workflows.training import Training, train_one
from topicmill_kernels.vector.arrays import Doubles

Point = tuple[str, int, int]  # kind, K, seed


@dataclass(frozen=True)
class Sweep:
    """Unless perplexity `has_levelled`, larger K than those tried may be better."""

    table: list[Scores]
    recommended: int
    has_levelled: bool


def sweep(corpus: Corpus, folder: str, settings: SweepSettings, *, overwrite: bool) -> Sweep:
    """Train what is not in `folder` yet, and write sweep.csv and sweep.png there.

    Models are scored on the validation documents, so the test ones can judge the one chosen.
    """
    if not corpus.stored.split.validation:
        raise TopicmillError(
            f"{corpus} holds no documents out, so K cannot be chosen on it. That takes "
            f"{MIN_TO_HOLD_OUT} documents, from a dozen texts or more, since each is held out "
            "whole. Cut long texts into documents with ingest's --split, or add texts."
        )
    if any(KINDS[kind].has_times for kind in settings.kind) and corpus.time_kind is None:
        raise TopicmillError(f"{corpus} has no times for a dtm. Ingest it with --time.")
    _require_room(Location(folder))
    folder, workers = Location(folder).url, current_workers()
    evaluator = Evaluator(corpus, "validation")
    unigram, scores = cast(float, evaluator.unigram.perplexity), dict[Point, Scores]()

    def read(name: str) -> Trained:
        return Trained.read(stage_path(folder, name))

    by_document: dict[int, list[Doubles]] = {}  # of the first kind: for each K, each seed's

    def add(points: list[Point]) -> tuple[ByK, ByK]:
        _train(points, corpus, folder, workers, overwrite)
        for point in points:
            trained = read(_name(point))
            scores[point] = evaluator.scores(_name(point), trained, halves=False)
            if point[0] == settings.kind[0]:
                by_document.setdefault(point[1], []).append(evaluator.log_likelihoods(trained))
        means = {k: np.mean(own, axis=0) for k, own in by_document.items()}
        tokens = evaluator.tokens
        curve = {k: perplexity(own, tokens) for k, own in means.items()}
        return curve, standard_errors(means, tokens)

    curve, errors = add(list(product(settings.kind, settings.topics, settings.seeds)))
    while settings.refine and (k := next_to_try(curve, unigram, errors)):
        curve, errors = add(list(product(settings.kind[:1], [k], settings.seeds)))
    order = sorted(scores, key=lambda point: (settings.kind.index(point[0]), *point[1:]))
    table = [*with_stability([scores[point] for point in order], read), evaluator.unigram]
    best = recommended(curve, unigram, errors)
    rows = [asdict(row) for row in table]
    columns = {name: [row[name] for row in rows] for name in rows[0] if name != "halves"}
    write_table([columns], f"{folder}/sweep.csv", overwrite=True)
    save_figure(sweep_plot(table, best), f"{folder}/sweep.png", overwrite=True)
    return Sweep(table, best, has_levelled(curve, unigram))


def _require_room(folder: Location) -> None:
    """A sweep's table is known by its header, and its plot by that table."""
    header = ",".join(f'"{field.name}"' for field in fields(Scores)[:4]).encode()
    is_ours = ((folder / "sweep.csv").read() or b"").startswith(header)
    for place in folder / "sweep.csv", folder / "sweep.png":
        if place.exists() and not is_ours:
            raise TopicmillError(f"{place} is not a sweep's. Move it, or choose another output.")


def _name(point: Point) -> str:
    return "{}-k{}-seed{}".format(*point)


def _train(
    points: list[Point], corpus: Corpus, folder: str, workers: Workers, overwrite: bool
) -> None:
    """First the models that start from nothing, with the LDAs that the others start from."""
    stages: tuple[dict[Point, Training], ...] = {}, {}
    for kind, k, seed in sorted(points, key=lambda point: -point[1]):  # the longest first
        init = None
        for stage, own in enumerate(["lda", kind] if KINDS[kind].starts_from_lda else [kind]):
            output = stage_path(folder, _name((own, k, seed)))
            settings = KINDS[own].settings(topics=k, seed=seed)
            stages[stage][own, k, seed] = Training(own, settings, corpus.path, output, init)
            init = output
    for jobs in filter(None, stages):
        threads = max(1, workers.count // len(jobs)) if workers.shares_memory else 1
        task = partial(train_alone, threads, overwrite)
        run_tasks(workers, "sweep", task, list(jobs.values()))


def train_alone(n_threads: int, overwrite: bool, job: Training) -> None:
    with using(Threads(n_threads)), hushed():
        train_one(job, overwrite)
