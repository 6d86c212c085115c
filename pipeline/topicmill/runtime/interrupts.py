"""Ctrl-C, wherever it lands."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_AGAIN_SECONDS = 0.1


@contextmanager
def repeating_lost_interrupts() -> Iterator[None]:
    """Python discards what a finalizer or a garbage collector's callback raises. Dask has both."""
    usual, repeats = sys.unraisablehook, []

    def hook(lost: "sys.UnraisableHookArgs") -> None:
        if not issubclass(lost.exc_type, KeyboardInterrupt):
            usual(lost)
            return
        # Later, because one that is raised in here would be lost too.
        signalled = threading.get_ident(), signal.SIGINT
        repeats.append(threading.Timer(_AGAIN_SECONDS, signal.pthread_kill, signalled))
        repeats[-1].start()

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = usual
        for repeat in repeats:
            repeat.cancel()
