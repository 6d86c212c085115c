"""topicmill topics"""

import argparse
import json

from topicmill.cli.flags import add_json, positive

_WORDS = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model, or the folder of a run")
    parser.add_argument(
        "-n", "--words", type=positive, default=_WORDS, metavar="N", help="words for each topic"
    )
    add_json(parser)


def execute(args: argparse.Namespace) -> None:
    from topicmill.store.output import stage_or_self

    print_topics(stage_or_self(args.model, "lda"), args.words, as_json=args.json)


def print_topics(path: str, n_words: int = _WORDS, *, as_json: bool = False) -> None:
    from topicmill.models.trained import Trained
    from topicmill.models.words import top_words

    trained = Trained.read(path)
    shares = trained.model.counts.topic_shares.tolist()
    topics = [
        {"topic": k, "share": shares[k], "words": dict(words)}
        for k, words in enumerate(top_words(trained, n_words))
    ]
    if as_json:
        print(json.dumps(topics, ensure_ascii=False, indent=2))
        return
    print("topic  share  words")
    for topic in topics:
        words = (word.replace(" ", "_") for word in topic["words"])
        print(f"{topic['topic']:5}  {topic['share']:5.1%}  {' '.join(words)}")
