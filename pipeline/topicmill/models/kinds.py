"""The registry: each kind of model, where its parts are, and what it can do."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal

from topicmill.models.ctm.settings import CtmSettings
from topicmill.models.dtm.settings import DtmSettings
from topicmill.models.gibbs.settings import GibbsSettings
from topicmill.models.hdp.settings import HdpSettings
from topicmill.models.lda.settings import LdaSettings
from topicmill.models.lsa.settings import LsaSettings
from topicmill.models.plsa.settings import PlsaSettings
from topicmill.settings.models import ModelSettings


@dataclass(frozen=True)
class Kind:
    """Its parts are "module:name" below this package, and load late so that `--help` is instant.

    It is trained by a `learner`, or else at once by a `solver`. An `initialiser` may give the
    learner an over-complete start.
    """

    settings: type[ModelSettings]
    model: str
    estimator: str
    learner: str = ""
    solver: str = ""
    initialiser: str = ""
    has_shares: bool = True  # its topics are distributions, and documents mixtures of them
    is_lda: bool = False  # its model is an LDA, from which others can start
    starts_from_lda: bool = False  # it trains one first, if it is given none
    finds_topics: bool = False  # it chooses their number and order
    has_times: bool = False
    format_version: int = 1
    wide_arrays: tuple[str, ...] = ()  # of which a query may need only a few columns

    def load(self, part: Literal["model", "estimator", "learner", "solver", "initialiser"]) -> Any:
        return resolve_name(f"{__package__}.{getattr(self, part)}")


KINDS = {
    "lda": Kind(
        LdaSettings,
        "lda.model:Lda",
        "lda.estimator:LDA",
        "lda.learner:LdaLearner",
        initialiser="lda.overcomplete:overcomplete_start",
        is_lda=True,
    ),
    "ctm": Kind(
        CtmSettings,
        "ctm.model:Ctm",
        "ctm.estimator:CTM",
        "ctm.learner:CtmLearner",
        starts_from_lda=True,
    ),
    "dtm": Kind(
        DtmSettings,
        "dtm.model:Dtm",
        "dtm.estimator:DTM",
        "dtm.learner:DtmLearner",
        starts_from_lda=True,
        has_times=True,
        format_version=2,
        wide_arrays=("chain_probabilities", "chain_deviations", "term_tokens"),
    ),
    "gibbs": Kind(
        GibbsSettings,
        "lda.model:Lda",
        "gibbs.estimator:GibbsLDA",
        "gibbs.learner:GibbsLearner",
        is_lda=True,
        starts_from_lda=True,
    ),
    "plsa": Kind(
        PlsaSettings, "plsa.model:Plsa", "plsa.estimator:PLSA", "plsa.learner:PlsaLearner"
    ),
    "lsa": Kind(
        LsaSettings,
        "lsa.model:Lsa",
        "lsa.estimator:LSA",
        solver="lsa.solver:solve",
        has_shares=False,
    ),
    "hdp": Kind(
        HdpSettings,
        "lda.model:Lda",
        "hdp.estimator:HDP",
        "hdp.learner:HdpLearner",
        is_lda=True,
        finds_topics=True,
    ),
}
