"""The halves test on real text: cut articles at their middle word, and pair the halves again."""

import json
import lzma

import numpy as np

MIN_WORDS = 100


def cut_articles(path, n_articles=1000, seed=0):
    """From JSON Lines: pairs of halves of random articles, and the texts of all the others."""
    with lzma.open(path, "rt", encoding="utf-8") as file:
        texts = [json.loads(line)["text"] for line in file]
    long = [i for i, text in enumerate(texts) if len(text.split()) >= MIN_WORDS]
    chosen = np.random.default_rng(seed).permutation(long)[:n_articles].tolist()
    articles = [texts[i].split() for i in chosen]
    halves = [(" ".join(w[: len(w) // 2]), " ".join(w[len(w) // 2 :])) for w in articles]
    return halves, [texts[i] for i in sorted(set(range(len(texts))) - set(chosen))]


def paired(explorer, halves, among, **options):
    """The share paired rightly, when `match` gets the shuffled halves of `among` articles."""
    rng, right, groups = np.random.default_rng(0), 0, len(halves) // among
    for group in range(groups):
        texts = [half for pair in halves[group * among :][:among] for half in pair]
        order = rng.permutation(len(texts))
        pairs = explorer.match([texts[i] for i in order], **options)
        found = [(p.first, p.second) for p in pairs if p.distance is not None]
        right += sum(order[i] // 2 == order[j] // 2 for i, j in found)
    return right / (groups * among)
