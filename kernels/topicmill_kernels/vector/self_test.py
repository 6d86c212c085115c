"""Every operation of `simd` against NumPy, as this machine's compiler builds it.

`jit` asks for this before it compiles a kernel, since a miscompiled vector instruction gives worse
models and no error.
"""

import errno
import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from topicmill_kernels.jit import lean_kernel
from topicmill_kernels.vector.arrays import Floats, Ints
from topicmill_kernels.vector.simd import (
    WIDTH,
    add_wholes,
    as_floats,
    exponent,
    fma,
    if_less,
    larger,
    largest,
    load,
    mask_above,
    pack_bfloat16,
    pack_low_of,
    power_of_two,
    prefetch,
    rounded,
    smaller,
    spread,
    spread_whole,
    sqrt,
    store,
    store_some,
    total,
    truncated,
    unpack_bfloat16,
)

_CASES = 256


class MiscompiledError(OSError):
    """A fault of the machine's software, so it is reported as the system's own errors are."""

    errno = errno.ENOEXEC  # one without a number would be taken for a lost connection


@lean_kernel
def probe(floats: Floats, wholes: Ints, out: Floats, whole_out: Ints) -> None:
    """One case's results, a row for each operation, in the order of `_expected`."""
    a, b, c, d = load(floats, (0, 0)), load(floats, (1, 0)), load(floats, (2, 0)), floats[3, 0]
    m, n = load(wholes, (0, 0)), load(wholes, (1, 0))
    prefetch(floats, (0, 0))
    store(out, (0, 0), a)
    store(out, (1, 0), spread(d))
    store(out, (2, 0), a + b)
    store(out, (3, 0), a - d)
    store(out, (4, 0), a * b)
    store(out, (5, 0), a / c)
    store(out, (6, 0), fma(a, b, c))
    store(out, (7, 0), sqrt(c))
    store(out, (8, 0), rounded(a))
    store(out, (9, 0), larger(a, b))
    store(out, (10, 0), smaller(a, b))
    store(out, (11, 0), if_less(a, b, c, d))
    store(out, (12, 0), power_of_two(a))
    store(out, (13, 0), exponent(c))
    store(out, (14, 0), pack_bfloat16(a / c, b / c))
    store(out, (15, 0), pack_low_of(a / c, b / c))
    store(out, (16, 0), unpack_bfloat16(a / c))
    store(out, (17, 0), as_floats(m))
    store(out, (18, 0), spread(total(a)))
    store(out, (19, 0), spread(largest(a)))
    store(whole_out, (0, 0), add_wholes(m, n))
    store(whole_out, (1, 0), truncated(a))
    store(whole_out, (2, 0), spread_whole(wholes[1, 0] + 2**32))
    store(whole_out, (3, 0), spread_whole(mask_above(a, b)))
    kept = store_some(whole_out, (4, 0), m, mask_above(a, b))
    for junk in range(kept, WIDTH):
        whole_out[4, junk] = kept


def _expected(floats: Floats, wholes: Ints) -> tuple[dict[str, Any], dict[str, Any]]:
    """What `probe` must give for all the cases, as floats and as whole numbers."""
    (a, b, c), d, (m, n) = floats.swapaxes(0, 1)[:3], floats[:, 3, :1], wholes.swapaxes(0, 1)
    first, second, high = (a / c).view(np.uint32), (b / c).view(np.uint32), 0xFFFF0000
    wanted, lane = a > b, np.arange(WIDTH)
    kept = wanted.sum(1, keepdims=True)
    packed = np.take_along_axis(m, np.argsort(~wanted, axis=1, kind="stable"), 1)
    return {
        "load, store or prefetch": a,
        "spread": d,
        "+": a + b,
        "-": a - d,
        "*": a * b,
        "/": a / c,
        "fma": a * b + c,
        "sqrt": np.sqrt(c),
        "rounded": np.rint(a),
        "larger": np.maximum(a, b),
        "smaller": np.minimum(a, b),
        "if_less": np.where(a < b, c, d),
        "power_of_two": np.ldexp(1.0, a.astype(np.int32)),
        "exponent": np.frexp(c)[1] - 1,
        "pack_bfloat16": (first & high | (second + 0x8000) >> 16).view(np.float32),
        "pack_low_of": (first & high | second & 0xFFFF).view(np.float32),
        "unpack_bfloat16": (first << 16).view(np.float32),
        "as_floats": m.astype(np.float32),
        "total": a.sum(1, keepdims=True),
        "largest": a.max(1, keepdims=True),
    }, {
        "add_wholes": m + n,
        "truncated": a.astype(np.int32),
        "spread_whole": n[:, :1],
        "mask_above": (wanted << lane).sum(1, keepdims=True),
        "store_some": np.where(lane < kept, packed, kept),
    }


def _cases() -> tuple[Floats, Ints]:
    """Eighths, whose sums and products are exact, fused or not. Masks run from empty to full."""
    random = np.random.default_rng(0)
    floats = random.integers(-400, 400, (_CASES, 4, WIDTH))
    floats[:, 1] += np.linspace(-800, 800, _CASES).astype(int)[:, None]
    floats[:, 2] += 401
    wholes = random.integers(-(2**30), 2**30, (_CASES, 2, WIDTH), np.int32)
    return (floats / 8).astype(np.float32), wholes


def wrong_operations(run: Callable[..., None]) -> list[str]:
    """Test a build of `probe`. `run` gets its arguments, with a first axis of cases."""
    floats, wholes = _cases()
    tables = _expected(floats, wholes)
    results: list[NDArray[Any]] = [
        np.zeros((_CASES, len(table), WIDTH), inputs.dtype)
        for table, inputs in zip(tables, (floats, wholes), strict=True)
    ]
    run(floats, wholes, *results)
    return [
        name
        for table, found in zip(tables, results, strict=True)
        for row, (name, right) in enumerate(table.items())
        if not np.array_equal(found[:, row], np.broadcast_to(right, (_CASES, WIDTH)), True)
    ]


def _run_here(*arrays: NDArray[Any]) -> None:
    for case in zip(*arrays, strict=True):
        probe(*case)


@functools.cache
def require_sound_compiler() -> None:
    if wrong := wrong_operations(_run_here):
        triple, processor, _ = probe.targetctx.codegen().magic_tuple()  # type: ignore[attr-defined]
        raise MiscompiledError(
            f"numba {numba.__version__} compiles wrong code for this processor ({processor}, "
            f"{triple}). These vector operations disagree with NumPy: {', '.join(wrong)}.\n"
            "Install another version of numba, or set NUMBA_CPU_NAME=generic for slower code."
        )
