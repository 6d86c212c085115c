"""A trained model with what it needs to stand alone: its vocabulary, settings and origin."""

from __future__ import annotations

import hashlib
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from topicmill.errors import TopicmillError
from topicmill.models.contract import Mixture, Model
from topicmill.models.data.near_duplicates import Copies
from topicmill.models.data.terms import Terms
from topicmill.models.kinds import KINDS
from topicmill.models.trained.lineage import Lineage, stored_lineage
from topicmill.models.training.schedule import History
from topicmill.models.training.topic_updates import WarmStart
from topicmill.settings.models import ModelSettings
from topicmill_kernels.vector.arrays import Offsets

if TYPE_CHECKING:
    from topicmill.store.manifests import PathLike
    from topicmill.store.output import Draft

KIND = "model"
_CHUNK_ELEMENTS = 1 << 20


@dataclass(frozen=True)
class Provenance:
    """What a model trained on: all of `corpus` but its `test` and `validation` rows.

    `corpus` and `started_from` are fingerprints. `documents` and `entries` are those trained on,
    and `visited` counts entries again on each pass. A DTM leaves out the `undated` documents.
    """

    corpus: str | None
    test: int
    validation: int
    documents: int
    entries: int
    visited: int
    steps: int
    started_from: str | None
    undated: int


@dataclass(frozen=True)
class Trained(Terms):
    """A model fitted to a bare matrix has no `lexicon` and no `document_frequencies`."""

    kind: str
    model: Model
    settings: ModelSettings
    history: History
    provenance: Provenance
    document_frequencies: Offsets | None
    lineage: Lineage
    paths: tuple[str, ...] | None  # that its size made training take; None if not recorded
    copies: Copies | None  # the near-duplicates that training left out, in stored order

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the parameters and the terms."""
        digest = hashlib.sha256("\n".join([self.kind, *self.vocabulary]).encode())
        for _, array in sorted(self.model.arrays().items()):
            for start in range(0, len(rows := np.atleast_1d(array)), 4096):
                digest.update(rows[start : start + 4096].tobytes())
        return digest.hexdigest()

    @property
    def mixture(self) -> Mixture:
        """The model, for what needs topic shares."""
        if not isinstance(self.model, Mixture):
            raise TopicmillError(
                f"this is an {self.kind} model, which has signed coordinates and no topic shares. "
                "Use a model of another kind, such as lda."
            )
        return self.model

    @property
    def warm_start(self) -> WarmStart:
        return WarmStart(self.provenance.steps, self.provenance.visited)

    def require_terms(self, given: Terms) -> None:
        self.require_same(given, self.kind.upper())

    def topic(self, number: int) -> int:
        """`number`, if the model has such a topic."""
        if not 0 <= number < self.model.n_topics:
            raise TopicmillError(
                f"there is no topic {number}: the last is {self.model.n_topics - 1}."
            )
        return number

    def write(self, draft: Draft) -> None:
        from topicmill.store.arrays import write_array

        arrays = self.model.arrays()
        for name, array in arrays.items():
            write_array(draft.group, f"parameters/{name}", array, _chunks(self.kind, name, array))
        if self.lexicon is not None and self.document_frequencies is not None:
            self.lexicon.write(draft.group)
            write_array(draft.group, "terms/documents", self.document_frequencies)
        if self.feature_names:
            write_array(draft.group, "terms/names", self.feature_names)
        for name, array in self.copies._asdict().items() if self.copies else ():
            write_array(draft.group, f"copies/{name}", array)
        draft.details.update(
            has_copies=bool(self.copies),
            format_version=KINDS[self.kind].format_version,
            model=self.kind,
            topics=self.model.n_topics,
            terms=self.n_terms,
            parameters=list(arrays),
            has_lexicon=self.lexicon is not None,
            has_feature_names=bool(self.feature_names),
            settings=self.settings.model_dump(mode="json"),
            history=asdict(self.history),
            trained_on=asdict(self.provenance),
            lineage=asdict(self.lineage),
            paths=self.paths,
            fingerprint=self.fingerprint,
        )

    @classmethod
    def read(cls, path: PathLike, *, lazily: bool = False) -> Trained:
        """`lazily` leaves a kind's largest arrays in the store, for a query that needs little."""
        from topicmill.store.arrays import LazyArray, open_group, read_array
        from topicmill.store.corpus_lexicon import Lexicon
        from topicmill.store.location import Location
        from topicmill.store.manifests import Unchanged, read_manifest

        path = Location(path).url
        manifest, group = read_manifest(path, KIND), open_group(path)
        kind, has_lexicon = manifest["model"], manifest["has_lexicon"]
        if kind not in KINDS:
            raise TopicmillError(f"{Location(path)} is a {kind} model. Upgrade topicmill for it.")
        with (unchanged := Unchanged(path, manifest, "fingerprint")):
            arrays = {
                name: LazyArray(group, f"parameters/{name}", unchanged)
                if lazily and name in KINDS[kind].wide_arrays
                else read_array(group, f"parameters/{name}")
                for name in manifest["parameters"]
            }
            lexicon = Lexicon.read(group) if has_lexicon else None
            frequencies = read_array(group, "terms/documents") if has_lexicon else None
            is_named = manifest.get("has_feature_names")
            feature_names = tuple(read_array(group, "terms/names").tolist()) if is_named else None
            copies = None
            if manifest.get("has_copies"):
                copies = Copies(*(read_array(group, f"copies/{name}") for name in Copies._fields))
        trained = cls(
            lexicon,
            manifest["terms"],
            kind,
            KINDS[kind].load("model").from_arrays(arrays),
            KINDS[kind].settings.parse(manifest["settings"]),
            History.parse(manifest["history"]),
            Provenance(**manifest["trained_on"]),
            frequencies,
            stored_lineage(path, manifest),
            None if manifest.get("paths") is None else tuple(manifest["paths"]),
            copies,
            feature_names=feature_names,
        )
        vars(trained)["fingerprint"] = manifest["fingerprint"]  # fills the cached property
        return trained


def _chunks(kind: str, name: str, array: NDArray[Any]) -> tuple[int, int] | None:
    """A wide array is cut into runs of whole columns."""
    if name not in KINDS[kind].wide_arrays:
        return None
    return len(array), max(1, min(_CHUNK_ELEMENTS // len(array), array.shape[1]))
