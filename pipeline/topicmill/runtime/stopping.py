"""A request to stop at the next point from which work can resume."""

from topicmill.errors import Interrupted

_reason: Interrupted | None = None


def request(reason: Interrupted) -> None:
    global _reason
    _reason = _reason or reason


def is_requested() -> bool:
    return _reason is not None


def stop_if_requested() -> None:
    if _reason is not None:
        raise _reason
