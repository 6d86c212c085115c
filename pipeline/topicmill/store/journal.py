"""What a draft's finished tasks returned, so that an interrupted stage need not repeat them."""

import io
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicmill.store.location import Location

JOURNAL = "journal"
Entry = Mapping[str, NDArray[Any]]


class Journal:
    """Each entry is a .npz file, which has checksums and no pickles."""

    def __init__(self, draft: str) -> None:
        self._folder = Location(draft) / JOURNAL

    def entries(self) -> list[str]:
        return [name.removesuffix(".npz") for name in self._folder.names() if name.endswith(".npz")]

    def write(self, name: str, entry: Entry) -> None:
        content = io.BytesIO()
        np.savez(content, **entry)  # type: ignore[arg-type]
        (self._folder / f"{name}.npz").write(content.getvalue())

    def read(self, name: str) -> Entry | None:
        """None if it is absent or damaged, in which case the task runs again."""
        try:
            with zipfile.ZipFile(io.BytesIO((self._folder / f"{name}.npz").read() or b"")) as entry:
                return {
                    member.removesuffix(".npy"): np.load(io.BytesIO(entry.read(member)))
                    for member in entry.namelist()
                }
        except (zipfile.BadZipFile, NotImplementedError, EOFError):
            return None

    def clear(self) -> None:
        self._folder.remove()
