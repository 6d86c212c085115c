"""Flags made from settings, so that each option is declared once."""

import argparse
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

from topicmill.errors import TopicmillError
from topicmill.settings.base import Settings
from topicmill.settings.compute import ComputeSettings

if TYPE_CHECKING:
    from topicmill.workflows.config import RunSettings

_SHORT = {"topics": "-k"}


def add_settings(
    parser: argparse.ArgumentParser,
    settings: type[Settings],
    title: str,
    only: Collection[str] = (),
) -> None:
    """Add a flag for each field. Values stay text until the settings validate them."""
    group = parser.add_argument_group(title)
    for name, field in settings.model_fields.items():
        if only and name not in only:
            continue
        kinds = list(_alternatives(field.annotation))
        if not kinds:
            continue
        options: dict[str, Any] = {"metavar": _placeholder(name, kinds)}
        if kinds == [bool]:
            options = {"action": argparse.BooleanOptionalAction}
        elif any(get_origin(kind) in (list, tuple) for kind in kinds):
            options |= {"action": "extend", "nargs": "+"}
        summary = field.description or ""
        if isinstance(field.default, str | int | float) and field.default is not False:
            summary += f" (default: {field.default})"
        names = [*([_SHORT[name]] if name in _SHORT else []), f"--{name.replace('_', '-')}"]
        group.add_argument(
            *names, dest=name, default=argparse.SUPPRESS, help=summary.replace("%", "%%"), **options
        )


def given(args: argparse.Namespace, settings: type[Settings]) -> dict[str, Any]:
    """The values of those flags of `settings` that the user passed."""
    return {name: value for name, value in vars(args).items() if name in settings.model_fields}


def add_output(parser: argparse.ArgumentParser, name: str, *, required: bool = True) -> None:
    """The flags of a command that computes something and stores it."""
    parser.add_argument("-o", "--output", required=required, metavar=name, help="a path or URL")
    parser.add_argument(
        "--overwrite", action="store_true", help="replace a finished output made another way"
    )
    add_settings(parser, ComputeSettings, "where to run")


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="a TOML file, as in configs/")
    parser.add_argument("-o", "--output", metavar="DIR", help="in place of the config's")


def configured(
    args: argparse.Namespace,
    flags: Mapping[str, Any] | None = None,
    compute: Mapping[str, Any] | None = None,
    values: dict[str, Any] | None = None,
) -> "RunSettings":
    """The config's settings, or else `values`, under the `flags` for each table."""
    from topicmill.workflows.config import RunSettings, overridden, read_config

    values = values or read_config(args.config)
    if compute:  # one place replaces another whole
        values["compute"] = compute
    if args.output:
        values["output"] = args.output
    elif "output" not in values:
        raise TopicmillError("the run has nowhere to go. Pass -o DIR.")
    return RunSettings.parse(overridden(values, flags or {}))


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The members of a union, without None and without constraints."""
    origin = getattr(get_origin(annotation), "__name__", "")
    if origin in ("Union", "UnionType"):
        for member in get_args(annotation):
            yield from _alternatives(member)
    elif origin == "Annotated":
        yield from _alternatives(get_args(annotation)[0])
    elif annotation is not type(None):
        yield annotation


def _placeholder(name: str, kinds: list[Any]) -> str:
    words: list[str] = []
    for kind in kinds:
        if get_origin(kind) is Literal:
            words += get_args(kind)
        else:
            words.append({int: "N", float: "X"}.get(kind, name.upper()))
    return "|".join(map(str, dict.fromkeys(words)))
