"""A stored corpus. docs/corpus-format.md describes what is on disk."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import zarr
from numpy.typing import NDArray
from scipy import sparse

from topicmill.errors import TopicmillError
from topicmill.store.arrays import open_group, read_array
from topicmill.store.corpus_entries import Entries
from topicmill.store.corpus_lexicon import Lexicon
from topicmill.store.location import Location
from topicmill.store.manifests import PathLike, Watch, read_manifest
from topicmill.store.notebook import html_table
from topicmill.store.split import Split
from topicmill.store.weights import inverse_frequencies

if TYPE_CHECKING:
    import pandas as pd

KIND = "corpus"
_ENTRIES_IN_TASK = 1 << 18


def open_corpus(path: PathLike) -> "Corpus":
    """Open the corpus at a path or an fsspec URL. Arrays are read when first used."""
    return Corpus(Location(path).url, read_manifest(path, KIND))


class Corpus:
    """A documents-by-terms matrix of counts, with its vocabulary and its documents' metadata.

    Rows are in the order of a hash of their ids, so any range of them is a random sample; the
    column "position" gives the source's order. Terms are ranked by the documents that have them.
    """

    def __init__(self, path: str, manifest: dict[str, Any]) -> None:
        self.path, self.manifest = path, manifest

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus, (self.path, self.manifest)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        documents, terms = self.shape
        return f"<Corpus {Location.shown(self.path)}: {documents:,} documents, {terms:,} terms>"

    def _repr_html_(self) -> str:
        rows = {
            "documents": f"{len(self):,}",
            "terms": f"{self.shape[1]:,}: {', '.join(self.vocabulary[:12])}, …",
            "counts": "{tokens:,} tokens in {entries:,} non-zeros".format(**self.manifest),
            "language": self.manifest["source"]["language"],
            "times": self.time_kind or "none",
            "columns": ", ".join(self.columns),
        }
        return html_table(f"Corpus {Location.shown(self.path)}", rows.items())

    @property
    def shape(self) -> tuple[int, int]:
        return self.manifest["documents"], self.manifest["terms"]

    @property
    def fingerprint(self) -> str:
        """A hash of the content, which is the same however the work was divided."""
        return self.manifest["fingerprint"]

    @property
    def split(self) -> Split:
        return Split(len(self), self.manifest["test"], self.manifest["validation"])

    @cached_property
    def group(self) -> zarr.Group:
        return open_group(self.path)

    @cached_property
    def vocabulary(self) -> list[str]:
        return self._read("lexicon/forms").tolist()

    @cached_property
    def lexicon(self) -> Lexicon:
        with self._watch:
            return Lexicon.read(self.group)

    @cached_property
    def document_frequencies(self) -> NDArray[np.int64]:
        return self._read("terms/documents")

    @cached_property
    def term_counts(self) -> NDArray[np.int64]:
        return self._read("terms/tokens")

    @cached_property
    def indptr(self) -> NDArray[np.int64]:
        return self._read("X/indptr")

    def rows(self, start: int, stop: int) -> sparse.csr_matrix:
        """Rows start to stop - 1, with int32 counts and sorted terms."""
        start, stop, _ = slice(start, stop).indices(len(self))
        indptr = self.indptr[start : max(start, stop) + 1]
        with self._watch:
            entries = [array.read(int(indptr[0]), int(indptr[-1])) for array in self._entries]
        matrix = sparse.csr_matrix(
            (*entries, indptr - indptr[0]),
            shape=(len(indptr) - 1, self.shape[1]),
        )
        matrix.has_canonical_format = True
        return matrix

    def to_scipy(self) -> sparse.csr_matrix:
        """The whole matrix, in memory."""
        return self.rows(0, len(self))

    def tfidf(self) -> sparse.csr_matrix:
        """The whole matrix in memory, weighted as (1 + log f) * log(N / df)."""
        from topicmill_kernels.weights import weigh

        idf = inverse_frequencies(self.document_frequencies, len(self))
        terms, weights = np.empty(self.indptr[-1], np.int32), np.empty(self.indptr[-1])

        def fill(part: slice) -> None:
            counts, terms[part] = (array.read(part.start, part.stop) for array in self._entries)
            weigh(terms[part], counts, idf, weights[part])

        step, total = _ENTRIES_IN_TASK, len(terms)
        with self._watch, ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(fill, (slice(i, min(i + step, total)) for i in range(0, total, step))))
        matrix = sparse.csr_matrix((weights, terms, self.indptr.copy()), shape=self.shape)
        matrix.has_canonical_format = True
        return matrix

    @property
    def time_kind(self) -> str | None:
        """What `times` holds: "date", "number", "order" (of creation, as page ids) or None."""
        return self.manifest["time_kind"]

    @cached_property
    def times(self) -> NDArray[Any] | None:
        """For each row: datetime64[s] with NaT, float64 with NaN, or an int64 page id."""
        if self.time_kind == "order":
            return self.column("parent" if "parent" in self.columns else "id")
        return self.column("time") if self.time_kind else None

    @property
    def columns(self) -> list[str]:
        return [column["name"] for column in self.manifest["columns"]]

    def column(self, name: str, rows: Any = ...) -> NDArray[Any]:
        """One column of `documents`, at a slice or an array of rows, without reading the rest."""
        if name not in self.columns:
            raise TopicmillError(
                f"{self} has no column {name!r}. It has {', '.join(self.columns)}."
            )
        column = self.manifest["columns"][self.columns.index(name)]
        values = self._read(f"documents/{column['array']}", rows)
        return values.view("datetime64[s]") if column["kind"] == "date" else values

    @cached_property
    def documents(self) -> "pd.DataFrame":
        """One row for each row of the matrix."""
        import pandas as pd

        columns = {name: self.column(name) for name in self.columns}
        return pd.DataFrame(
            {
                name: data.tolist() if data.dtype.kind == "T" else data
                for name, data in columns.items()
            }
        )

    def _read(self, name: str, selection: Any = ...) -> NDArray[Any]:
        with self._watch:
            return read_array(self.group, name, selection)

    @cached_property
    def _watch(self) -> Watch:
        return Watch(self.path, self.manifest, "fingerprint")

    @cached_property
    def _entries(self) -> tuple[Entries, Entries]:
        return Entries(self.path, self.group, "data"), Entries(self.path, self.group, "indices")
