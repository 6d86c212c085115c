"""Topic models for large corpora. Names load on first use, so that importing is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topicmill.errors import TopicmillError

if TYPE_CHECKING:
    from topicmill.corpus import ingest
    from topicmill.models.ctm.estimator import CTM
    from topicmill.models.dtm.estimator import DTM
    from topicmill.models.estimator import open_model
    from topicmill.models.gibbs.estimator import GibbsLDA
    from topicmill.models.hdp.estimator import HDP
    from topicmill.models.lda.estimator import LDA
    from topicmill.models.lsa.estimator import LSA
    from topicmill.models.plsa.estimator import PLSA
    from topicmill.queries.explorer import explore
    from topicmill.report import plots
    from topicmill.report.export_models import to_gensim, to_pyldavis
    from topicmill.report.exports import export
    from topicmill.report.page import write_report
    from topicmill.store.corpus import Corpus, open_corpus
    from topicmill.workflows.comparing import evaluate, sweep

_HOMES = {
    "Corpus": "store.corpus",
    "evaluate": "workflows.comparing",
    "sweep": "workflows.comparing",
    "explore": "queries.explorer",
    "export": "report.exports",
    "ingest": "corpus",
    "open_corpus": "store.corpus",
    "open_model": "models.estimator",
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
    if name in _HOMES:
        return getattr(import_module(f"topicmill.{_HOMES[name]}"), name)
    if name[:1].isupper():
        from topicmill.models.kinds import KINDS

        for kind in KINDS.values():
            if kind.estimator.endswith(f":{name}"):
                return kind.load("estimator")
    raise AttributeError(f"module 'topicmill' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
