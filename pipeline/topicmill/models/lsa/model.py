from dataclasses import dataclass
from typing import Self

import numpy as np

from topicmill.models.counts import State
from topicmill_kernels.vector.arrays import Doubles, Floats


@dataclass(frozen=True)
class Lsa:
    """vectors: (terms, K), the right singular vectors, whose loadings are signed."""

    vectors: Floats
    singular_values: Doubles
    idf: Doubles

    @classmethod
    def from_arrays(cls, arrays: State) -> Self:
        return cls(arrays["vectors"], arrays["singular_values"], arrays["idf"])

    def arrays(self) -> State:
        return {"vectors": self.vectors, "singular_values": self.singular_values, "idf": self.idf}

    @property
    def n_topics(self) -> int:
        return len(self.singular_values)

    @property
    def components(self) -> Floats:
        return self.vectors.T

    @property
    def weights(self) -> Floats:
        """Each term's part of each direction's sum of squares."""
        return ((self.vectors * self.singular_values.astype(np.float32)) ** 2 + 1e-30).T

    @property
    def topic_shares(self) -> Doubles:
        squares = self.weights.sum(axis=1, dtype=np.float64)
        return squares / squares.sum()
