"""The memory and disk that a run will need, from the size of its source."""

import math
from dataclasses import dataclass
from typing import Self

from topicmill.corpus.pruning import MAX_TERMS
from topicmill.models.training.memory import DTM_TABLES, table_bytes
from topicmill.workflows.config import RunSettings

# For each byte of a dump's XML, as in the generated dump. Plain text has about twice as many.
_DOCUMENTS, _ENTRIES = 1 / 6200, 0.031
# Bytes for each entry: of the pruned matrix, the unpruned counts, and ingest's scratch files.
_MATRIX, _UNPRUNED, _SCRATCH = 1.9, 5.5, 11.0
_PROCESS, _THREAD, _DOCUMENT = 0.5e9, 0.5e9, 250  # of memory
_USUAL_SLICES = 30


@dataclass(frozen=True)
class Estimate:
    """Bytes. `table` is the largest model's parameters."""

    documents: int
    disk: float
    table: float
    tables: float

    @classmethod
    def of(cls, settings: RunSettings, text_bytes: int, *, is_dump: bool) -> Self:
        size = text_bytes * (1 if is_dump else 2)
        documents, entries = math.ceil(_DOCUMENTS * size), _ENTRIES * size
        n_topics = settings.lda.n_topics(documents)
        n_terms = int(min(settings.ingest.max_terms or MAX_TERMS, 30 * entries**0.5 + 1))
        table, has_dtm = table_bytes(n_terms, n_topics), "dtm" in settings.models
        slices = (settings.dtm.slices or _USUAL_SLICES) if has_dtm else 1
        results = 1.5 * table * (slices + 2) + 3 * documents * n_topics * len(settings.models)
        disk = entries * (_MATRIX + _UNPRUNED) + max(
            entries * _SCRATCH, results + 4 * table * slices
        )
        return cls(documents, disk, table * slices, DTM_TABLES + 1)

    def driver_memory(self, own_threads: int) -> float:
        """`own_threads` are those that do workers' tasks."""
        training = self.tables * self.table + _DOCUMENT * self.documents
        return 2 * _PROCESS + max(training, own_threads * (_PROCESS + _THREAD))

    def worker_memory(self, processes: int, cores: int) -> float:
        """Each process reads the whole model to store documents' shares."""
        return processes * (_PROCESS + 2.5 * self.table) + cores * _THREAD
