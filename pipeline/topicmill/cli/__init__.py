"""The `topicmill` command. Only the chosen subcommand is imported, so that help is instant."""

import argparse
import atexit
import gc
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from topicmill.errors import explained

COMMANDS = {
    "run": "ingest a source and train its models",
    "ingest": "turn dumps or text into a stored corpus",
    "train": "train a model on a stored corpus",
    "topics": "list a model's topics",
    "evaluate": "score models on documents that they did not train on",
    "sweep": "try several kinds, numbers of topics and seeds",
    "infer": "find the topics of new documents",
    "similar": "find the corpus's documents nearest to a text or a title",
    "match": "pair up documents",
    "name": "give topics names, which then appear everywhere",
    "report": "write a run's HTML report",
    "plot": "draw topics, documents or words over time",
    "export": "write results for spreadsheets and other tools",
    "info": "describe a corpus or a model",
    "verify": "check every chunk of a corpus, a model or a run",
    "fetch": "download a wiki's newest dump",
    "submit": "send a run or a refresh to Slurm, PBS, Grid Engine or LSF",
    "status": "show how far a run has come, and its job's log",
    "refresh": "carry a run's models over to a new dump, if there is one",
}


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # searching the libraries' own objects for cycles slows start-up and exit
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    words = list(sys.argv[1:] if argv is None else argv)
    args = _parser(words[0] if words else "").parse_args(words)
    if args.version:
        from importlib.metadata import version

        print("topicmill", version("topicmill"))
        return 0
    if args.command is None:
        _parser("").print_help(sys.stderr)
        return 2
    return guarded(lambda: import_module(f"topicmill.cli.{args.command}").execute(args))


def guarded(work: Callable[[], None]) -> int:
    """Do a command's `work`, and give its exit status. Expected failures become messages."""
    from topicmill.runtime.interrupts import repeating_lost_interrupts
    from topicmill.runtime.progress import report_to_stderr

    report_to_stderr()
    try:
        with repeating_lost_interrupts():
            work()
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`; Python would complain again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Exception as error:
        if (message := explained(error)) is None:
            raise
        print("error:", message.replace("\n", "\n       "), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="topicmill", description="Topic models for large corpora."
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            import_module(f"topicmill.cli.{name}").configure(command)
    return parser
