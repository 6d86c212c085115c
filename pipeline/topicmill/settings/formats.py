"""The registry: each format of source, how its files are named, and what its documents are."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Format:
    """`pattern` matches its files' names, in lower case and without a compression's ending."""

    name: str
    pattern: str = ""
    is_wiki: bool = False  # pages of wikitext, with ids, revisions and timestamps
    is_table: bool = False
    is_untyped: bool = False  # every cell is text, whatever it stands for
    is_counts: bool = False  # ready counts, which have no text and no word order
    is_file_each: bool = False  # a file is a document, and its path the id
    min_tokens: int = 0
    worth_processes: int = 2 << 30  # bytes of text from which processes beat threads on two cores


# Parsing each page holds the GIL, so processes pay sooner. Shorter articles are stubs.
DUMP = Format("dump", r"\.xml(-p\d+p\d+)?$", is_wiki=True, min_tokens=50, worth_processes=600 << 20)
IN_MEMORY = Format("table", is_table=True)
FORMATS = {
    own.name: own
    for own in (
        DUMP,
        Format("jsonl", r"\.(jsonl|ndjson|json)$", is_table=True),
        Format("csv", r"\.(csv|tsv|tab)$", is_table=True, is_untyped=True),
        Format("parquet", r"\.(parquet|pq)$", is_table=True),
        Format("ldac", r"\.(dat|ldac|lda-c)$", is_counts=True),
        Format("uci", r"^docword\b|\.uci$", is_counts=True),
        Format("mm", r"\.(mtx|mm)$", is_counts=True),
        Format("text", r"\.(txt|text|md|rst)$", is_file_each=True),
    )
}


def format_named(name: str) -> Format:
    """As a corpus's manifest names it."""
    return FORMATS.get(name, IN_MEMORY)
