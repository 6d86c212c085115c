"""What counting a part tells the driver, and that as a journal's entry."""

import json
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicmill.corpus.metadata import Sorts
from topicmill.sources.parts import Notes
from topicmill.store.journal import Entry
from topicmill_kernels.text.spans import Positions


@dataclass(frozen=True)
class ShardSummary:
    """What the driver needs of a shard: a few numbers for each source document and each row."""

    name: str
    n_words: int
    sorts: Sorts
    tokens: Positions
    rows_per_document: Positions
    times: NDArray[Any]
    versions: Positions  # (documents, 2): page id and revision, in a dump


CountedPart = tuple[list[ShardSummary], Notes]


def as_entry(counted: CountedPart) -> Entry:
    """Arrays of numbers stay as they are, and the rest is JSON."""
    shards, notes = counted
    arrays: dict[str, NDArray[Any]] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, set):
            return sorted(value)
        if value.dtype == object:
            return value.tolist()
        arrays[name := str(len(arrays))] = value
        return name

    facts = json.dumps([list(map(vars, shards)), vars(notes)], default=plain)
    return arrays | {"facts": np.frombuffer(facts.encode(), np.uint8)}


def from_entry(entry: Entry) -> CountedPart:
    shards, notes = json.loads(entry["facts"].tobytes())
    for shard in shards:
        shard["sorts"] = {column: set(sorts) for column, sorts in shard["sorts"].items()}
        for name in "tokens", "rows_per_document", "times", "versions":
            value = shard[name]
            shard[name] = entry[value] if isinstance(value, str) else np.array(value, object)
    found = Notes(Counter(notes["skipped"]), set(notes["truncated"]), notes["has_history"])
    return [ShardSummary(**shard) for shard in shards], found
