"""Which documents each step takes, and when to check and stop. Workers play no part in it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol, Self

from topicmill.models.data.documents import Documents

STEPS_PER_PASS, STEPS_PER_WINDOW = 24, 2  # the fewest, so that topics move often enough
FIRST_NNZ = 50_000  # small, since early steps learn most
MIN_DOCUMENTS = 32  # fewer make a step mostly noise
GROWTH = 0.1  # a batch grows by this share of what has been visited
MAX_NNZ = 16_000_000  # while topics are still forming
NNZ_BETWEEN_CHECKS = 16_000_000  # keeps checks a small part of the work
TOLERANCE, MAX_PASSES = 0.003, 100  # the least gain worth another check, and a backstop
CHEAP_NNZ = 4_000_000  # until so many are visited, a tenth of the gain is worth a pass

# Where the batch that starts at a position ends, given the non-zeros that have been visited.
Batching = Callable[[int, int], int]


@dataclass(frozen=True)
class Step:
    """One M-step's documents. `seen` counts the non-zeros visited before it, over all passes."""

    index: int
    documents: range
    seen: int
    entries: int
    passes: float
    check: bool


@dataclass(frozen=True)
class Check:
    """A point of the validation curve."""

    passes: float
    perplexity: float


@dataclass(frozen=True)
class History:
    """How far training has come. `stopped` is the reason, once there is one."""

    steps: int = 0
    visited: int = 0
    curve: tuple[Check, ...] = ()
    stopped: str | None = None

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{**values, "curve": tuple(Check(**check) for check in values["curve"])})


class Stopping(Protocol):
    def reason(self, history: History) -> str | None:
        """Why to stop at the check just made, or None to go on."""


@dataclass(frozen=True)
class StoppingRule:
    """Stop after `passes`, or else at the first check that gains less than TOLERANCE."""

    passes: int | None
    min_checks: int = 3
    min_passes: float = 1.0

    def reason(self, history: History) -> str | None:
        if self.is_spent(history):
            limit = self.passes or MAX_PASSES
            return f"reached {limit} passes" if limit > 1 else "reached 1 pass"
        if (
            self.passes
            or history.curve[-1].passes < self.min_passes
            or not self.has_stalled(history)
        ):
            return None
        if history.curve[-1].perplexity > history.curve[-2].perplexity:
            return "perplexity rose"
        return f"perplexity improved by less than {_tolerance(history):.2%}"

    def is_spent(self, history: History) -> bool:
        return history.curve[-1].passes >= (self.passes or max(MAX_PASSES, self.min_checks))

    def has_stalled(self, history: History) -> bool:
        if len(curve := history.curve) < self.min_checks:
            return False
        return curve[-1].perplexity > curve[-2].perplexity * (1 - _tolerance(history))


def _tolerance(history: History) -> float:
    return TOLERANCE if history.visited > CHEAP_NNZ else TOLERANCE / 10


def fixed_batches(size: int) -> Batching:
    return lambda start, _: start + size


def growing_batches(
    documents: Documents, before: int, window: Callable[[int], float], large: Callable[[int], int]
) -> Batching:
    """Small batches learn fastest at first; large ones are less noisy, and cheaper to reduce.

    `window` gives the entries that topics are averaged over, once so many have been visited.
    `large` gives the size of a large step then, or 0.
    """
    train, offsets = documents.split.train, documents.offsets
    usual = documents.nnz(train) / STEPS_PER_PASS
    first = min(FIRST_NNZ, usual / 4)

    def end(start: int, seen: int) -> int:
        largest = max(usual, window(before + seen) / STEPS_PER_WINDOW)
        entries = int(min(first + GROWTH * (before + seen), largest, MAX_NNZ))
        entries = large(before + seen) or entries
        stop = max(int(offsets.searchsorted(offsets[start] + entries)), start + MIN_DOCUMENTS)
        return stop if train.stop - stop > (stop - start) / 2 else train.stop

    return end


def plan(documents: Documents, batching: Batching, budget: int | None = None) -> Iterator[Step]:
    """Steps without end. A check follows each pass, and each 25% more work within a long one.

    With a `budget` of entries, which is at most a pass, the only check is where that is spent.
    """
    train = documents.split.train
    per_pass = documents.nnz(train)
    start, seen, checked = train.start, 0, 0
    for index in count():
        batch = range(start, min(batching(start, seen), train.stop))
        if budget and seen < budget < per_pass:
            spent = documents.offsets.searchsorted(documents.offsets[start] + budget - seen)
            batch = batch[: int(spent) - start]
        entries, ends_pass = documents.nnz(batch), batch.stop == train.stop
        after = seen + entries
        wait = max(NNZ_BETWEEN_CHECKS, checked / 4)
        left = documents.nnz(range(batch.stop, train.stop))
        check = ends_pass or (after - checked >= wait and left >= wait)
        check = after >= budget if budget else check
        yield Step(index, batch, seen, entries, after / per_pass, check)
        start = train.start if ends_pass else batch.stop
        seen, checked = after, after if check else checked
