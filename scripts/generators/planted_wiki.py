"""The truth behind the generated dump, and how much of it a run has found.

    python scripts/planted_wiki.py RUN [--seed N]

There are 100 topics in correlated groups of five, and one more that only a later edition has. In
the even-numbered ones, a fifth of the words give way to others as page ids rise. Every topic's
share also rises or falls.
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

N_TOPICS, GROUP, N_TERMS = 100, 5, 112_000
NEW_SUBJECT = N_TOPICS
RANKS, DRIFTING_RANKS, FLATNESS = 20_000, 2000, 8.0  # p(rank) is about 1 / (rank + FLATNESS)
DRIFTING_SHARE, COMMON_SHARE = 0.2, 0.25
SPREAD, CORRELATION = 2.6, 0.5  # of a document's log topic weights
SYLLABLES = [c + v for c in "bdfgklmnprstvzhj" for v in "aeiou"]
FIRST_TERM = len(SYLLABLES) ** 2  # so that every word has three syllables or more


class Truth(NamedTuple):
    """Terms by rank: each topic's lasting ones, its early and its late ones, and those of all."""

    lasting: np.ndarray
    early: np.ndarray
    late: np.ndarray
    common: np.ndarray
    means: np.ndarray
    trends: np.ndarray


def truth(seed):
    rng = np.random.default_rng(seed)

    def rankings(n_ranks):
        return np.stack([rng.choice(N_TERMS, n_ranks, False) for _ in range(N_TOPICS + 1)])

    lasting, early, late = rankings(RANKS), rankings(DRIFTING_RANKS), rankings(DRIFTING_RANKS)
    late[1::2] = early[1::2]
    lasting[NEW_SUBJECT, :600:2] = N_TERMS + np.arange(300)  # words that no earlier page has
    means = rng.permutation(np.linspace(-0.9, 0.9, N_TOPICS))
    return Truth(lasting, early, late, np.arange(N_TERMS), means, rng.normal(0, 0.8, N_TOPICS))


def spelling(term):
    number, word = FIRST_TERM + term, ""
    while number:
        number, digit = divmod(number, len(SYLLABLES))
        word += SYLLABLES[digit]
    return word


def topics_at(known, time, vocabulary):
    """p(word | topic) at a `time` from 0 to 1, over `vocabulary`: (topics + 1, words)."""
    chances = np.zeros((N_TOPICS + 1, N_TERMS + 301))
    own = 1 - COMMON_SHARE
    for terms, share in (
        (known.lasting, own * (1 - DRIFTING_SHARE)),
        (known.early, own * DRIFTING_SHARE * (1 - time)),
        (known.late, own * DRIFTING_SHARE * time),
        (known.common[None], COMMON_SHARE),
    ):
        weights = np.diff(np.log(np.arange(terms.shape[1] + 1) + FLATNESS))
        chances[np.arange(len(chances))[:, None], terms] += share * weights / weights.sum()
    columns = {spelling(term): term for term in range(N_TERMS + 300)}
    chances = chances[:, [columns.get(word, -1) for word in vocabulary]]
    return chances / chances.sum(axis=1, keepdims=True)


def cosines(first, second):
    first, second = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (first, second))
    return first @ second.T


def score(run, seed):
    import topicmill

    known, lda = truth(seed), topicmill.open_model(f"{run}/lda.zarr")
    vocabulary = lda.trained_.vocabulary
    likeness = cosines(topics_at(known, 0.5, vocabulary), lda.components_)
    true, found = linear_sum_assignment(-likeness[:N_TOPICS])
    matched = likeness[true, found]
    print(f"topics recovered: {(matched >= 0.9).sum()} of {N_TOPICS}, ", end="")
    print(f"median cosine {np.median(matched):.3f}, least {matched.min():.3f}")
    print(f"the later edition's subject: best cosine {likeness[NEW_SUBJECT].max():.3f}")

    correlations = topicmill.open_model(f"{run}/ctm.zarr").correlations_[np.ix_(found, found)]
    others = ~np.eye(N_TOPICS, dtype=bool)
    linked = (true[:, None] // GROUP == true // GROUP) & others
    strongest = correlations >= np.sort(correlations[others])[-linked.sum()]
    print(f"linked pairs among as many strongest: {strongest[linked].mean():.1%}; ", end="")
    print(f"mean correlation {correlations[linked].mean():.2f} (planted {CORRELATION}), ", end="")
    print(f"and {correlations[others & ~linked].mean():.2f} for the rest")

    dtm = topicmill.open_model(f"{run}/dtm.zarr").trained_.model
    edge = 0.5 / len(dtm.timeline)
    planted = topics_at(known, 1 - edge, vocabulary) - topics_at(known, edge, vocabulary)
    learnt = (dtm.components[-1] - dtm.components[0])[found]
    along = cosines(planted[:N_TOPICS:2], learnt[::2]).diagonal()
    sizes = np.linalg.norm(learnt, axis=1)
    print(f"words' drift: median cosine {np.median(along):.2f}, ", end="")
    print(f"{(along >= 0.9).sum()} of {len(along)} at 0.9; ", end="")
    print(f"steady topics move {np.median(sizes[1::2]) / np.median(sizes[::2]):.2f} as far")
    slopes = np.polyfit(np.arange(len(dtm.timeline)), np.log(dtm.prevalence[:, found]), 1)[0]
    print(f"shares' trends: r = {np.corrcoef(slopes, known.trends)[0, 1]:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", help="the folder of a run on the generated dump")
    parser.add_argument("--seed", type=int, default=0, help="the dump's")
    score(**vars(parser.parse_args()))
