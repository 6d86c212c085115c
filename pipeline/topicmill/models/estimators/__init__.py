"""The models as scikit-learn estimators."""

import os

from topicmill.models.estimators.base import TopicModel
from topicmill.models.estimators.classical import HDP, LSA, PLSA, GibbsLDA
from topicmill.models.estimators.ctm import CTM
from topicmill.models.estimators.dtm import DTM
from topicmill.models.estimators.lda import LDA
from topicmill.models.trained import Trained

_BY_KIND: dict[str, type[TopicModel]] = {
    cls.kind: cls for cls in (LDA, CTM, DTM, GibbsLDA, PLSA, LSA, HDP)
}


def open_model(path: str | os.PathLike[str]) -> TopicModel:
    """Open a stored model, at a path or an fsspec URL, as its fitted estimator."""
    trained = Trained.read(path)
    return _BY_KIND[trained.kind]._of(trained)._stored(path)
