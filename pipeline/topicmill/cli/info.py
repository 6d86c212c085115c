"""topicmill info"""

import argparse
import json
from typing import Any

from topicmill.cli import corpus_info
from topicmill.cli.flags import add_json
from topicmill.errors import TopicmillError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a corpus, a model, or the folder of a run")
    parser.add_argument(
        "--word",
        nargs="+",
        action="extend",
        default=[],
        help="say whether a corpus has this word, and if not, why",
    )
    add_json(parser)


def execute(args: argparse.Namespace) -> None:
    from topicmill.store.corpus import open_corpus
    from topicmill.store.location import Location
    from topicmill.store.manifests import read_manifest
    from topicmill.store.runs import stage_or_self

    path = stage_or_self(args.path, "corpus")
    description = read_manifest(path)
    if description["kind"] == "model":
        if args.word:
            raise TopicmillError("--word asks about a corpus, and this is a model.")
        from topicmill.models.trained.lineage import stored_lineage

        description["held_out"] = stored_lineage(Location(path).url, description).held_out
        render = _render_model
    else:
        description, render = corpus_info.describe(open_corpus(path), args.word), corpus_info.render
    print(
        json.dumps(description, ensure_ascii=False, indent=2) if args.json else render(description)
    )


def _render_model(description: dict[str, Any]) -> str:
    history, trained_on = description["history"], description["trained_on"]
    settings = {name: value for name, value in description["settings"].items() if value is not None}
    paths = description.get("paths")
    scored_on = "validation" if trained_on["validation"] else "training"
    curve = (f"{check['perplexity']:,.1f} ({check['passes']:.3g})" for check in history["curve"])
    lines = {
        "model": f"{description['model']}, {description['topics']:,} topics, "
        f"{description['terms']:,} terms",
        "trained on": f"{trained_on['documents']:,} documents; {trained_on['validation']:,} set "
        f"aside for validation and {trained_on['test']:,} for testing",
        "warning": trained_on["test"]
        and not description["held_out"]
        and "not held out: it, or a model that it started from, may have trained on the test texts",
        "undated": trained_on["undated"] and f"{trained_on['undated']:,} documents, left out",
        "settings": ", ".join(f"{name} {value}" for name, value in settings.items()),
        "perplexity": f"{', '.join(curve)}, on {scored_on} documents (after so many passes)",
        "paths": None if paths is None else ", ".join(paths) or "those of a small corpus",
        "stopped": history["stopped"],
        "made": f"{description['created']} by topicmill {description['topicmill']}",
        "fingerprint": description["fingerprint"],
    }
    return "\n".join(f"{name:12} {text}" for name, text in lines.items() if text)
