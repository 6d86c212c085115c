"""Whether a source is the one that a corpus was made from. Its content decides, not its path."""

import hashlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from topicmill.sources.files import SourceFile
from topicmill.sources.parts import Fields
from topicmill.store.manifests import Manifest, digest

_FILES_IN_TASK = 256


@dataclass(frozen=True)
class Identity:
    """`labels` are what else reading takes from the source: its format, and text files' names.

    `index` names the values of `rows` that were a DataFrame's index.
    """

    labels: Sequence[str]
    files: Sequence[SourceFile]
    rows: Sequence[Fields]
    index: Sequence[str]

    @cached_property
    def digest(self) -> str:
        step = 1 + min(len(self.files) // 64, _FILES_IN_TASK)
        runs = (self.files[i : i + step] for i in range(0, len(self.files), step))
        with ThreadPoolExecutor() as pool:
            hashes = pool.map(lambda run: [file.content_hash() for file in run], runs)
            contents = [content for run in hashes for content in run]
        return digest([list(self.labels), contents, self._hash_of_rows()])

    def is_source_of(self, corpus: Manifest) -> bool:
        stored = corpus["recipe"]["source"]
        return stored == self.digest or (
            stored == self._digest_of_listing() and not self._changed_after(corpus["created"])
        )

    def _digest_of_listing(self) -> str:
        """What the corpora of the first release hold: files' paths, sizes and times."""
        listing = [(file.name, file.size, file.version) for file in self.files]
        return digest([self._hash_of_rows(without=self.index), listing])

    def _changed_after(self, created: str) -> bool:
        """An edit can keep a file's time of modification, but not that of its status change."""
        end = datetime.fromisoformat(created).timestamp() + 1  # it is in whole seconds
        local = (file.path for file in self.files if "file" in file.fs.protocol)
        return any(os.stat(path).st_ctime >= end for path in local)

    def _hash_of_rows(self, without: Sequence[str] = ()) -> str:
        rows = hashlib.sha256()
        for row in self.rows:
            for name, value in row.items():
                if name not in without:
                    rows.update(f"{name}\0{value}\0".encode(errors="replace"))
        return rows.hexdigest()
