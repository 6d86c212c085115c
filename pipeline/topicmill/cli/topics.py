"""topicmill topics"""

import argparse

from topicmill.cli.flags import add_json, positive


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model, or the folder of a run")
    parser.add_argument(
        "-n", "--words", type=positive, default=10, metavar="N", help="words for each topic"
    )
    parser.add_argument("--graph", action="store_true", help="a CTM's pairs of correlated topics")
    parser.add_argument(
        "--time", help="a DTM's topics at this time, or at a page id such as 'id 123'"
    )
    parser.add_argument("--topic", type=int, metavar="K", help="one of a DTM's topics through time")
    parser.add_argument(
        "--word",
        nargs="+",
        action="extend",
        help="these words through time, in --topic or in the whole corpus",
    )
    add_json(parser)


def execute(args: argparse.Namespace) -> None:
    from topicmill.cli import topic_tables
    from topicmill.errors import TopicmillError
    from topicmill.models.trained.record import Trained
    from topicmill.models.trained.summary import topic_names
    from topicmill.store.runs import model_in

    is_path = args.word or args.topic is not None
    if sum(map(bool, (args.graph, args.time, is_path))) > 1:
        raise TopicmillError("--graph, --time and --topic or --word are different views. Give one.")
    needed = "ctm" if args.graph else "dtm" if args.time or is_path else None
    trained = Trained.read(path := model_in(args.model, needed or "lda"), lazily=bool(args.word))
    if needed not in (None, trained.kind):
        raise TopicmillError(f"this view needs a {needed}, and {args.model} is a {trained.kind}.")
    if args.graph:
        table = topic_tables.graph(trained)
    elif args.word:
        table = topic_tables.word_paths(trained, args.word, args.topic)
    elif args.topic is not None:
        table = topic_tables.topic_through_time(trained, args.topic, args.words)
    else:
        table = topic_tables.topics(trained, args.words, args.time)
    topic_tables.named(table, topic_names(trained, path), args.topic).print(as_json=args.json)


def print_topics(path: str) -> None:
    from topicmill.cli import topic_tables
    from topicmill.models.trained.record import Trained
    from topicmill.models.trained.summary import topic_names

    trained = Trained.read(path)
    topic_tables.named(topic_tables.topics(trained, 10), topic_names(trained, path)).print()
