"""Learn which pairs of words are phrases, by normalised pointwise mutual information."""

import math
from functools import partial

import numpy as np

from topicmill.corpus.reading import Unpruned
from topicmill.corpus.totals import TermList, merge_terms
from topicmill.runtime.workers import Workers
from topicmill.store.corpus_unpruned import TermTotals
from topicmill.text.terms import TermRule

MIN_NPMI, MIN_DOCUMENTS, MIN_COUNT, MAX_PHRASES = 0.45, 2, 5, 20_000
_MIN_SHARE = 5e-7  # of all words, which bounds what the driver receives


def learn_phrases(pairs: Unpruned, workers: Workers) -> tuple[str, ...]:
    """`pairs` counts each word, and each pair of neighbours that has no stop word."""
    is_kept = ~pairs.census.is_repeat
    total = int(pairs.census.tokens[is_kept].sum())
    frequent = partial(_frequent, max(MIN_COUNT, total * _MIN_SHARE))
    rule = TermRule(pairs.reading.language, stem=False, stop_words=frozenset())
    terms = TermList.merged(merge_terms(pairs, is_kept, rule, workers, frequent))
    shares = dict(zip(terms.keys, (terms.tokens / total).tolist(), strict=True))

    def is_phrase(pair: str) -> bool:
        first, _, second = pair.partition(" ")
        if first == second or first not in shares or second not in shares:
            return False
        together = shares[pair]
        return math.log(together / shares[first] / shares[second]) / -math.log(together) >= MIN_NPMI

    is_spread = terms.documents >= min(MIN_DOCUMENTS, len(is_kept))
    return tuple(filter(is_phrase, terms.keys[is_spread]))[:MAX_PHRASES]


def _frequent(floor: float, totals: TermTotals) -> TermList:
    return TermList.at(totals, np.flatnonzero(totals.tokens >= floor))
