import bz2
import gzip
import lzma
import random

import numpy as np
import pytest

from ingest_builders import (
    KEEP_ALL,
    SHARED,
    bags,
    dump,
    needs_shared,
    page,
    random_pages,
    revision,
    saved,
)
from topicmill.corpus import ingest
from topicmill.errors import TopicmillError
from topicmill.sources.files import zstd

PAGES = random_pages(200, 150)
XML = dump(PAGES)
PACKERS = {
    "xml": bytes,
    "xml.bz2": lambda data: bz2.compress(data, 1),
    "xml.gz": gzip.compress,
    "xml.xz": lzma.compress,
    "xml.zst": zstd.compress,
}


@pytest.fixture
def run(tmp_path):
    def run(content, name="dump.xml", **settings):
        source = saved(tmp_path / name, content)
        return ingest(source, tmp_path / f"{name}.zarr", overwrite=True, **KEEP_ALL | settings)

    return run


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    return ingest(saved(folder / "dump.xml", XML), folder / "corpus", **KEEP_ALL)


@pytest.mark.parametrize("ending", PACKERS)
def test_every_compression_cut_anywhere_gives_one_corpus(run, whole, ending, monkeypatch):
    rng = random.Random(ending)
    monkeypatch.setattr(
        "topicmill.sources.ranges.cuts",
        lambda size, _: [0, *sorted(rng.sample(range(1, size), 5)), size],
    )
    assert run(PACKERS[ending](XML), f"dump.{ending}").fingerprint == whole.fingerprint


def test_utf16_with_crlf_gives_the_same_corpus(run, whole):
    windows = XML.decode().replace("\n", "\r\n").encode("utf-16")
    assert run(bz2.compress(windows), "export").fingerprint == whole.fingerprint


def test_overlapping_parts_count_once(tmp_path, whole):
    saved(tmp_path / "parts" / "wiki.xml-p1p120.bz2", bz2.compress(dump(PAGES[:120])))
    saved(tmp_path / "parts" / "wiki.xml-p91p200.bz2", bz2.compress(dump(PAGES[90:])))
    saved(tmp_path / "parts" / "wiki-index1.txt.bz2", bz2.compress(b"0:1:Page"))
    saved(tmp_path / "parts" / "SHA256SUMS", "0 wiki")
    for number, source in enumerate(["parts", "parts/*.bz2"]):
        corpus = ingest(tmp_path / source, tmp_path / str(number), **KEEP_ALL)
        assert corpus.fingerprint == whole.fingerprint
        assert corpus.manifest["source"]["skipped"]["repeated pages"] == 25


def test_of_a_repeated_page_the_newest_revision_wins(run):
    copies = [
        page(1, revisions=[revision(text, number)]) for text, number in (("old", 5), ("new", 6))
    ]
    assert bags(run(dump(copies))) == bags(run(dump(copies[::-1]))) == {1: {"new": 1}}


def test_only_articles_are_kept(run):
    def with_text(number, element):
        return page(number, revisions=[f"<revision><id>1</id>{element}</revision>"])

    corpus = run(
        dump(
            [
                page(1, "film", 'Talk: The "Movie" & more'),
                page(2, "saga", "Star Wars: Hope", head=""),
                page(3, "no", "Talk:Pear", head=""),
                page(4, "no", "Talk:Plum", head="<ns>1</ns>"),
                page(5, "no", head="<ns>0</ns><redirect />"),
                page(6, " #redirect:[[Pear]]", head=""),
                page(7, "#WEITERLEITUNG [[Birne]]", head=""),
                page(8, "#転送 [[梨]]", head=""),
                page(9, "# First [[item]]"),
                with_text(10, '<text deleted="deleted" />'),
                with_text(11, '<text bytes="52" id="9" />'),
                with_text(12, '<text bytes="0" />'),
                with_text(13, "<model>json</model><text>no</text>"),
                with_text(14, "<text><![CDATA[<b>bold</b> &amp;]]></text>"),
                with_text(
                    15, "<new><id>9</id></new><text>main</text><content><text>no</text></content>"
                ),
                page(16, "odd", head="<ns>0</ns><!-- a <note> --><new><title>no</title></new>"),
                page(17, revisions=[]),
                "<logitem><id>1</id></logitem>",
            ]
        )
    )
    assert {number: list(bag) for number, bag in bags(corpus).items()} == {
        1: ["film"], 2: ["saga"], 9: ["first", "item"], 12: [],
        14: ["bold"], 15: ["main"], 16: ["odd"],
    }  # fmt: skip
    assert corpus.documents.set_index("id").title[1] == 'Talk: The "Movie" & more'
    assert corpus.manifest["source"]["skipped"] == {
        "other namespaces": 2, "redirects": 4, "pages without text": 3, "pages not in wikitext": 1,
    }  # fmt: skip
    assert corpus.manifest["base"] == "https://example.org/wiki/Main"


def test_a_dump_without_siteinfo(run):
    pages = page(1, "pear", head="") + page(2, "no", "Template:Box", head="")
    assert bags(run(f"<mediawiki>{pages}</mediawiki>")) == {1: {"pear": 1}}


def test_the_language_comes_from_the_dump_or_the_user(run):
    xml = dump([page(1, "der the")], language="de")
    assert run(xml, stop_words="auto").vocabulary == ["the"]
    assert run(xml, stop_words="auto", language="en-GB").vocabulary == ["der"]


def test_a_current_dump_has_an_order_and_no_dates(whole):
    assert whole.time_kind == "order"
    assert (whole.times == whole.documents["id"]).all()


@pytest.mark.parametrize("step", [1, -1])
def test_a_history_gives_the_newest_text_and_the_first_date(run, step, monkeypatch):
    monkeypatch.setattr("topicmill.sources.ranges.BATCH_BYTES", 500)
    monkeypatch.setattr("topicmill.sources.ranges._SHRINK_FROM", 1000)
    monkeypatch.setattr(
        "topicmill.sources.ranges.LONGEST_RECORD", 5000
    )  # under a third of the page
    years = range(1901, 2001)
    revisions = [revision(f"year{year}", year, f"{year}-03-04T05:06:07Z") for year in years][::step]
    corpus = run(dump([page(1, revisions=revisions), page(2, "once")]))
    assert bags(corpus) == {1: {"year2000": 1}, 2: {"once": 1}}
    row = corpus.documents.set_index("id").loc[1]
    assert (row.revision, row.timestamp.year, str(row.time)) == (2000, 2000, "1901-03-04 05:06:07")


def test_a_stub_history_dates_the_pages(run, tmp_path):
    stubs = [
        page(2, revisions=[revision("", 1, f"{year}-01-01T00:00:00Z") for year in (2004, 2009)])
    ]
    history = saved(tmp_path / "stub.xml.gz", gzip.compress(dump(stubs)))
    corpus = run(dump([page(1, "one"), page(2, "two")]), history=history)
    times = dict(zip(corpus.column("id"), np.datetime_as_string(corpus.times, "Y"), strict=True))
    assert (corpus.time_kind, times) == ("date", {1: "NaT", 2: "2004"})
    assert corpus.manifest["undated_documents"] == 1


@pytest.mark.parametrize("ending", PACKERS)
def test_a_cut_file_is_an_error_unless_allowed(run, whole, ending, tmp_path):
    packed, name = PACKERS[ending](XML), f"cut.{ending}"
    for size in (len(packed) - 3, len(packed) * 4 // 5):
        with pytest.raises(TopicmillError, match=rf"(?s){name} ends .*byte.*--allow-truncated"):
            run(packed[:size], name)
    assert not (tmp_path / f"{name}.zarr").exists()
    corpus = run(packed[:size], name, allow_truncated=True)
    kept = list(bags(corpus).items())
    assert 50 < len(kept) < len(whole) and kept == list(bags(whole).items())[: len(kept)]
    assert corpus.manifest["source"]["truncated"] == [str(tmp_path / name)]


def test_a_file_cut_between_streams_is_an_error(run):
    with pytest.raises(TopicmillError, match="before </mediawiki>"):
        run(bz2.compress(XML[: XML.rindex(b"  <page>")]), "cut.xml.bz2")


@pytest.mark.parametrize("ending", ["xml.bz2", "xml.gz", "xml.xz"])
def test_a_damaged_archive_is_an_error_even_if_cuts_are_allowed(run, ending):
    packed = bytearray(PACKERS[ending](XML))
    packed[len(packed) * 2 // 3] ^= 4
    with pytest.raises(TopicmillError, match=rf"bad.{ending} is .* (byte|line) \d"):
        run(bytes(packed), f"bad.{ending}", allow_truncated=True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"<page>\n<title>Page 90<", b"<pXge>\n<title>Page 90<"),
        (b"</page>\n  <page>\n<title>Page 90<", b"<title>Page 90<"),
        (b"<id>90</id>", b"<id>ninety</id>"),
        (b"<id>90</id>", b""),
        (b"Page 90<", b"Page \0\0\0<"),
        (b"Page 90<", b"Page \xff<"),
        (b"Page 90<", b"Page &lol;<"),
        (b"{{box}}", b"&lol;"),
        (b"{{box}}", b"<a>" * 100_000),
    ],
    ids=lambda value: repr(value[:12]),
)
def test_damaged_xml_is_an_error_with_its_place(run, old, new):
    with pytest.raises(TopicmillError, match=r"dump.xml is corrupt at byte [\d,]+, in the page"):
        run(XML.replace(old, new, 1))


def test_what_is_no_dump_is_refused(run, tmp_path):
    bomb = b'<!DOCTYPE a [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>' + XML
    with pytest.raises(TopicmillError, match="declares XML entities"):
        run(bomb)
    for content in (b"", b"<html>Not found</html>"):
        with pytest.raises(TopicmillError, match="not a MediaWiki export"):
            run(content)
    with pytest.raises(TopicmillError, match=r"no article text\. Skipped: 1 redirects"):
        run(dump([page(1, "#REDIRECT [[A]]")]))
    sources = [saved(tmp_path / f"{name}.xml", dump(PAGES[:1], name=name)) for name in ("en", "de")]
    with pytest.raises(TopicmillError, match="several wikis"):
        ingest(sources, tmp_path / "both")


@needs_shared
@pytest.mark.parametrize(
    ("name", "articles"),
    [
        ("enwiki-2006-head.xml.bz2", 8589),
        ("enwiki-2022-head.xml.bz2", 139),
        ("languages/de.xml.bz2", 20),
        ("languages/ltg.xml.bz2", 903),
        ("formats/multistream.xml.bz2", 16),
        ("formats/utf16-crlf.xml.bz2", 1),
        ("formats/history-schema-0.3.xml", 1),
    ],
)
def test_real_dumps(name, articles, tmp_path):
    corpus = ingest(SHARED / "dumps" / name, tmp_path / "corpus", min_tokens=0)
    assert len(corpus) == articles
    assert not {"ref", "px", "jpg", "nbsp", "http", "thumb", "align"} & set(
        corpus.vocabulary[:2000]
    )


def test_a_stub_among_the_parts_makes_no_dates_of_last_edits(tmp_path):
    stub = page(1, revisions=[revision(""), revision("")]).replace("<text ", '<text bytes="9" ')
    sources = [saved(tmp_path / "stub.xml", dump([stub])), saved(tmp_path / "pages.xml", XML)]
    assert ingest(sources, tmp_path / "corpus").time_kind == "order"
    with pytest.raises(TopicmillError, match="--time names a table's column"):
        ingest(sources, tmp_path / "other", time="timestamp")
