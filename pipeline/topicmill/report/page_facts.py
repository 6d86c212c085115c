"""What the report says of the corpus and of training."""

from dataclasses import dataclass
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np

from topicmill.evaluation.scores import held_out_perplexity
from topicmill.queries.explorer import Explorer
from topicmill.store.corpus import Corpus
from topicmill.store.manifests import read_manifest

_CURVE_POINTS, _LENGTH_BINS = 300, 40
_LIBRARIES = "topicmill", "numpy", "numba", "dask", "zarr"


@dataclass(frozen=True)
class ModelFacts:
    """`held_out` is the perplexity on the test documents, and that of word frequencies alone."""

    kind: str
    stopped: str
    held_out: tuple[float, float] | None
    settings: dict[str, Any]
    fingerprint: str


def model_facts(explorer: Explorer, corpus: Corpus | None) -> ModelFacts:
    trained = explorer.trained
    is_own = corpus is not None and corpus.fingerprint == trained.provenance.corpus
    return ModelFacts(
        trained.kind.upper(),
        trained.history.stopped or "",
        held_out_perplexity(trained, corpus) if corpus and is_own else None,
        given(trained.settings.model_dump(mode="json")),
        trained.fingerprint,
    )


def given(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value not in (None, [])}


def stages(models: list[Explorer], corpus: Corpus | None) -> list[tuple[str, dict[str, Any]]]:
    """The manifest of each stored stage, which says when it was made and how long that took."""
    found = [("ingest", corpus.manifest)] if corpus else []
    found += [(m.trained.kind.upper(), read_manifest(m.path)) for m in models if m.path]
    return [*found, ("document shares", read_manifest(models[0].shares.path))] if corpus else found


def versions() -> str:
    return ", ".join([*(f"{n} {version(n)}" for n in _LIBRARIES), f"Python {python_version()}"])


def convergence(models: list[Explorer]) -> list[dict[str, Any]]:
    return [
        {
            "name": model.trained.kind.upper(),
            "x": [check.passes for check in model.trained.history.curve],
            "y": [check.perplexity for check in model.trained.history.curve],
        }
        for model in models
    ]


def corpus_curves(corpus: Corpus) -> dict[str, Any]:
    frequencies = corpus.document_frequencies
    lengths = np.maximum(corpus.stored.column("tokens"), 1)
    ranks = np.unique(np.geomspace(1, len(frequencies), _CURVE_POINTS).round().astype(int))
    terms = np.argsort(-frequencies, kind="stable")[ranks - 1]
    edges = np.unique(np.geomspace(lengths.min(), lengths.max() + 1, _LENGTH_BINS).round())
    return {
        "ranks": ranks.tolist(),
        "frequencies": frequencies[terms].tolist(),
        "words": [corpus.vocabulary[term] for term in terms],
        "edges": edges.tolist(),
        "lengths": np.histogram(lengths, edges)[0].tolist(),
    }
