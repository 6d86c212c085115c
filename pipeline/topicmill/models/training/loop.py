"""The one training loop: shard E-steps on the workers, a reduce, a central M-step, checkpoints."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Protocol

from topicmill.models.counts import State
from topicmill.models.data.documents import Documents
from topicmill.models.inference.completion import Completion
from topicmill.models.training.e_steps import ESteps
from topicmill.models.training.learner import Learner
from topicmill.models.training.schedule import Check, History, Step, plan
from topicmill.runtime.progress import Advance, log, progress
from topicmill.runtime.stopping import stop_if_requested
from topicmill.runtime.workers import Workers


class Checkpoints(Protocol):
    def restore(self, state: State) -> History:
        """Fill `state` from the last checkpoint, if there is one."""

    def offer(self, state: State, history: History) -> None:
        """Save a checkpoint, if one is due."""


def train(
    learner: Learner,
    documents: Documents,
    workers: Workers,
    label: str,
    checkpoints: Checkpoints | None = None,
    budget: int | None = None,
) -> History:
    """Train until the learner's stopping rule says so, or for a `budget` of non-zeros."""
    history = checkpoints.restore(learner.state()) if checkpoints else History()
    completion = Completion.for_training(documents, workers.central)
    steps = steps_from(learner, documents, workers, history.steps, budget, lambda n: advance(n))
    per_pass = len(documents.split.train)
    while history.stopped is None:
        passes = int(history.curve[-1].passes) if history.curve else 0
        with progress(f"{label}, pass {passes + 1}", per_pass, "documents") as advance:
            for step in steps:
                history = replace(history, steps=step.index + 1, visited=step.seen + step.entries)
                if step.check:
                    perplexity = completion.perplexity(learner.model, workers.central)
                    curve = (*history.curve, Check(step.passes, perplexity))
                    history = replace(history, curve=curve)
                    carried = budget and f"carried over, with {step.passes:.2g} passes"
                    history = replace(history, stopped=carried or learner.stopping.reason(history))
                    log.info("%s: %.3g passes, perplexity %.1f", label, step.passes, perplexity)
                if checkpoints and history.stopped is None:
                    checkpoints.offer(learner.state(), history)
                    stop_if_requested()
                if history.stopped or step.documents.stop == documents.split.train.stop:
                    break
    return history


def take_pass(learner: Learner, documents: Documents, workers: Workers) -> History:
    """Train for one pass, with no checks."""
    if not documents.nnz(documents.split.train):
        return History()
    last = next(step for step in steps_from(learner, documents, workers) if step.passes >= 1)
    return History(last.index + 1, last.seen + last.entries, stopped="took one pass")


def steps_from(
    learner: Learner,
    documents: Documents,
    workers: Workers,
    first: int = 0,
    budget: int | None = None,
    advance: Advance = lambda _: None,
) -> Iterator[Step]:
    """Take the learner's steps from the `first` on, yielding each when it is done."""
    e_steps = ESteps(learner, documents, workers)
    for step in islice(plan(documents, learner.batching, budget), first, None):
        block, statistics = e_steps.take(step, advance)
        if statistics.ndim:  # or else every document was left out
            learner.m_step(block, statistics, step, workers.central)
        yield step
