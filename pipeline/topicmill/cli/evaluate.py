"""topicmill evaluate"""

import argparse

from topicmill.cli.flags import add_json
from topicmill.errors import TopicmillError
from topicmill.evaluation.settings import DISTANCES


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="models, or the folder of a run")
    parser.add_argument("--corpus", help="the corpus to score on (default: the first model's)")
    view = parser.add_mutually_exclusive_group()
    view.add_argument("--topics", action="store_true", help="each topic of one model, with flags")
    view.add_argument("--slices", action="store_true", help="each slice of one DTM")
    view.add_argument(
        "--distances", choices=DISTANCES, help="between the topics of one model, or of two"
    )
    add_json(parser)


def execute(args: argparse.Namespace) -> None:
    from topicmill.cli import score_tables
    from topicmill.cli.topic_tables import named
    from topicmill.evaluation.scores import Evaluator, compare
    from topicmill.models.trained.record import Trained
    from topicmill.models.trained.summary import topic_names
    from topicmill.queries.explorer import Explorer
    from topicmill.store.location import Location
    from topicmill.store.runs import MODELS, stage_or_self

    stages = ["dtm"] if args.slices else ["lda"] if args.topics or args.distances else MODELS
    paths = []
    for path in args.models:
        inside = [found for stage in stages if (found := stage_or_self(path, stage)) != path]
        paths += inside or [path]
    most = 2 if args.distances else 1 if args.topics or args.slices else len(paths)
    if len(paths) > most:
        raise TopicmillError(f"this view takes at most {most} of the {len(paths)} models.")
    models = {Location.shown(path): Trained.read(path) for path in paths}
    first, *others = models.values()
    if args.distances:
        table = score_tables.distances_table(first, others[0] if others else None, args.distances)
    else:
        corpus = Explorer(first, Location(paths[0]).url, args.corpus).corpus
        if args.topics:
            table = score_tables.topics_table(first, corpus)
        elif args.slices:
            table = score_tables.slices_table(Evaluator(corpus), first)
        else:
            table = score_tables.models_table(compare(models, corpus))
    named(table, {} if others else topic_names(first, paths[0])).print(as_json=args.json)
