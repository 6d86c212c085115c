"""Which code is running, so that unfinished work goes on only under the code that began it."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path


@cache
def code_version() -> str:
    """A hash of the source. Unlike a version number, it cannot be left the same by mistake."""
    source = hashlib.sha256()
    for package in "topicmill", "topicmill_kernels":
        for module in sorted(Path(str(files(package))).rglob("*.py")):
            source.update(module.read_bytes())
    return source.hexdigest()[:16]
