"""Scratch files through which workers exchange records, so that no shuffle passes through memory.

A file is the place of each record and of its end, as int64, and then the records.
"""

from collections.abc import Sequence

import numpy as np

from topicmill.store.location import Location
from topicmill_kernels.text.spans import Strings

SCRATCH = "scratch"


def write_spill(corpus: str, name: str, records: Strings) -> None:
    folder = Location(corpus) / SCRATCH
    folder.fs.makedirs(folder.path, exist_ok=True)
    with folder.fs.open(f"{folder.path}/{name}", "wb") as file:
        file.write((records.offsets + records.offsets.nbytes).astype("<i8").tobytes())
        file.write(records.data.data)


def read_spills(corpus: str, wanted: Sequence[tuple[str, int, int]]) -> list[Strings]:
    """Records start to stop - 1 of each (name, start, stop)."""
    folder = Location(corpus) / SCRATCH
    paths = [f"{folder.path}/{name}" for name, _, _ in wanted]

    def fetch(spans: list[tuple[int, int]]) -> list[bytes]:
        needed = [i for i, (start, stop) in enumerate(spans) if start < stop]
        starts, stops = ([spans[i][edge] for i in needed] for edge in (0, 1))
        chunks = folder.fs.cat_ranges([paths[i] for i in needed], starts, stops, on_error="raise")
        found = dict(zip(needed, chunks, strict=True))
        for i, chunk in found.items():
            if isinstance(chunk, Exception) or len(chunk) != spans[i][1] - spans[i][0]:
                raise OSError(f"the scratch file {wanted[i][0]} in {folder} was lost or cut short")
        return [found.get(i, b"") for i in range(len(spans))]

    heads = fetch([(8 * start, 8 * stop + 8) for _, start, stop in wanted])
    places = [np.frombuffer(head, "<i8") for head in heads]
    bodies = fetch([(int(offsets[0]), int(offsets[-1])) for offsets in places])
    return [
        Strings(np.frombuffer(body, np.uint8), offsets - offsets[0])
        for body, offsets in zip(bodies, places, strict=True)
    ]


def remove_spills(corpus: str) -> None:
    (Location(corpus) / SCRATCH).remove()
