"""The fixed hash that orders rows and holds documents out. It must never change."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

TEST_SHARE, MOST_TEST = 0.03, 2000
VALIDATION_SHARE, MOST_VALIDATION = 0.02, 1000
FEWEST_TO_HOLD_OUT = 500  # below this a held-out score is noise, and every document is needed


def order_keys(ids: NDArray[np.integer] | Sequence[str]) -> NDArray[np.uint64]:
    """Hash ids: integers by SplitMix64, strings by 8 little-endian bytes of BLAKE2b."""
    if isinstance(ids, np.ndarray) and ids.dtype.kind in "iu":
        keys = ids.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return keys ^ (keys >> np.uint64(31))
    digests = (hashlib.blake2b(str(name).encode(), digest_size=8).digest() for name in ids)
    return np.frombuffer(b"".join(digests), "<u8").copy()


@dataclass(frozen=True)
class Split:
    """Rows in key order: the lowest keys are for testing, the highest for validation."""

    n_documents: int
    n_test: int
    n_validation: int

    @classmethod
    def of(cls, sorted_keys: NDArray[np.uint64]) -> "Split":
        """Thresholds on the key decide, so a document keeps its part when others come and go."""
        n_documents = len(sorted_keys)
        if n_documents < FEWEST_TO_HOLD_OUT:
            return cls(n_documents, 0, 0)
        bounds = np.array([TEST_SHARE * 2.0**64, (1 - VALIDATION_SHARE) * 2.0**64], np.uint64)
        low, high = np.searchsorted(sorted_keys, bounds).tolist()
        return cls(n_documents, min(low, MOST_TEST), min(n_documents - high, MOST_VALIDATION))

    @property
    def test(self) -> range:
        return range(self.n_test)

    @property
    def train(self) -> range:
        return range(self.n_test, self.n_documents - self.n_validation)

    @property
    def validation(self) -> range:
        return range(self.n_documents - self.n_validation, self.n_documents)
