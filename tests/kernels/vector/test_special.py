import numba
import numpy as np
import pytest
import scipy.special

from topicmill_kernels.vector import special
from topicmill_kernels.vector.simd import WIDTH, load, store


@pytest.mark.parametrize(
    ("function", "reference", "points", "absolute"),
    [
        (special.exp, np.exp, np.linspace(-87, 87, 4096), 0),
        (special.log, np.log, np.geomspace(1e-36, 1e36, 4096), 2e-7),
        (special.digamma, scipy.special.digamma, np.geomspace(1e-12, 1e15, 4096), 5e-7),
    ],
)
def test_matches_scipy(function, reference, points, absolute):
    @numba.njit
    def apply(values):
        for k in range(0, len(values), WIDTH):
            store(values, k, function(load(values, k)))
        return values

    x = points.astype(np.float32)
    np.testing.assert_allclose(apply(x.copy()), reference(x.astype(float)), 1e-6, absolute)
