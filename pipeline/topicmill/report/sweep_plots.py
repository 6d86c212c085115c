"""A sweep's scores against K."""

from collections.abc import Sequence
from statistics import mean

from topicmill.evaluation.scores import Scores
from topicmill.report.figures import COLOURS, Plot

_PANELS = {
    "perplexity": "Validation perplexity (lower is better)",
    "npmi": "Coherence, NPMI (higher is better)",
    "alpha": "Learnt alpha, mean over topics",
    "document_entropy": "Entropy of a document's topics, nats",
    "word_information": "Mutual information I(W;Z), nats",
    "document_information": "Mutual information I(D;Z), nats",
}


def sweep_plot(table: Sequence[Scores], recommended: int) -> Plot:
    """A line for each kind through its means over seeds, with a dot for each model."""
    figure = Plot((10.5, 6), layout="constrained")
    kinds = dict.fromkeys(row.kind for row in table if row.topics)
    panels = figure.subplots(2, 3, sharex=True).ravel()
    for axes, (name, title) in zip(panels, _PANELS.items(), strict=True):
        axes.set_title(title, loc="left", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
        axes.axvline(recommended, color="#999999", linestyle=":", label="recommended K")
        for kind, colour in zip(kinds, COLOURS, strict=False):
            rows = [row for row in table if row.kind == kind and getattr(row, name) is not None]
            ks, values = [row.topics or 0 for row in rows], [getattr(row, name) for row in rows]
            grid = sorted(set(ks))
            means = [mean(v for own, v in zip(ks, values, strict=True) if own == k) for k in grid]
            axes.plot(grid, means, color=colour, label=kind)
            axes.plot(ks, values, ".", color=colour)
    panels[0].legend(frameon=False)
    figure.supxlabel("number of topics, K", fontsize=10)
    return figure
