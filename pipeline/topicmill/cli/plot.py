"""topicmill plot"""

import argparse
from typing import Any

from topicmill.cli import query_flags
from topicmill.cli.flags import positive
from topicmill.settings.queries import READING

_PLOTS = {
    "topic": "a topic's words",
    "document": "a new document's topics",
    "words": "a DTM's words over time",
    "prevalence": "a DTM's topics over time",
    "graph": "a CTM's correlated topics",
    "frequencies": "a corpus's document frequencies",
    "space": "documents, or a corpus, in the space of three words",
}


def configure(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="plot", metavar="PLOT", required=True)
    of = {
        name: kinds.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        for name, summary in _PLOTS.items()
    }
    for name, command in of.items():
        if name not in ("frequencies", "space"):
            query_flags.add_model(command)
        command.add_argument(
            "-o", "--output", required=True, metavar="FILE", help="a .png, .svg or .pdf"
        )
        command.add_argument(
            "--overwrite", action="store_true", help="replace a file that is not such a plot"
        )
    of["topic"].add_argument("topic", type=int, metavar="K")
    of["topic"].add_argument("-n", type=positive, default=15, help="words to show")
    of["topic"].add_argument("--time", help="a DTM's topic at this time, or at 'id 123'")
    query_flags.add_documents(of["document"])
    of["document"].add_argument("-n", type=positive, default=10, help="topics to show")
    of["words"].add_argument("words", nargs="+", metavar="WORD")
    of["words"].add_argument("--topic", type=int, metavar="K", help="(default: the whole corpus)")
    of["prevalence"].add_argument(
        "topics", nargs="*", type=int, metavar="K", help="(default: those that vary most)"
    )
    of["frequencies"].add_argument("corpus", metavar="CORPUS", help="or the folder of a run")
    of["space"].add_argument("words", nargs=3, metavar="WORD")
    query_flags.add_documents(of["space"], (*READING, "language"))


def execute(args: argparse.Namespace) -> None:
    from topicmill.report.figures import check_image_path, save_figure

    check_image_path(args.output, overwrite=args.overwrite)
    save_figure(_figure(args), args.output, overwrite=args.overwrite)


def _figure(args: argparse.Namespace) -> Any:
    from topicmill.report import plots

    match args.plot:
        case "topic":
            return plots.topic(args.model, args.topic, args.n, args.time)
        case "words":
            return plots.words(args.model, args.words, args.topic)
        case "prevalence":
            return plots.prevalence(args.model, args.topics)
        case "graph":
            return plots.graph(args.model)
        case "frequencies":
            return plots.frequencies(args.corpus)
    with query_flags.documents(args) as source:
        if args.plot == "space":
            return plots.space(source, args.words, **query_flags.reading(args))
        return plots.document(args.model, source, args.n, **query_flags.reading(args))
