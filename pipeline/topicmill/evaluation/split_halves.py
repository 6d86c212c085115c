"""The split-halves test: do the two halves of a document find each other by their topics?"""

from typing import Any

import numpy as np
from scipy import sparse

from topicmill.models.inference.completion import deal_tokens
from topicmill.models.inference.transform import transform_counts
from topicmill.models.trained.record import Trained
from topicmill.queries.measures import Measure
from topicmill.queries.pairing import pair_within

MAX_DOCUMENTS = 1000


def split_halves(trained: Trained, counts: Any) -> float:
    """The share of documents whose halves are paired, by Hellinger distance between their shares.

    Counts have no word order, so tokens are dealt to the halves at random. The test gets harder
    with the number of documents, of which it takes the first 1,000. NaN if there are under two.
    """
    model = trained.mixture
    whole = sparse.csr_array(counts)[:MAX_DOCUMENTS]
    halves = deal_tokens(whole, np.ones(whole.shape[1], bool))
    usable = np.flatnonzero((np.diff(halves[0].indptr) > 0) & (np.diff(halves[1].indptr) > 0))
    if len(usable) < 2:
        return float("nan")
    # Shuffled, so that ties, as under a model of one topic, do not favour the truth.
    order = np.random.default_rng(0).permutation(2 * len(usable))
    stacked = sparse.vstack([half[usable] for half in halves], format="csr")[order]
    shares, owners = transform_counts(model, stacked), order % len(usable)
    partners = pair_within(Measure.of("hellinger", shares.shape[1]).between(shares, shares))
    return float(np.mean(owners[partners] == owners))
