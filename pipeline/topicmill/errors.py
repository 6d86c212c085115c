"""The error that users are meant to read, and what it must leave out."""

import errno
import re

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


class TopicmillError(ValueError):
    """Bad input or a refused request. The message names the thing, the cause and the way out."""


class Interrupted(TopicmillError):
    """Work that stopped through no fault of its input. Its progress is kept for the next try."""


def explained(error: BaseException) -> str | None:
    """A message for the user, or None for a fault of the program's own."""
    number = getattr(error, "errno", None)
    if isinstance(error, MemoryError) or number == errno.ENOMEM:
        return (
            f"out of memory{f': {error}' if str(error) else '.'}\n"
            "What was finished is intact. With more memory or fewer workers, the same command "
            "will resume.\nFewer topics, terms or slices need less."
        )
    if number in (errno.ENOSPC, errno.EDQUOT):
        return (
            f"the disk is full: {error}\n"
            "What was finished is intact. Free some space, and the same command will resume."
        )
    if type(error).__module__.startswith("botocore"):
        return f"S3 cannot be reached: {without_credentials(str(error))}"
    return str(error) if isinstance(error, TopicmillError | OSError) else None


def without_credentials(text: str) -> str:
    """`text` with no user or password in its URLs."""
    return _CREDENTIALS.sub("", text)
