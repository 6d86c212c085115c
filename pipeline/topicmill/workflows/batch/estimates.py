"""The time, memory and disk that a run will need, from the size of its source."""

import math
from dataclasses import dataclass
from typing import Self

from topicmill.corpus.pruning import MAX_TERMS
from topicmill.models.training.memory import DTM_TABLES, chain_bytes, table_bytes
from topicmill.workflows.config import RunSettings
from topicmill_kernels.vector.arrays import padded

# For each byte of a dump's XML, as in the generated dump. Plain text has about twice as many.
_DOCUMENTS, _ENTRIES = 1 / 6200, 0.031
# Bytes for each entry: of the pruned matrix, the unpruned counts, and ingest's scratch files.
_MATRIX, _UNPRUNED, _SCRATCH = 1.9, 5.5, 11.0
_PROCESS, _THREAD, _DOCUMENT = 0.5e9, 0.5e9, 250  # of memory
_USUAL_SLICES = 30
# One core's seconds for each non-zero: of ingest, and of a model and its shares, for each topic.
_INGEST_SECONDS, _MODEL_SECONDS = 8e-7, 3e-9
_SECONDS_A_CORE = 60  # less work does not repay the wait in a queue
_MAX_CORES = 64  # beyond this, sending each step costs more than further cores save


@dataclass(frozen=True)
class Estimate:
    """Bytes. `table` is one of terms by topics, and `chains` a DTM's. `seconds` are one core's."""

    documents: int
    disk: float
    table: float
    chains: float
    seconds: float

    @classmethod
    def of(cls, settings: RunSettings, text_bytes: int, *, is_dump: bool) -> Self:
        size = text_bytes * (1 if is_dump else 2)
        documents, entries = math.ceil(_DOCUMENTS * size), _ENTRIES * size
        n_topics = settings.lda.n_topics(documents)
        n_terms = int(min(settings.ingest.max_terms or MAX_TERMS, 30 * entries**0.5 + 1))
        table, has_dtm = table_bytes(n_terms, n_topics), "dtm" in settings.models
        chains = chain_bytes(n_terms, n_topics, (settings.dtm.slices or _USUAL_SLICES) * has_dtm)
        results = (table + 3 * documents * n_topics) * len(settings.models) + chains
        disk = entries * (_MATRIX + _UNPRUNED) + max(entries * _SCRATCH, results + 2 * table)
        seconds = entries * (
            _INGEST_SECONDS + _MODEL_SECONDS * padded(n_topics) * len(settings.models)
        )
        return cls(documents, disk, table, chains, seconds)

    def jobs(self, cores: int, driver_cores: int) -> int:
        """Worker jobs of so many `cores`, or none if they would not double the driver's own."""
        wanted = min(self.seconds / _SECONDS_A_CORE, _MAX_CORES)
        return max(1, round(wanted / cores)) if wanted >= 2 * driver_cores else 0

    def driver_memory(self, cores: int, *, ingests: bool) -> float:
        """Steps that are too small to send run on its own threads."""
        training = DTM_TABLES * self.table + self.chains + _DOCUMENT * self.documents
        return 2 * _PROCESS + max(
            training + cores * self._task, ingests * cores * (_PROCESS + _THREAD)
        )

    def worker_memory(self, processes: int, cores: int) -> float:
        """A process holds two copies of the model as one arrives, and the sum of its statistics."""
        each = _PROCESS + 3 * self.table + 0.6 * self.chains
        return processes * each + cores * max(_THREAD, self._task)

    @property
    def _task(self) -> float:
        """Its documents, a slice's table, and statistics."""
        return _THREAD / 2 + 2.5 * self.table + 0.2 * self.chains
