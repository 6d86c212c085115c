import bz2
import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest_builders import dump, random_pages, saved
from topicmill.corpus.listing import find_files
from topicmill.errors import TopicmillError
from topicmill.sources import bzip2
from topicmill.sources.parts import Notes
from topicmill.sources.ranges import ByteRange

XML = dump(random_pages(300, 200))


def streams(data, size):
    return b"".join(bz2.compress(data[i : i + size], 1) for i in range(0, len(data), size))


def read(path, cuts=(), marker=b"<page>"):
    [file] = find_files(str(path))
    edges = [0, *sorted({cut % file.size for cut in cuts} - {0}), file.size]
    ranges = (ByteRange(file, start, stop) for start, stop in pairwise(edges))
    return [bytes(found.data) for part in ranges for found in part.records(marker, Notes())]


@pytest.fixture(scope="module")
def packings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packings")
    contents = [XML, bz2.compress(XML, 1), streams(XML, 7001) + bz2.compress(b"")]
    return [saved(folder / f"{i}.xml", content) for i, content in enumerate(contents)]


@settings(derandomize=True, deadline=None, database=None, max_examples=40)
@given(st.lists(st.integers(0, 10**6), max_size=12), st.sampled_from([b"<page>", b"\n"]))
def test_any_cuts_give_every_record_once(packings, cuts, marker):
    for path in packings:
        batches = read(path, cuts, marker)
        assert b"".join(batches) == XML
        assert all(batch.startswith(marker) for batch in batches[1:])


def test_cuts_at_every_byte_and_streams_shorter_than_a_marker(tmp_path, monkeypatch):
    monkeypatch.setattr("topicmill.sources.ranges.BATCH_BYTES", 4)
    data = b"head<page>one<page><page>three<pa ge></page>"
    for content in (data, streams(data, 2)):
        batches = read(saved(tmp_path / "tiny.xml", content), range(len(content)))
        assert batches == [b"head", b"<page>one", b"<page>", b"<page>three<pa ge></page>"]


@pytest.mark.parametrize("mark", [0x314159265359, 0x177245385090])
def test_a_mark_inside_a_block_is_passed_over(tmp_path, mark):
    """A block's header has a bit for each byte that it uses, so chosen bytes spell a mark there."""
    alphabet = [32 + bit for bit in range(48) if mark >> 47 - bit & 1]
    rng = random.Random(0)
    data = b"\n".join(bytes(rng.sample(alphabet, 9)) for _ in range(35_000))
    packed = bz2.compress(data, 1)
    assert len(bzip2._find_marks(packed)) == 4 * 2 + 1
    path = saved(tmp_path / "marks.bz2", packed)
    false_starts = [bit // 8 for bit, _ in bzip2._find_marks(packed)[1::2]]
    for cuts in ([], false_starts, [start - 1 for start in false_starts]):
        assert b"".join(read(path, cuts, b"\n")) == data


@pytest.mark.parametrize("packing", [1, 2])
def test_no_flipped_bit_changes_what_is_read(packings, tmp_path, packing):
    packed, rng = packings[packing].read_bytes(), random.Random(packing)
    marks = [bit for bit, _ in bzip2._find_marks(packed)]
    bits = [bit + rng.randrange(48) for bit in [*marks[:6], *marks[-4:]]]
    for bit in bits + rng.sample(range(32, 8 * len(packed)), 20):
        damaged = bytearray(packed)
        damaged[bit // 8] ^= 0x80 >> bit % 8
        path = saved(tmp_path / f"{bit}.xml.bz2", bytes(damaged))
        for cuts in ([], [bit // 8 - 9, *rng.sample(range(len(packed)), 3)]):
            try:
                found = b"".join(read(path, cuts))
            except TopicmillError as error:
                assert path.name in str(error) and "byte" in str(error)
            else:
                assert found == XML and bit not in bits
