"""The order in which rows are stored, and which of them are held out."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.corpus.metadata import as_column, from_records
from topicmill.corpus.reading import Unpruned
from topicmill.runtime.progress import log
from topicmill.runtime.tasks import run_tasks
from topicmill.runtime.workers import Workers
from topicmill.store.corpus_unpruned import UnprunedShard
from topicmill.store.split import MIN_TO_HOLD_OUT, TEST, HeldOut, Keys, Split, order_keys, sides_of
from topicmill.text.word_table import hash_lines
from topicmill_kernels.text.spans import NEWLINE, SPACE, Positions, Strings
from topicmill_kernels.vector.arrays import Bytes


@dataclass(frozen=True)
class Naming:
    """How rows get their ids. With no `id_kind` the source has none, so texts are numbered."""

    id_kind: str | None
    is_split: bool

    @property
    def keeps_ids(self) -> bool:
        return bool(self.id_kind) and not self.is_split

    def ids(self, records: Bytes, document: Positions) -> tuple[NDArray[Any], Any]:
        """For each row, the id of its text, and its own. A piece's is like "12#3"."""
        parents: NDArray[Any] = document
        if self.id_kind:
            parents = as_column([row.get("id") for row in from_records(records)], self.id_kind)
        if not self.is_split:
            return parents, parents
        pieces = np.arange(len(document)) - np.searchsorted(document, document)
        return parents, list(map("{}#{}".format, parents.tolist(), pieces.tolist()))


@dataclass(frozen=True)
class Ordering:
    """`order` lists the kept rows as they are stored: by side, and then by the keys of their ids.

    The side follows the row's whole text, while the key spreads that text's pieces over the side.
    """

    order: Positions
    split: Split
    held_out: HeldOut

    @classmethod
    def of(
        cls, unpruned: Unpruned, is_kept: NDArray[np.bool_], naming: Naming, workers: Workers
    ) -> Self:
        shards = [(name, unpruned.census.document[rows]) for name, rows in unpruned.shard_slices()]
        found = run_tasks(workers, "ordering", partial(key_shard, unpruned.corpus, naming), shards)
        texts, rows = (np.concatenate(keys)[is_kept] for keys in zip(*found, strict=True))
        sides, order = sides_of(texts), np.argsort(rows, kind="stable")
        order = order[np.argsort(sides[order], kind="stable")]
        split, by = Split.counting(sides), "id" if naming.id_kind else "content"
        if not split.n_test and len(order) >= MIN_TO_HOLD_OUT:
            log.warning("no document is held out, since there are too few texts to spare any whole")
        least_other = int(texts[sides != TEST].min())
        return cls(order, split, HeldOut(by, texts[order[: split.n_test]], least_other))


def key_shard(corpus: str, naming: Naming, task: tuple[str, Positions]) -> tuple[Keys, Keys]:
    """For each row, the key of its text and its own."""
    name, document = task
    parents, ids = naming.ids(UnprunedShard.read_records(corpus, name), document)
    keys = order_keys(ids)
    if naming.id_kind:
        return order_keys(parents) if naming.is_split else keys, keys
    # A text's number changes whenever another is put before it, and its words do not.
    shard, texts = UnprunedShard.read(corpus, name), document - document[0]
    sums = np.zeros(texts[-1] + 1, np.uint64)
    np.add.at(sums, texts, content_sums(word_keys(shard.words), shard.matrix))
    return order_keys(sums)[texts], keys


def word_keys(lines: Bytes) -> Keys:
    """A phrase's is the sum of its words', so that learning a phrase changes no text's key."""
    words = Strings.lines(np.where(lines == SPACE, np.uint8(NEWLINE), lines))
    firsts = words.offsets.searchsorted(Strings.lines(lines).offsets[:-1])
    return np.add.reduceat(order_keys(hash_lines(words)), firsts)


def content_sums(keys: Keys, counts: sparse.csr_matrix) -> Keys:
    """The sum of the `keys` of each row's tokens, modulo 2^64."""
    entries = counts.data.astype(np.uint64), counts.indices, counts.indptr
    return sparse.csr_matrix(entries, counts.shape) @ keys
