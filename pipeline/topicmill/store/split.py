"""The fixed hash that orders rows and holds documents out. It must never change."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

TEST_SHARE, MAX_TEST = 0.03, 2000
VALIDATION_SHARE, MAX_VALIDATION = 0.02, 1000
MIN_TO_HOLD_OUT = 500  # below this a held-out score is noise, and every document is needed
_MAX_SHARE, _MIN_SHARE = 0.1, 0.01  # of the rows on one held-out side, where texts are long

SIDES = "test", "train", "validation"
TEST, TRAIN, VALIDATION = range(3)
TEST_KEYS = "held_out/test_keys"

Keys = NDArray[np.uint64]


def order_keys(ids: NDArray[Any] | Sequence[str]) -> Keys:
    """Hash ids: integers by SplitMix64, strings by 8 little-endian bytes of BLAKE2b."""
    if isinstance(ids, np.ndarray) and ids.dtype.kind in "iu":
        keys = ids.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return keys ^ (keys >> np.uint64(31))
    digests = (hashlib.blake2b(str(name).encode(), digest_size=8).digest() for name in ids)
    return np.frombuffer(b"".join(digests), "<u8").copy()


def inverse(permutation: NDArray[np.int64]) -> NDArray[np.int64]:
    result = np.empty_like(permutation)
    result[permutation] = np.arange(len(permutation))
    return result


def sides_of(keys: Keys) -> NDArray[np.int8]:
    """Each row's side, from the key of its text. The lowest are for testing, the highest validate.

    Thresholds on the key decide, so a text keeps its side when others come and go. A text is never
    cut, and one that is a large share of the corpus is always trained on.
    """
    n_rows = len(keys)
    if n_rows < MIN_TO_HOLD_OUT:
        return np.full(n_rows, TRAIN, np.int8)
    texts, text_of, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    spare = np.flatnonzero(sizes <= _MAX_SHARE * n_rows)
    bounds = np.array([TEST_SHARE * 2.0**64, (1 - VALIDATION_SHARE) * 2.0**64], np.uint64)
    low, high = np.searchsorted(texts[spare], bounds).tolist()

    def count(candidates: NDArray[np.int64], within: int, most: int) -> int:
        """How many of `candidates` to hold out, if the first `within` pass the threshold."""
        rows, least = np.cumsum(sizes[candidates]), min(within, 1)
        if len(texts) < MIN_TO_HOLD_OUT:  # so few that a threshold may well catch none
            least = 1 + int(rows.searchsorted(min(_MIN_SHARE * n_rows, most)))
        fitting = int(rows.searchsorted(min(_MAX_SHARE * n_rows, most), "right"))
        return max(least, min(within, fitting))

    n_test = count(spare, low, MAX_TEST)
    n_validation = count(spare[::-1], len(spare) - high, MAX_VALIDATION)
    sides = np.full(len(texts), TRAIN, np.int8)
    if n_test + n_validation <= len(spare):
        sides[spare[:n_test]], sides[spare[::-1][:n_validation]] = TEST, VALIDATION
    return sides[text_of]


@dataclass(frozen=True)
class HeldOut:
    """The keys of the test rows' texts, and the least of any other row; `by` is what they hash."""

    by: str
    test_keys: Keys
    least_other_key: int


@dataclass(frozen=True)
class Split:
    """Rows in stored order: the first are for testing, the last for validation."""

    n_documents: int
    n_test: int
    n_validation: int

    @classmethod
    def of(cls, keys: Keys) -> "Split":
        return cls.counting(sides_of(keys))

    @classmethod
    def counting(cls, sides: NDArray[np.int8]) -> "Split":
        return cls(len(sides), int((sides == TEST).sum()), int((sides == VALIDATION).sum()))

    @property
    def sides(self) -> NDArray[np.int8]:
        sizes = self.n_test, len(self.train), self.n_validation
        return np.array([TEST, TRAIN, VALIDATION], np.int8).repeat(sizes)

    @property
    def test(self) -> range:
        return range(self.n_test)

    @property
    def train(self) -> range:
        return range(self.n_test, self.n_documents - self.n_validation)

    @property
    def validation(self) -> range:
        return range(self.n_documents - self.n_validation, self.n_documents)
