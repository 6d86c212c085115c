"""The error that users are meant to read, and what it must leave out."""

import re

_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


class TopicmillError(ValueError):
    """Bad input or a refused request. The message names the thing, the cause and the way out."""


class Interrupted(TopicmillError):
    """Work that stopped through no fault of its input. Its progress is kept for the next try."""


def without_credentials(text: str) -> str:
    """`text` with no user or password in its URLs."""
    return _CREDENTIALS.sub("", text)
