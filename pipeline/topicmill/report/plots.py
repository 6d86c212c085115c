"""Plots of models and corpora, as `topicmill.plots`. Each gives a Matplotlib figure.

A `model` is an estimator, a stored model's path, a run's folder, or what `explore` gives.
"""

import os
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from topicmill.errors import TopicmillError
from topicmill.models.ctm.correlations import topic_graph
from topicmill.models.ctm.model import Ctm
from topicmill.models.dtm.model import Dtm
from topicmill.models.dtm.trajectories import slice_at, word_path
from topicmill.models.trained.words import top_words
from topicmill.queries.explorer import Explorer, explore, explore_kind
from topicmill.report.figures import COLOURS, Plot, bars, finished, new_plot, shortened
from topicmill.report.figures import save_figure as save
from topicmill.report.layout import arc, correlation_places
from topicmill.report.word_rates import word_rates
from topicmill.store.corpus import Corpus, open_corpus
from topicmill.store.runs import stage_or_self

__all__ = ["document", "frequencies", "graph", "prevalence", "save", "space", "topic", "words"]

_MAX_LABELLED, _MAX_BARS = 20, 200


def topic(model: Any, topic: int, n: int = 15, time: Any = None) -> Figure:
    """A topic's `n` likeliest words; a DTM's at a `time`, if that is given."""
    explorer = explore(model) if time is None else explore_kind(model, "dtm")
    trained, title = explorer.trained, _title(explorer, topic)
    rows = trained.model.weights
    if time is not None:
        dtm = cast(Dtm, trained.model)
        t = slice_at(dtm, time)
        rows, title = dtm.at(t), f"{title} ({dtm.timeline.labels[t]})"
    found = dict(top_words(trained, min(n, _MAX_BARS), rows[[topic]])[0])
    return finished(bars(title, list(found), list(found.values()), "share of the topic's words"))


def document(model: Any, source: Any, n: int = 10, **options: Any) -> Figure:
    """The leading topics of one new document. `options` are those of `Explorer.infer`."""
    explorer = explore(model)
    inferred = explorer.infer(source, **options)
    if len(inferred) != 1:
        raise TopicmillError(f"this plot is of one document, and there are {len(inferred):,}.")
    leading = dict(inferred.leading(0, min(n, _MAX_BARS)))
    known = f"{inferred.coverage[0]:.0%} of {inferred.words[0]:,} words known"
    if not leading:
        raise TopicmillError(f"the document has no topics: {known}.")
    title = f"{shortened(inferred.titles[0] or 'Topics', 30)} ({known})"
    labels = [f"{k}: {explorer.label(k)}" for k in leading]
    return finished(bars(title, labels, list(leading.values()), "share of the document"))


def words(model: Any, words: str | Sequence[str | int], topic: int | None = None) -> Figure:
    """A DTM's words over time, with 95% bands: in one `topic`, or in the whole corpus."""
    explorer = explore_kind(model, "dtm")
    dtm, chosen = cast(Dtm, explorer.trained.model), [words] if isinstance(words, str) else words
    figure, axes, times = _over_time(dtm, "Words" if topic is None else _title(explorer, topic))
    lines = []
    for word in chosen:
        path = word_path(dtm, explorer.trained.term(word), topic)
        lines += axes.plot(times, 1000 * path.probability, marker="o", markersize=3)
        band = 1000 * path.low, 1000 * path.high
        axes.fill_between(times, *band, color=lines[-1].get_color(), alpha=0.18, linewidth=0)
    axes.set(ylabel="uses in 1,000 terms", ylim=0)
    axes.legend(lines, [shortened(str(word)) for word in chosen], frameon=False)
    return finished(figure)


def prevalence(model: Any, topics: Sequence[int] = ()) -> Figure:
    """A DTM's topics' shares over time; by default the six that vary most."""
    explorer = explore_kind(model, "dtm")
    dtm = cast(Dtm, explorer.trained.model)
    shares = dtm.prevalence
    chosen = [explorer.trained.topic(k) for k in topics] or np.argsort(-shares.std(0))[:6].tolist()
    figure, axes, times = _over_time(dtm, "Topics")
    lines = axes.plot(times, 100 * shares[:, chosen], marker="o", markersize=3)
    axes.set(ylabel="share of the slice (%)", ylim=0)
    labels = [shortened(f"{k}: {explorer.label(k)}", 40) for k in chosen]
    figure.legend(lines, labels, frameon=False, loc="outside lower center", ncols=2)
    return finished(figure)


def graph(model: Any) -> Figure:
    """A CTM's topics, joined where they go together. Areas follow their shares."""
    explorer = explore_kind(model, "ctm")
    ctm = cast(Ctm, explorer.trained.model)
    found, shares = ctm.correlations, ctm.topic_shares
    at = correlation_places(found)
    width, height = np.maximum(at.max(axis=0) + 1.2, (5, 2))
    figure, axes = new_plot("Topics that go together", width, height + 0.4)
    for edge in topic_graph(found, explorer.trained.provenance.documents):
        ends = arc(at[edge.first], at[edge.second]).T
        axes.plot(*ends, color=COLOURS[1], linewidth=5 * edge.correlation, alpha=0.55, zorder=1)
    sizes = 1500 + 2000 * shares / shares.max()
    axes.scatter(at[:, 0], at[:, 1], s=sizes, color="#dcebf7", edgecolors=COLOURS[0], zorder=2)
    for k, (x, y) in enumerate(at):
        parts = explorer.names[k].split()[:3] if k in explorer.names else explorer.words[k][:2]
        label = "\n".join([str(k), *(shortened(part, 13) for part in parts)])
        axes.text(x, y, label, ha="center", va="center", fontsize=7.5)
    axes.set(xlim=(-0.6, width - 0.6), ylim=(-0.6, height - 0.6))
    axes.set_axis_off()
    return finished(figure)


def frequencies(corpus: Any) -> Figure:
    """The number of documents that have each term, by its rank."""
    if not isinstance(corpus, Corpus):
        corpus = open_corpus(stage_or_self(os.fspath(corpus), "corpus"))
    order = np.argsort(-corpus.document_frequencies, kind="stable")
    counts = corpus.document_frequencies[order]
    figure, axes = new_plot(f"{len(counts):,} terms in {len(corpus):,} documents")
    axes.loglog(np.arange(1, len(counts) + 1), counts)
    for rank in np.unique(np.geomspace(1, len(counts), 6).astype(int)):
        point, word = (rank, counts[rank - 1]), shortened(corpus.vocabulary[order[rank - 1]], 20)
        axes.plot(*point, "o", color=COLOURS[1], markersize=4)
        axes.annotate(word, point, (4, 4), textcoords="offset points", fontsize=9)
    axes.set(xlabel="rank of the term", ylabel="documents that have it")
    return finished(figure)


def space(source: Any, words: Sequence[str], **reading: Any) -> Figure:
    """Documents in the space of three words. `source` is a corpus, or as for `Explorer.infer`."""
    if len(words) != 3 or isinstance(words, str):
        raise TopicmillError("this plot needs exactly three words.")
    titles, rates = word_rates(source, list(words), reading)
    figure = Plot((7, 6.2), layout="constrained")
    axes: Any = figure.add_subplot(projection="3d")
    axes.set_title("Uses in 1,000 words", loc="left", fontweight="bold", fontsize=11)
    if len(rates) > _MAX_LABELLED:
        axes.scatter(*rates.T, color=COLOURS[0], s=8, alpha=0.5, linewidths=0)
    for i, (x, y, z) in enumerate(rates if len(rates) <= _MAX_LABELLED else ()):
        colour = COLOURS[i % len(COLOURS)]
        axes.plot([0, x], [0, y], [0, z], color=colour, marker="o", markevery=[1])
        axes.plot([x, x], [y, y], [0, z], color=colour, linestyle=":")
        axes.text(x, y, z, f"  {shortened(titles[i], 28)}", color=colour, fontsize=9)
    for axis, word, most in zip("xyz", words, rates.max(axis=0), strict=True):
        axes.set(**{f"{axis}label": shortened(word), f"{axis}lim": (0, 1.1 * most or 1)})
    axes.set_box_aspect(None, zoom=0.88)
    return finished(figure)


def _title(explorer: Explorer, topic: int) -> str:
    return shortened(f"Topic {explorer.trained.topic(topic)}: {explorer.label(topic)}", 52)


def _over_time(dtm: Dtm, subject: str) -> tuple[Plot, Axes, Any]:
    """A plot with the documents of each slice below it."""
    figure, axes = new_plot(f"{subject} over time", height=5)
    grid = figure.add_gridspec(2, 1, height_ratios=(6, 1))
    axes.set_subplotspec(grid[0])
    below = figure.add_subplot(grid[1], sharex=axes)
    is_order = dtm.timeline.kind == "order"
    times = np.arange(len(dtm.timeline)) + 1 if is_order else dtm.timeline.shown_starts
    width = 0.8 * np.diff(times).min() if len(times) > 1 else 0.8
    below.bar(times, dtm.slice_counts.documents, width, color="#b8c2cc")
    below.set(ylabel="documents", xlabel="slice, in order of page id" if is_order else "")
    below.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelbottom=False)
    return figure, axes, times
