"""The error that users are meant to read."""


class TopicmillError(ValueError):
    """Bad input or a refused request. The message names the thing, the cause and the way out."""
