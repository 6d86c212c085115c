"""topicmill infer"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from topicmill.cli import query_flags
from topicmill.cli.flags import add_json, add_settings, given, positive
from topicmill.cli.table import printable
from topicmill.settings.compute import ComputeSettings

if TYPE_CHECKING:
    from topicmill.queries.explorer import Explorer
    from topicmill.queries.inferring import Inferred

_WORDS_SHOWN = 8


def configure(parser: argparse.ArgumentParser) -> None:
    query_flags.add_model(parser)
    query_flags.add_documents(parser)
    parser.add_argument("-n", type=positive, default=5, help="topics to show for each document")
    parser.add_argument(
        "--at", metavar="TIME", help="read the documents as a DTM does at this time, or at 'id 123'"
    )
    query_flags.add_coverage(parser)
    query_flags.add_table_output(parser, "write every share to a .csv or .parquet file instead")
    add_json(parser)
    add_settings(parser, ComputeSettings, "where to run")


def execute(args: argparse.Namespace) -> None:
    compute = ComputeSettings.parse(given(args, ComputeSettings))
    from topicmill.queries.explorer import explore
    from topicmill.report.tables import write_table
    from topicmill.runtime.current import workers_for

    explorer = explore(args.model, kind="dtm" if args.at else "lda")
    with query_flags.documents(args) as source, workers_for(compute):
        blocks = explorer.infer_blocks(
            source, args.at, args.min_coverage, query_flags.reading(args)
        )
        if args.output:
            write_table((block.table() for block in blocks), args.output, overwrite=args.overwrite)
        elif args.json:
            for i, result in enumerate(_results(explorer, blocks, args.n)):
                print(",\n" if i else "[\n", json.dumps(result, ensure_ascii=False), end="")
            print("\n]")
        else:
            for result in _results(explorer, blocks, args.n):
                print(*map(printable, _lines(result)), sep="\n")


def _results(explorer: Explorer, blocks: Iterable[Inferred], n: int) -> Iterator[dict[str, Any]]:
    for block in blocks:
        columns = block.ids, block.titles, block.words.tolist(), block.coverage.tolist()
        for i, (name, title, words, coverage) in enumerate(zip(*columns, strict=True)):
            topics = [
                {
                    "topic": k,
                    "share": round(share, 6),
                    "name": explorer.names.get(k),
                    "words": explorer.words[k][:_WORDS_SHOWN],
                }
                for k, share in block.leading(i, n)
            ]
            yield {
                "id": name,
                "title": title,
                "words": words,
                "coverage": coverage,
                "topics": topics,
            }


def _lines(result: dict[str, Any]) -> Iterator[str]:
    yield "{}: {words:,} words, {coverage:.0%} known".format(
        result["title"] or result["id"], **result
    )
    for topic in result["topics"]:
        name = f"{topic['name']}: " if topic["name"] else ""
        yield f"  {topic['share']:6.1%}  topic {topic['topic']:<3} {name}{' '.join(topic['words'])}"
    if not result["topics"]:
        few = (
            "too few of its words (see --min-coverage)"
            if result["coverage"]
            else "none of its words"
        )
        yield f"  no topics: the model knows {few}"
