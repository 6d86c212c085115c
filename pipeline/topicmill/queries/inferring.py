"""Topic shares for new documents, with how much of each the model knew."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.data.timeline import Times
from topicmill.models.dtm.model import Dtm
from topicmill.models.dtm.trajectories import slice_at
from topicmill.models.inference.transform import transform_counts
from topicmill.queries.new_text import Reader, names_of, plan_for
from topicmill.queries.shares import Portable
from topicmill.runtime.progress import log, progress
from topicmill.runtime.workers import Workers
from topicmill.settings.ingest import IngestSettings
from topicmill.sources.parts import Fields, Part
from topicmill_kernels.vector.arrays import Doubles, Floats, Offsets

if TYPE_CHECKING:
    import pandas as pd

_MIN_SHOWN = 0.01


@dataclass(frozen=True, repr=False)
class Inferred:
    """In the source's order. `words` leaves out stop words, and `known` are those that are terms.

    A document whose coverage is too low to judge it by has a row of zeros for `shares`.
    """

    fields: list[Fields]
    words: Offsets
    known: Offsets
    shares: Floats
    columns: Sequence[str] = ()
    first: int = 0

    @classmethod
    def joined(cls, parts: Sequence[Inferred]) -> Inferred:
        return replace(
            parts[0],
            fields=[row for part in parts for row in part.fields],
            words=np.concatenate([part.words for part in parts]),
            known=np.concatenate([part.known for part in parts]),
            shares=np.concatenate([part.shares for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"<Inferred: {len(self):,} documents, {self.shares.shape[1]:,} topics>"

    def _repr_html_(self) -> str:
        return self.to_frame()._repr_html_()

    @property
    def ids(self) -> list[str]:
        return names_of(self.fields, self.first)[0]

    @property
    def titles(self) -> list[str]:
        return names_of(self.fields)[1]

    @property
    def coverage(self) -> Doubles:
        return self.known / np.maximum(self.words, 1)

    def leading(self, document: int = 0, n: int = 5) -> list[tuple[int, float]]:
        """A document's `n` largest topics, of those with at least 1%, and their shares."""
        shares = self.shares[document]
        best = np.argsort(-shares, kind="stable")[:n].tolist()
        least = min(_MIN_SHOWN, shares.max())
        return [(k, float(shares[k])) for k in best if shares[k] >= least and shares[k] > 0]

    def table(self) -> dict[str, Any]:
        """Columns by name."""
        head = {"id": self.ids, "title": self.titles, "words": self.words}
        head["coverage"] = self.coverage.astype(np.float32)
        return head | dict(zip(self.columns, self.shares.T, strict=True))

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.table())


def infer_blocks(
    model: Portable,
    source: Any,
    settings: IngestSettings,
    workers: Workers,
    at: Any,
    min_coverage: float,
) -> Iterator[Inferred]:
    """Yield runs of documents, so that a large source need not fit in memory."""
    if not 0 <= min_coverage <= 1:
        raise TopicmillError(f"min_coverage is a share from 0 to 1, and {min_coverage} is not.")
    dtm, time = model.trained.model, None
    if at is not None:
        if not isinstance(dtm, Dtm):
            raise TopicmillError(f"only a dtm has times, and this is a {model.trained.kind}.")
        time = Times(dtm.timeline.starts[[slice_at(dtm, at)]], dtm.timeline.kind)
    plan, first, n_without = plan_for(source, settings, workers.count), 0, 0
    task = partial(_infer_part, model, Reader.of(plan, settings), time, min_coverage)
    with progress("inferring", sum(part.size for part in plan.parts) / 1e6, "MB") as advance:
        for start in range(0, len(plan.parts), workers.count):
            parts = plan.parts[start : start + workers.count]
            for block in chain.from_iterable(workers.map(task, parts)):
                yield replace(block, first=first)
                first += len(block)
                n_without += int((~block.shares.any(axis=1)).sum())
            advance(sum(part.size for part in parts) / 1e6)
    if not first:
        raise TopicmillError("the source has no documents.")
    if n_without:
        log.warning(
            "%s of %s documents have no known word or too few, and get shares of zero",
            *(f"{n_without:,}", f"{first:,}"),
        )


def _infer_part(
    model: Portable, reader: Reader, time: Times | None, min_coverage: float, part: Part
) -> list[Inferred]:
    trained, blocks = model.trained, []
    for counted in reader.blocks(part, trained.vectorizer):
        times = time and time.at(np.zeros(len(counted.words), int))
        if time is None and (timeline := trained.mixture.timeline):
            times = reader.times(counted, timeline.kind)
        shares = transform_counts(trained.mixture, counted.counts, times).astype(np.float32)
        shares[~counted.is_covered(min_coverage)] = 0
        blocks.append(Inferred(counted.fields, counted.words, counted.known, shares))
    return blocks
