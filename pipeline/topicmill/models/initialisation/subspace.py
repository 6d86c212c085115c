"""The leading eigenvectors of a symmetric matrix that is known only by its products."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import linalg

from topicmill_kernels.vector.arrays import Doubles, Floats


def refinements(
    times: Callable[[Floats], Floats], n_rows: int, size: int, rng: np.random.Generator
) -> Iterator[tuple[Doubles, Callable[[], Floats]]]:
    """Randomised subspace iteration (Halko et al. 2011), for as long as the caller wants.

    After each further product, yields `size` eigenvalues, largest first, and a function that gives
    their eigenvectors as columns.
    """
    image = times(rng.standard_normal((n_rows, size), np.float32))
    while True:
        basis = _orthonormal(image)
        image = times(basis)
        values, rotation = linalg.eigh((basis.T @ image).astype(np.float64))
        rotation = rotation[:, ::-1].astype(np.float32)
        yield values[::-1], partial(np.matmul, basis, rotation)


def _orthonormal(columns: Floats) -> Floats:
    """By their Gram matrix, which is several times faster than QR. Lost directions become zero."""
    wide = columns.astype(np.float64)
    values, vectors = linalg.eigh(wide.T @ wide)
    kept = values > 1e-13 * max(values[-1], 1e-300)
    return (wide @ (vectors * kept / np.sqrt(np.where(kept, values, 1)))).astype(np.float32)
