import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topicmill_kernels.text.json_lines import lift_texts
from topicmill_kernels.text.spans import Strings

TEXT = st.text('a"\\/{}[]:,\n\t\x00 éж漢😀') | st.just("text")
VALUE = TEXT | st.integers() | st.lists(TEXT) | st.dictionaries(TEXT, TEXT)


def lift(lines):
    data, key = Strings.of([lines.encode()]).data, Strings.of([b"text"]).data
    texts, rest = np.empty((2, len(data) + 1), np.uint8)
    offsets = np.zeros(len(data) + 1, np.int64)
    count, size = lift_texts(data, key, texts, offsets[1:], rest)
    if count < 0:
        return None
    rows = json.loads(b"[%b]" % rest[:size][:-1].tobytes())
    found = Strings(texts, offsets[: count + 1]).tolist()
    assert all(row["text"] == "" for row in rows)
    return [row | {"text": text.decode()[:-1]} for row, text in zip(rows, found, strict=True)]


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.dictionaries(TEXT, VALUE), TEXT), max_size=4), st.booleans())
def test_lines_decode_as_the_json_module_decodes_them(pairs, escaped):
    rows = [others | {"text": text} for others, text in pairs]
    assert lift(" \r\n\n".join(json.dumps(row, ensure_ascii=escaped) for row in rows)) == rows


@pytest.mark.parametrize(
    "line",
    [
        '{"text": null, "a": "b"}',
        '{"a": {"text": "b"}}',
        '{"text": "a", "text": "b"}',
        '{"text": "a"}, {"b": 1}',
        '{"text": "a", "b":\n1}',
        '{"text": "a',
        r'{"text": "\ud83d"}',
        r'{"text": "\x41"}',
        r'{"text": "\u00g0"}',
        '["text", "a"]',
    ],
)
def test_other_lines_are_left_to_the_parser(line):
    assert lift('{"text": "fine"}\n' + line) is None
