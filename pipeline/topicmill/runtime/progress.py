"""Progress as bars on a terminal, and as log lines elsewhere."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

log = logging.getLogger("topicmill")

Advance = Callable[[float], None]

_SECONDS_BETWEEN_LINES = 10
_bars = False
_is_hushed = ContextVar("is_hushed", default=False)
log.addFilter(lambda record: record.levelno > logging.INFO or not _is_hushed.get())


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since a live bar redirects stderr to print above itself.
        print(self.format(record), file=sys.stderr, flush=True)


def report_to_stderr() -> None:
    """Show progress and logs. Without this they go to the `topicmill` logger alone."""
    global _bars
    _bars = sys.stderr.isatty()
    log.handlers = [_Stderr()]
    log.setLevel(logging.INFO)


@contextmanager
def hushed() -> Iterator[None]:
    """Report nothing but warnings from this thread, whose work is part of something larger."""
    token = _is_hushed.set(True)
    try:
        yield
    finally:
        _is_hushed.reset(token)


@contextmanager
def progress(label: str, total: float, unit: str) -> Iterator[Advance]:
    """Yield a function that adds to the amount done, out of `total` of `unit`."""
    started = time.monotonic()
    done = 0.0

    def status() -> str:
        rate = done / max(time.monotonic() - started, 1e-9)
        left = timedelta(seconds=round(max(total - done, 0) / rate)) if rate else "?"
        return f"{done:,.0f} of {total:,.0f} {unit}, {rate:,.0f} {unit}/s, {left} left"

    with (_bar if _bars and not _is_hushed.get() else _lines)(label, total, status) as show:

        def advance(amount: float) -> None:
            nonlocal done
            done += amount
            show(done)

        yield advance


@contextmanager
def _bar(label: str, total: float, status: Callable[[], str]) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    name = TextColumn("{task.description}", markup=False)
    columns = name, BarColumn(), TextColumn("{task.fields[status]}", markup=False)
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(label, total=total, status=status())
        yield lambda done: bar.update(task, completed=done, status=status())


@contextmanager
def _lines(label: str, total: float, status: Callable[[], str]) -> Iterator[Advance]:
    last_line = time.monotonic()

    def show(done: float) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            log.info("%s: %s", label, status())

    yield show
