"""The report: one HTML file that holds its data and its scripts, and asks nothing of a network."""

import gzip
import hashlib
import json
import os
import re
from base64 import b64encode
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from topicmill.errors import TopicmillError
from topicmill.queries.explorer import Explorer, explore
from topicmill.report import page_facts, page_topics
from topicmill.store.location import Location
from topicmill.store.manifests import PathLike, digest, read_manifest
from topicmill.store.runs import stage_or_self, stage_path
from topicmill.store.single_files import ending_of, writing

_ASSETS = files("topicmill.report") / "assets"
_SCRIPTS = "charts.js", "topic.js", "views.js", "search.js", "start.js"
_RECIPE = re.compile(rb'<meta name="topicmill-recipe" content="(\w+)">')


def write_report(source: Any, output: PathLike | None = None, *, corpus: Any = None) -> str:
    """Write the report of a run's folder, or of one model, unless it is current. Gives its path."""
    main = explore(source, corpus)
    given = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    lda = given and stage_or_self(given, "lda")
    run = lda.rpartition("/")[0] if lda and lda != given else None
    if output is None and main.path is None:
        raise TopicmillError("this model is not stored, so name the report's file.")
    path = os.fspath(output or default_path(run, main.path or ""))
    if ending_of(path) not in (".html", ".htm"):
        raise TopicmillError("a report's file must end in .html.")
    require_replaceable_report(path)
    followers = _followers(run, main) if run else {}
    if recipe_of(path) != (recipe := _recipe(main, followers)):
        page = _render([main, *map(explore, followers)], recipe)
        with writing(path) as local:
            Path(local).write_bytes(page.encode(errors="replace"))
    return path


def require_replaceable_report(path: str) -> None:
    if recipe_of(path) is None and (place := Location(path)).exists():
        raise TopicmillError(
            f"{place} exists and is not a topicmill report. Move it, or choose another output."
        )


def has_current_report(run: str) -> bool:
    try:
        main = explore(run)
    except TopicmillError:
        return False
    return recipe_of(default_path(run, "")) == _recipe(main, _followers(run, main))


def default_path(run: str | None, model: str) -> str:
    return f"{run.rstrip('/')}/report.html" if run else f"{model.removesuffix('.zarr')}.html"


def recipe_of(path: str) -> str | None:
    """What the report at `path` was made from, if there is one."""
    place = Location(path)
    found = place.fs.isfile(place.path) and _RECIPE.search(
        place.fs.cat_file(place.path, start=0, end=500)
    )
    return found[1].decode() if found else None


def _recipe(main: Explorer, followers: dict[str, str]) -> str:
    found = main.found_corpus
    inputs = main.trained.fingerprint, found and found.fingerprint, list(followers.values())
    return digest([inputs, main.names, version("topicmill")])


def _followers(run: str, lda: Explorer) -> dict[str, str]:
    """By path, the fingerprints of the run's models that share its LDA's topic numbers."""
    found = {}
    for path in (stage_path(run, kind) for kind in ("ctm", "dtm")):
        try:
            manifest = read_manifest(path, "model")
        except TopicmillError:
            continue
        if manifest["trained_on"]["started_from"] == lda.trained.fingerprint:
            found[path] = manifest["fingerprint"]
    return found


def _render(models: list[Explorer], recipe: str) -> str:
    main, by_kind = models[0], {model.trained.kind: model.trained for model in models}
    corpus = main.found_corpus
    data = {
        "topics": page_topics.topics(main),
        "wordsShown": page_topics.WORDS_SHOWN,
        "vocabulary": page_topics.word_search(main.trained),
        "titles": page_topics.title_search(main),
        "graph": page_topics.graph(by_kind["ctm"]) if "ctm" in by_kind else None,
        "time": page_topics.through_time(by_kind["dtm"]) if "dtm" in by_kind else None,
        "corpus": page_facts.corpus_curves(corpus) if corpus else None,
        "convergence": page_facts.convergence(models),
    }
    packed = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    scripts = [
        (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
        "\n".join((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS),
    ]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters["number"] = lambda value, spec=",": format(value, spec)
    sources = corpus.manifest["source"]["names"] if corpus else []
    return environment.from_string((_ASSETS / "page.html").read_text("utf-8")).render(
        recipe=recipe,
        # The last parts alone, since a report is passed around and folders are private.
        sources=[name.rstrip("/").rpartition("/")[2] for name in sources],
        trained=main.trained,
        corpus=corpus.manifest if corpus else None,
        ingest=page_facts.given(corpus.manifest["recipe"]["settings"]) if corpus else {},
        models=[page_facts.model_facts(model, corpus) for model in models],
        stages=page_facts.stages(models, corpus),
        versions=page_facts.versions(),
        data=data,
        packed=b64encode(gzip.compress(packed.encode(errors="replace"), 4, mtime=0)).decode(),
        style=(_ASSETS / "page.css").read_text("utf-8"),
        scripts=scripts,
        hashes=[b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
    )
