"""Topic models for large corpora. Names load on first use, so that importing is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topicmill.errors import TopicmillError

if TYPE_CHECKING:
    from topicmill.analysis.explorer import explore
    from topicmill.corpus import ingest
    from topicmill.models.estimators import CTM, DTM, HDP, LDA, LSA, PLSA, GibbsLDA, open_model
    from topicmill.report import plots
    from topicmill.report.export_models import to_gensim, to_pyldavis
    from topicmill.report.exports import export
    from topicmill.report.page import write_report
    from topicmill.store.corpus import Corpus, open_corpus
    from topicmill.workflows.comparing import evaluate, sweep

_HOMES = {
    "Corpus": "store.corpus",
    "CTM": "models.estimators",
    "DTM": "models.estimators",
    "GibbsLDA": "models.estimators",
    "HDP": "models.estimators",
    "LSA": "models.estimators",
    "PLSA": "models.estimators",
    "LDA": "models.estimators",
    "evaluate": "workflows.comparing",
    "sweep": "workflows.comparing",
    "explore": "analysis.explorer",
    "export": "report.exports",
    "ingest": "corpus",
    "open_corpus": "store.corpus",
    "open_model": "models.estimators",
    "to_gensim": "report.export_models",
    "to_pyldavis": "report.export_models",
    "write_report": "report.page",
}
__all__ = [
    "CTM",
    "DTM",
    "HDP",
    "LDA",
    "LSA",
    "PLSA",
    "Corpus",
    "GibbsLDA",
    "TopicmillError",
    "evaluate",
    "explore",
    "export",
    "ingest",
    "open_corpus",
    "open_model",
    "plots",
    "sweep",
    "to_gensim",
    "to_pyldavis",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("topicmill.report.plots")
    if name not in _HOMES:
        raise AttributeError(f"module 'topicmill' has no attribute {name!r}")
    return getattr(import_module(f"topicmill.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
