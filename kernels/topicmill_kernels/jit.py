"""The one jit decorator, and where its compiled code is kept."""

import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_config: Any = numba.config  # both have more than their type stubs say
_njit: Any = numba.njit
_PACKAGE = Path(__file__).parent
_SIBLING_IMPORT = re.compile(rb"^from topicmill_kernels\.([\w.]+) import", re.MULTILINE)
_LEAN: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True}
_UNDER_TEST = f"{__package__}.vector.self_test", f"{__package__}.vector.simd"
_CACHE_ROOT = Path(
    os.environ.get("NUMBA_CACHE_DIR")
    or Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "topicmill")
)


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, without the GIL, and keep the result on disk where that is possible."""
    compiled = _njit(nogil=True, error_model="numpy", **options)(function)
    if _config.DISABLE_JIT or _config.BOUNDSCHECK:  # the cache ignores these switches
        return cast(Function, compiled)
    module = function.__module__.partition(".")[2]
    default, _config.CACHE_DIR = _config.CACHE_DIR, str(_CACHE_ROOT / _digest(module))
    try:
        compiled.enable_caching()
    except RuntimeError:  # nowhere is writable, so each process compiles for itself
        pass
    finally:
        _config.CACHE_DIR = default
    return cast(Function, compiled)


def awaits_compiling(compiled: Any) -> bool:
    """Whether a kernel has a place in the cache, and is not there yet."""
    folder = getattr(getattr(compiled, "stats", None), "cache_path", None)
    return bool(folder) and not any(Path(str(folder)).glob(f"*{compiled.__name__}*.nbi"))


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(Function, _njit(error_model="numpy", forceinline=True)(function))


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing. With no reference counts it compiles in half the time."""
    return kernel(function, **_LEAN)


def lean_helper(function: Function, **options: Any) -> Function:
    """A helper that only lean kernels can call. LLVM decides whether to inline it."""
    compile_ = _njit(error_model="numpy", no_cpython_wrapper=True, **_LEAN, **options)
    return cast(Function, compile_(function))


def lean_inline(function: Function) -> Function:
    """A lean helper for inner loops, which is always inlined."""
    return lean_helper(function, forceinline=True)


class _SelfTestFirst(event.Listener):
    """Only a kernel that is not in the cache is compiled, so later runs never come here."""

    def on_start(self, compiling: Any) -> None:
        module = compiling.data["dispatcher"].py_func.__module__ or ""
        if module.startswith(f"{__package__}.") and module not in _UNDER_TEST:
            from topicmill_kernels.vector.self_test import require_sound_compiler

            require_sound_compiler()

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _SelfTestFirst())


@functools.cache
def _digest(module: str) -> str:
    """Name a module's source and all that it imports: numba itself watches only the one file."""
    source = (_PACKAGE / f"{module.replace('.', '/')}.py").read_bytes()
    imported = "".join(_digest(name.decode()) for name in _SIBLING_IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:16]
