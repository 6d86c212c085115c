"""`evaluate` and `sweep` for Python."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from topicmill.evaluation.scores import Scores, compare
from topicmill.evaluation.settings import SweepSettings
from topicmill.models.trained.record import Trained
from topicmill.store.corpus import Corpus
from topicmill.store.location import Location
from topicmill.store.manifests import PathLike
from topicmill.workflows import sweep as sweeping


def evaluate(models: Sequence[Any] | Mapping[str, Any], corpus: Corpus) -> pd.DataFrame:
    """A row of scores for each fitted estimator or stored model's path, and for the unigram."""
    if not isinstance(models, Mapping):
        models = {
            f"{model.kind} {i}" if hasattr(model, "kind") else str(Location(model)): model
            for i, model in enumerate(models)
        }
    trained = {n: m.trained_ if hasattr(m, "kind") else Trained.read(m) for n, m in models.items()}
    return _frame(compare(trained, corpus))


def sweep(
    corpus: Corpus, folder: PathLike, *, overwrite: bool = False, **settings: Any
) -> pd.DataFrame:
    """As the command; `settings` are its flags. `attrs["recommended"]` is the recommended K."""
    checked = SweepSettings.parse(settings)
    result = sweeping.sweep(corpus, Location(folder).url, checked, overwrite=overwrite)
    frame = _frame(result.table).drop(columns="halves")
    frame.attrs["recommended"] = result.recommended
    return frame


def _frame(table: list[Scores]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, table)).astype({"topics": "Int64"}).set_index("model")
