import re
import unicodedata

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from topicmill.text.alphabet import roles
from topicmill.text.word_table import WordTable, as_lines, from_lines, hash_lines
from topicmill_kernels.text.spans import Strings, gather
from topicmill_kernels.text.words import find_edges, number_spans, pick_words

ASCII = st.text("azAZ09/@[`{ ,", min_size=70, max_size=150)
ANY_SCRIPT = st.text("aZéЖ9٣ '’-.,\n\u0301কি漢𠀀😀", min_size=1, max_size=30)


def slow_words(text):
    classes = "".join("M" if c in "'’" else unicodedata.category(c)[0] for c in text)
    found = re.finditer("[LN][LNM]*", classes)
    return [text[slice(*match.span())] for match in found if match[0][0] == "L"]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(ASCII | ANY_SCRIPT, max_size=5).map("".join))
def test_words_are_those_of_a_slow_reference(text):
    data = Strings.of([text.encode()]).data
    edges = np.empty(len(data) + 2, np.int64)
    starts, stops = np.empty((2, find_edges(data, roles("en"), edges)), np.int64)
    count = pick_words(data, roles("en"), edges, starts, stops)
    found = gather(data, starts[:count], stops[:count]).tolist()
    assert [word.decode() for word in found] == slow_words(text)


def test_a_growing_table_numbers_strings_as_a_dict_does():
    rng = np.random.default_rng(0)
    words = ["ab"[i % 2] * (i % 40) + str(i) for i in rng.integers(0, 5000, 20_000)] + [
        "",
        "é" * 90_000,
    ]
    table, expected = WordTable(), {}
    assert table.number_lines(as_lines(words)).tolist() == [
        expected.setdefault(word, len(expected)) for word in words
    ]
    assert from_lines(table.lines()) == list(expected)
    assert table.number_lines(as_lines(["absent", words[0]]), add=False).tolist() == [-1, 0]


def test_long_strings_with_one_hash_stay_apart():
    lines = as_lines(["a rather long word", "a rather long wore", "a rather long word"])
    table = np.zeros((64, 3), np.uint64), np.zeros(99, np.uint8), np.zeros(9, np.int64)
    ids, hashes = np.empty(3, np.int32), np.full(3, 7, np.uint64)
    number_spans(
        lines.data, lines.offsets[:-1], lines.offsets[1:] - 1, hashes, *table, 0, True, ids
    )
    assert ids.tolist() == [0, 1, 0]


def test_the_hash_that_partitions_stored_terms_is_as_documented():
    def slow_hash(word):
        value = 0
        for start in range(0, max(len(word), 16), 8):
            value ^= int.from_bytes(word[start : start + 8], "little")
            value = value * 0x9E3779B97F4A7C15 % 2**64
            value = (value ^ value >> 32) * 0x9E3779B97F4A7C15 % 2**64
        return value

    words = ["", "a", "eightish", "ninetyish", "довгелезнеслово"]
    assert hash_lines(as_lines(words)).tolist() == [slow_hash(word.encode()) for word in words]
