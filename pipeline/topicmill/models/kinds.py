"""The classes behind each kind of model, imported when they are first needed."""

from importlib import import_module
from typing import Any

from topicmill.models.contract import Model

LDA_SHAPED = "lda", "gibbs", "hdp"  # other ways to train one and the same model


def model_class(kind: str) -> type[Model]:
    kind = "lda" if kind in LDA_SHAPED else kind
    return getattr(import_module(f"topicmill.models.{kind}"), kind.title())


def learner_class(kind: str) -> Any:
    """Built as `(settings, documents, start, past, threads)`, and then a `Learner`."""
    return getattr(import_module(f"topicmill.models.{kind}_learner"), f"{kind.title()}Learner")
