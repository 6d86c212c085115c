"""Dumps whose articles are drawn from planted topics, in two editions."""

import bz2
from functools import cache

import numpy as np

import planted
from ingest_builders import dump, page, revision

SMALL_SETTINGS = "[lda]\ntopics = 5\npasses = 2\n[ctm]\npasses = 1\n[dtm]\nslices = 3\npasses = 2\n"
NEW_WORDS = 60


def packed(articles):
    """articles: {id: (revision, text)}"""
    pages = [page(i, revisions=[revision(text, number)]) for i, (number, text) in articles.items()]
    return bz2.compress(dump(pages, name="simplewiki"), 1)


def texts(counts):
    words = np.array([planted.word(term) for term in range(counts.shape[1])], object)
    return [
        " ".join(words[counts.indices[a:b].repeat(counts.data[a:b])])
        for a, b in zip(counts.indptr, counts.indptr[1:], strict=False)
    ]


@cache
def editions(seed=0, n_topics=5, n_documents=700, n_terms=800, new_subject=False):
    """Two sets of articles, and the later one's topics. 2% are added, 2% edited, 1% deleted."""
    rng = np.random.default_rng(seed)
    first = planted.lda_corpus(seed, n_topics, n_documents, n_terms=n_terms)
    before = {i: (i, text) for i, text in enumerate(texts(first.counts), 1)}
    step, topics = n_documents // 100, np.pad(first.topics, ((0, 1), (0, NEW_WORDS)))
    topics[-1] = planted.zipfian_topics(rng, 1, n_terms + NEW_WORDS)[0]
    strongest = np.argsort(-topics[-1])[: 2 * NEW_WORDS : 2]  # every other one is a new word
    topics[-1, n_terms:], topics[-1, strongest] = topics[-1, strongest], topics[-1, n_terms:].copy()
    theta = np.pad(rng.dirichlet(first.alpha, 4 * step), ((0, 0), (0, 1)))
    theta[2 * step :, -1] = 5 * new_subject
    fresh = texts(planted.draw(rng, planted.unit_rows(theta), planted.unit_rows(topics), 100))
    changed = (1 + rng.permutation(n_documents)[: 3 * step]).tolist()
    ids = [*changed[step:], *range(n_documents + 1, n_documents + 1 + 2 * step)]
    after = before | {i: (10**6 + i, text) for i, text in zip(ids, fresh, strict=True)}
    return before, {i: after[i] for i in after if i not in changed[:step]}, topics


@cache
def small_dump(edition=0):
    return packed(editions()[edition])
