"""Statistics for learning a Dirichlet prior from expected counts."""

import numpy as np

from topicmill_kernels.jit import kernel
from topicmill_kernels.vector.arrays import Floats, Offsets
from topicmill_kernels.vector.simd import WIDTH, larger, load, spread, store, total
from topicmill_kernels.vector.special import digamma, exp

FIXED_POINT = 2.0**20  # fixed point, so that the order of the documents does not matter


@kernel
def add_prior_statistics(gamma: Floats, alpha: Floats, out: Offsets) -> None:
    """Add the numerators of Minka's fixed point for alpha to out[:-1], and its denominator last.

    The numerator is alpha_k (psi(alpha_k + n_dk) - psi(alpha_k)). That is steep near n = 0, so it
    is averaged over whether the topic occurs at all, taking n as Poisson (Teh et al. 2007).
    """
    width = len(alpha)
    tables = np.empty(width, np.float32)
    for d in range(len(gamma)):
        prior_mass = mass = spread(0.0)
        for k in range(0, width, WIDTH):
            a = larger(load(alpha, k), 1e-12)
            n = larger(load(gamma, (d, k)) - a, 1e-4)
            occurs = 1.0 - exp(0.0 - n)
            store(tables, k, occurs * (1.0 + a * (digamma(a + n / occurs) - digamma(a + 1.0))))
            prior_mass += a
            mass += load(gamma, (d, k))
        for k in range(width):
            out[k] += np.int64(tables[k] * np.float32(FIXED_POINT))
        rise = digamma(spread(total(mass))) - digamma(spread(total(prior_mass)))
        out[width] += np.int64(max(total(rise), 0.0) * (FIXED_POINT / WIDTH))
