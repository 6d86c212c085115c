"""Topic models for large corpora. Names load on first use, so that importing is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topicmill.errors import TopicmillError

if TYPE_CHECKING:
    from topicmill.corpus import ingest
    from topicmill.models.estimators import CTM, DTM, LDA, open_model
    from topicmill.store.corpus import Corpus, open_corpus

_HOMES = {
    "Corpus": "store.corpus",
    "CTM": "models.estimators",
    "DTM": "models.estimators",
    "LDA": "models.estimators",
    "ingest": "corpus",
    "open_corpus": "store.corpus",
    "open_model": "models.estimators",
}
__all__ = ["CTM", "DTM", "LDA", "Corpus", "TopicmillError", "ingest", "open_corpus", "open_model"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'topicmill' has no attribute {name!r}")
    return getattr(import_module(f"topicmill.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
