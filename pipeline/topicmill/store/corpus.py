"""A stored corpus. docs/corpus-format.md describes what is on disk."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topicmill.store.corpus_lexicon import Lexicon
from topicmill.store.corpus_rows import StoredRows
from topicmill.store.html_repr import html_table
from topicmill.store.location import Location
from topicmill.store.manifests import PathLike, read_manifest
from topicmill.store.weights import inverse_frequencies

if TYPE_CHECKING:
    import pandas as pd

KIND = "corpus"


def open_corpus(path: PathLike) -> "Corpus":
    """Open the corpus at a path or an fsspec URL. Arrays are read when first used."""
    return Corpus(Location(path).url, read_manifest(path, KIND))


class SplitRows(NamedTuple):
    """The numbers of the rows on each side, ascending."""

    test: NDArray[np.int64]
    train: NDArray[np.int64]
    validation: NDArray[np.int64]


class Corpus:
    """A documents-by-terms matrix of counts, with its vocabulary and its documents' metadata.

    Rows are in the source's order; `stored` has them shuffled, as they lie on disk. Terms are
    ranked by the documents that have them.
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

    @cached_property
    def stored(self) -> StoredRows:
        return StoredRows(self.path, self.manifest)

    @property
    def split(self) -> SplitRows:
        sides = self.stored.split.sides[self.stored.places]
        return SplitRows(*(np.flatnonzero(sides == side) for side in range(3)))

    @cached_property
    def vocabulary(self) -> list[str]:
        return self.stored.read("lexicon/forms").tolist()

    @cached_property
    def lexicon(self) -> Lexicon:
        with self.stored.watch:
            return Lexicon.read(self.stored.group)

    @cached_property
    def document_frequencies(self) -> NDArray[np.int64]:
        return self.stored.read("terms/documents")

    @cached_property
    def term_counts(self) -> NDArray[np.int64]:
        return self.stored.read("terms/tokens")

    @cached_property
    def indptr(self) -> NDArray[np.int64]:
        return np.concatenate([[0], np.cumsum(np.diff(self.stored.indptr)[self.stored.places])])

    def rows(self, start: int, stop: int) -> sparse.csr_matrix:
        """Rows start to stop - 1, with int32 counts and sorted terms.

        They lie all over the store, so a few large ranges are much quicker than many small ones.
        """
        return self.stored.take(self.stored.places[start:stop])

    def to_scipy(self) -> sparse.csr_matrix:
        """The whole matrix, in memory."""
        return self.rows(0, len(self))

    def tfidf(self) -> sparse.csr_matrix:
        """The whole matrix in memory, weighted as (1 + log f) * log(N / df)."""
        from topicmill_kernels.models.weights import weigh

        idf = inverse_frequencies(self.document_frequencies, len(self))

        def weights(terms: NDArray[np.int32], counts: NDArray[np.int32]) -> NDArray[np.float64]:
            weigh(terms, counts, idf, out := np.empty(len(terms)))
            return out

        return self.stored.take(self.stored.places, weights, np.float64)

    @property
    def time_kind(self) -> str | None:
        """What `times` holds: "date", "number", "order" (of creation, as page ids) or None."""
        return self.manifest["time_kind"]

    @cached_property
    def times(self) -> NDArray[Any] | None:
        """For each row: datetime64[s] with NaT, float64 with NaN, or an int64 page id."""
        return None if self.stored.times is None else self.stored.times[self.stored.places]

    @property
    def columns(self) -> list[str]:
        return self.stored.columns

    def column(self, name: str, rows: Any = ...) -> NDArray[Any]:
        """One column of `documents`, at a slice or an array of rows, without reading the others."""
        places = self.stored.places[rows]
        if np.size(places) == len(self):  # Zarr is slow to pick so many
            return self.stored.column(name)[places]
        return self.stored.column(name, places)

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
