"""A model as other tools have it: GraphML, gensim and pyLDAvis."""

import html
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Any, cast
from xml.etree import ElementTree

import numpy as np

from topicmill.errors import TopicmillError
from topicmill.models.ctm.correlations import topic_graph
from topicmill.models.ctm.model import Ctm
from topicmill.queries.explorer import Explorer, explore

_GRAPHML = "http://graphml.graphdrawing.org/xmlns"
_KEYS = {"label": "string", "words": "string", "share": "double", "weight": "double"}


def write_graphml(explorer: Explorer, path: str) -> None:
    ctm, add = cast(Ctm, explorer.trained.model), ElementTree.SubElement
    root = ElementTree.Element("graphml", xmlns=_GRAPHML)
    for name, kind in _KEYS.items():
        owner = "edge" if name == "weight" else "node"
        add(root, "key", {"id": name, "for": owner, "attr.name": name, "attr.type": kind})
    graph = add(root, "graph", edgedefault="undirected")
    for k, share in enumerate(ctm.topic_shares):
        node = add(graph, "node", id=str(k))
        values = {"label": explorer.label(k), "words": ", ".join(explorer.words[k]), "share": share}
        for name, value in values.items():
            add(node, "data", key=name).text = str(value)
    found = ctm.correlations
    for edge in topic_graph(found, explorer.trained.provenance.documents):
        link = add(graph, "edge", source=str(edge.first), target=str(edge.second))
        add(link, "data", key="weight").text = str(edge.correlation)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, "utf-8", xml_declaration=True)


def to_gensim(model: Any) -> Any:
    """A `gensim.models.LdaModel` with the same topics. Other kinds lose what LDA does not have."""
    gensim, trained = _extra("gensim"), explore(model).trained
    counts, eta = trained.mixture.counts, trained.mixture.eta
    words = gensim.corpora.Dictionary()
    words.token2id = {word: term for term, word in enumerate(trained.vocabulary)}
    if trained.document_frequencies is not None:
        words.dfs = dict(enumerate(trained.document_frequencies.tolist()))
    alpha = np.array(trained.model.arrays().get("alpha", trained.model.topic_shares))
    lda = gensim.models.LdaModel(
        num_topics=counts.n_topics, id2word=words, alpha=alpha, eta=eta, random_state=0
    )
    lda.state.sstats = np.ascontiguousarray(counts.smoothed(0))
    lda.state.numdocs = words.num_docs = trained.provenance.documents
    lda.num_updates = trained.provenance.documents
    lda.sync_state()
    return lda


def to_pyldavis(model: Any) -> Any:
    """pyLDAvis's `PreparedData`. It numbers topics from 1, so its topic 1 is topic 0 here."""
    pyldavis, trained = _extra("pyLDAvis"), explore(model).trained
    counts = trained.mixture.counts
    if counts.n_topics < 2:
        raise TopicmillError("pyLDAvis needs at least two topics.")
    topics = trained.model.weights.astype(np.float64)
    # It takes nothing from the documents but each topic's tokens, so one document stands for all.
    return pyldavis.prepare(
        topics / topics.sum(axis=1, keepdims=True),
        trained.model.topic_shares[None],
        [counts.totals.sum()],
        trained.vocabulary,
        topics.sum(axis=0),
        mds=_scaling,
        sort_topics=False,
        n_jobs=1,
    )


def _scaling(topics: Any) -> np.ndarray:
    """Principal components under Hellinger's distance. pyLDAvis's own can come out complex."""
    roots = np.sqrt(np.asarray(topics))
    roots = roots - roots.mean(axis=0)
    values, vectors = np.linalg.eigh(roots @ roots.T)
    return (vectors * np.sqrt(values.clip(0)))[:, :-3:-1]


def write_pyldavis(explorer: Explorer, path: str) -> None:
    """pyLDAvis's page, with its scripts inside it: by default it fetches them."""
    data, assets = to_pyldavis(explorer).to_json().replace("<", "\\u003c"), files("pyLDAvis") / "js"
    style = (assets / "ldavis.v1.0.0.css").read_text("utf-8")
    scripts = [(assets / name).read_text("utf-8") for name in ("d3.v5.min.js", "ldavis.v3.0.0.js")]
    scripts.append(f'new LDAvis("#topics", {data});')
    names = "".join(f"<li>{k + 1}: {html.escape(name)}</li>" for k, name in explorer.names.items())
    Path(path).write_text(
        f'<!doctype html><meta charset="utf-8"><title>Topics</title><style>{style}</style>'
        f"<p>pyLDAvis counts from 1: its topic 1 is topicmill's topic 0.</p><ul>{names}</ul>"
        f'<div id="topics"></div>{"".join(f"<script>{script}</script>" for script in scripts)}',
        "utf-8",
    )


def _extra(module: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise TopicmillError(f"this needs {module}: install topicmill[export].") from None
