"""Put breaks between the words of scripts that are written without spaces."""

import numpy as np
from icu4py.breakers import WordBreaker

from topicmill_kernels.text.spans import Positions, Strings, gather, offsets_of
from topicmill_kernels.text.words import find_unspaced
from topicmill_kernels.vector.arrays import Bytes

WORD_BREAK = "\x1f"


def segment(texts: Strings, roles: Bytes, edges: Positions) -> Strings:
    """Cut runs of Chinese, Japanese, Thai, Lao, Khmer and Burmese by ICU's dictionaries.

    edges: as long as the texts, to work in.
    """
    edges = edges[: find_unspaced(texts.data, roles, edges)]
    if not len(edges):
        return texts
    runs = b"\n".join(gather(texts.data, edges[::2], edges[1::2]).tolist())
    pieces = WordBreaker(runs.decode(errors="replace") + "\n", "und")
    cut = Strings.lines((WORD_BREAK + WORD_BREAK.join(pieces)).encode())
    # Alternate between the text around the runs and the runs as cut, less their newlines.
    starts, stops = np.empty((2, len(edges) + 1), np.int64)
    starts[::2], stops[::2] = np.append(0, edges[1::2]), np.append(edges[::2], len(texts.data))
    starts[1::2] = cut.offsets[:-1] + len(texts.data)
    stops[1::2] = cut.offsets[1:] + len(texts.data) - 1
    spliced = gather(np.concatenate((texts.data, cut.data)), starts, stops)
    growth = offsets_of(np.diff(cut.offsets) - 1 - (edges[1::2] - edges[::2]))
    runs_before = np.searchsorted(edges[::2], texts.offsets)
    return Strings(spliced.data, texts.offsets + growth[runs_before])
