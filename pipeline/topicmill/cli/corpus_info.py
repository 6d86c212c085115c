"""Describe a corpus: what it holds, what was dropped, and why."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from topicmill.store.corpus import Corpus

_COPIED = [
    "kind",
    "documents",
    "terms",
    "entries",
    "tokens",
    "test",
    "validation",
    "empty_documents",
    "short_documents",
    "undated_documents",
    "time_kind",
    "limits",
    "dropped",
    "fingerprint",
]
_COMMONEST = 10


def describe(corpus: "Corpus", words: Sequence[str] = ()) -> dict[str, Any]:
    """Plain JSON values. Each of `words` gets the reason why it is or is not a term."""
    import numpy as np

    source = corpus.manifest["source"]
    description = {name: corpus.manifest[name] for name in _COPIED}
    description |= {name: source[name] for name in ("format", "language", "skipped", "truncated")}
    description |= {
        "sources": source["names"],
        "columns": corpus.columns,
        "holds_out_whole_texts": corpus.stored.held_out is not None,
        "commonest": corpus.vocabulary[:_COMMONEST],
        "time_range": None,
        "words": [],
    }
    if corpus.time_kind != "order" and corpus.stored.times is not None:
        known = corpus.stored.times[~np.isnan(corpus.stored.times)]
        if len(known):
            edges = np.array([known.min(), known.max()])
            is_date = corpus.time_kind == "date"
            description["time_range"] = (
                np.datetime_as_string(edges, "D") if is_date else edges
            ).tolist()
    if words:
        from topicmill.corpus.explain import explain

        description["words"] = [asdict(found) for word in words for found in explain(corpus, word)]
    return description


def render(description: dict[str, Any]) -> str:
    if description["words"]:
        return "\n".join(map(_finding, description["words"]))
    limits, sources = description["limits"], description["sources"]
    more = f" and {len(sources) - 3:,} more" if len(sources) > 3 else ""
    skipped = description["skipped"] | {
        f"under {limits['min_tokens']:,} words": description["short_documents"]
    }
    empty = (
        f", {count:,} of them without a term" if (count := description["empty_documents"]) else ""
    )
    lines = [
        (
            "source",
            "{}{} ({format}, {language})".format(", ".join(sources[:3]), more, **description),
        ),
        ("cut short", ", ".join(description["truncated"])),
        ("documents", f"{description['documents']:,}{empty}"),
        ("skipped", ", ".join(f"{count:,} {why}" for why, count in skipped.items() if count)),
        ("held out", _held_out(description)),
        ("time", _time(description)),
        ("columns", ", ".join(description["columns"])),
        ("counts", "{tokens:,} tokens in {entries:,} non-zeros".format(**description)),
        (
            "terms",
            "{:,}, kept if in {min_documents:,} to {max_documents:,} documents: {}".format(
                description["terms"], ", ".join(description["commonest"]), **limits
            ),
        ),
    ]
    for reason, group in description["dropped"].items():
        examples = ", ".join(group["examples"][:6])
        lines.append(
            ("dropped", f"{group['terms']:,} {reason} ({group['tokens']:,} tokens): {examples}")
        )
    return "\n".join(f"{label:<10} {_printable(text)}" for label, text in lines if text)


def _held_out(description: dict[str, Any]) -> str:
    sizes = "{test:,} for testing, {validation:,} for validation".format(**description)
    if description["holds_out_whole_texts"] or not description["test"]:
        return sizes
    return (
        f"no whole text: its pieces ({sizes}) may have siblings in training. "
        "`topicmill ingest CORPUS -o NEW` holds out whole texts."
    )


def _time(description: dict[str, Any]) -> str:
    if description["time_kind"] == "order":
        return "creation order, by page id (no dates: this dump has only last edits)"
    if description["time_range"] is None:
        return "none"
    missing = (
        f"; {count:,} documents have none" if (count := description["undated_documents"]) else ""
    )
    return "{}s from {} to {}{}".format(
        description["time_kind"], *description["time_range"], missing
    )


def _finding(found: dict[str, Any]) -> str:
    counts = (
        " ({tokens:,} times in {documents:,} documents)".format(**found) if found["tokens"] else ""
    )
    return _printable(f"{found['word']}: {found['reason']}{counts}")


def _printable(text: str) -> str:
    """Names from a user's file must not drive the terminal."""
    return "".join("�" if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)
