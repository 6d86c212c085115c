"""Runs that the first release stored. The archive stands for users' data: never write it again.

Each has an LDA and a CTM of 6 topics, and was made from texts.jsonl there: `named` with its ids,
`numbered` without them, and `split` with them and in passages of 8 words.
"""

import tarfile
from pathlib import Path


def unpacked(folder):
    with tarfile.open(Path(__file__).parent / "store" / "runs-version-1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
