"""MediaWiki's XML exports: dumps, their parts, histories and Special:Export."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import mwxml
import numpy as np

from topicmill.errors import TopicmillError
from topicmill.sources.files import SourceFile
from topicmill.sources.parts import WHEN, Fields, Notes, TextBatch
from topicmill.sources.ranges import ByteRange, Records
from topicmill_kernels.text import pages as column
from topicmill_kernels.text.pages import scan_pages, unescape
from topicmill_kernels.text.spans import Positions, Strings

_ROOT = re.compile(r"<mediawiki\b[^>]*>")
_SITEINFO = re.compile(r"<siteinfo>.*?</siteinfo>", re.DOTALL)
_CANONICAL_NAMESPACES = {
    1: "Talk", 2: "User", 3: "User talk", 4: "Wikipedia", 5: "Wikipedia talk", 6: "File",
    7: "File talk", 8: "MediaWiki", 10: "Template", 11: "Template talk", 12: "Help", 14: "Category",
}  # fmt: skip
_REVISION = re.compile(rb"<revision>.*?</revision>", re.DOTALL)
_TIMESTAMP = re.compile(rb"<timestamp>([^<]*)|$")
_WITHHELD = re.compile(rb"""\s(deleted=|id=|bytes=["'][1-9])""")
_HASH_WORD_LINK = re.compile(rb"\s*(?:#|\xef\xbc\x83) ?([^\s\[:]{2,60})\s*:?\s*\[\[")
_REDIRECT_WORDS = (
    "redire", "weiterleitung", "rinvi", "doorverwijzing", "omdirigering", "patrz", "przekieruj",
    "ohjaus", "yönlendir", "přesměruj", "alih", "перенапр", "ανακατ",
)  # fmt: skip
_MALFORMED = (ElementTree.ParseError, mwxml.errors.MalformedXML, ValueError, TypeError)


@dataclass(frozen=True)
class Site:
    """What a dump's header says of its wiki."""

    name: str | None
    base: str | None
    language: str | None
    namespaces: tuple[tuple[int, str], ...]

    @classmethod
    def of(cls, file: SourceFile) -> "Site":
        header = file.head().partition("<page>")[0]
        if "<!ENTITY" in header:
            raise TopicmillError(f"{file.name} declares XML entities, which no real dump does.")
        root = _ROOT.search(header)
        if root is None:
            raise TopicmillError(
                f"{file.name} is not a MediaWiki export: it does not start with <mediawiki>."
            )
        found = _SITEINFO.search(header)
        try:
            info = _parse((found[0] if found else "<siteinfo/>").encode()).site_info
        except (*_MALFORMED, AssertionError) as error:
            raise file.corrupt("in its <siteinfo>", str(error)) from None
        namespaces = {space.id: space.name for space in info.namespaces or ()}
        language = re.search(r"""xml:lang=["']([\w-]+)""", root[0])
        names = tuple((namespaces or _CANONICAL_NAMESPACES).items())
        return cls(info.dbname, info.base, language[1] if language else None, names)


@dataclass(frozen=True)
class DumpPart:
    """The articles that start in a byte range, each in its newest revision."""

    source: ByteRange
    site: Site

    @property
    def size(self) -> int:
        return self.source.stop - self.source.start

    def read(self, notes: Notes) -> Iterator[TextBatch]:
        for records, pages in self._pages(notes):
            xml = records.data
            articles, fields = self._describe(records, self._candidates(xml, pages, notes), notes)
            if fields:
                yield TextBatch(_texts(records, articles), fields)

    def creation_times(self) -> tuple[Positions, list[str]]:
        """Each page's id and the time of its first revision, with or without text."""
        ids, times = [], []
        for records, pages in self._pages(Notes()):
            for row in pages[
                (pages[:, column.REVISIONS] > 0) & _may_be_article(records.data, pages)
            ]:
                try:
                    ids.append(int(_content(records.data, row, column.PAGE_ID)))
                except ValueError:
                    raise _malformed(records, row[column.TITLE], "a page has no id") from None
                times.append(_content(records.data, row, column.FIRST_TIME).decode())
        return np.array(ids, np.int64), times

    def _pages(self, notes: Notes) -> Iterator[tuple[Records, Positions]]:
        file = self.source.file
        for records in self.source.records(b"<page>", notes, _first_and_newest):
            xml = records.data
            is_closed = xml[-4096:].rstrip().endswith(b"</mediawiki>")
            if records.is_last and not is_closed:
                if not self.source.allow_truncated:
                    raise file.truncated(f"at byte {file.size:,}, before </mediawiki>")
                notes.truncated.add(file.name)
                del xml[xml.rfind(b"</page>") + 7 if b"</page>" in xml else 0 :]
            if file.splits and not file.compression:  # no checksum has vouched for these bytes
                _check_characters(records)
            pages = np.zeros((len(xml) // 64 + 4, column.COLUMNS), np.int64)
            work = np.zeros((3, 64), np.int64)
            count, fault, is_open = scan_pages(np.frombuffer(xml, np.uint8), pages, work)
            if fault >= 0 or is_open:
                raise _malformed(
                    records, len(xml) if is_open else fault, "its XML tags do not nest"
                )
            yield records, pages[:count]

    def _candidates(self, xml: bytearray, pages: Positions, notes: Notes) -> list[list[int]]:
        """Drop what plainly is no article, since the XML parser is slow by the page."""
        in_main = _may_be_article(xml, pages)
        notes.skipped["other namespaces"] += int((~in_main).sum())
        is_marked = pages[:, column.REDIRECT] > 0
        notes.skipped["redirects"] += int((in_main & is_marked).sum())
        candidates = []
        for row in pages[in_main & ~is_marked].tolist():
            if is_redirect(xml, row[column.TEXT], row[column.TEXT + 1]):
                notes.skipped["redirects"] += 1
            else:
                candidates.append(row)
        return candidates

    def _describe(
        self, records: Records, rows: list[list[int]], notes: Notes
    ) -> tuple[list[list[int]], list[Fields]]:
        """Parse each page with mwxml, less its revisions, which the scan has already found."""
        xml = records.data
        # Old schemas have no <ns>, and mwxml then finds the namespace in the title.
        spaces = "".join(
            f'<namespace key="{number}">{escape(name)}</namespace>'
            for number, name in self.site.namespaces
            * any(not row[column.NAMESPACE] for row in rows)
        )
        header = f"<siteinfo><namespaces>{spaces}</namespaces></siteinfo>".encode()
        pages = iter(_parse(b"".join([header, *(_outline(xml, row) for row in rows)])))
        articles, fields = [], []
        for row in rows:
            try:
                page = next(pages)
                revision = int(_content(xml, row, column.REVISION_ID) or 0)
            except (*_MALFORMED, AttributeError) as error:
                raise _malformed(records, row[column.TITLE], f"a bad page ({error})") from None
            if page.namespace != 0:
                notes.skipped["other namespaces"] += 1
            elif _lacks_text(xml, *row[column.TEXT : column.TEXT + 2]):
                notes.skipped["pages without text"] += 1
            elif _content(xml, row, column.MODEL) not in (b"wikitext", b""):
                notes.skipped["pages not in wikitext"] += 1
            elif not 0 <= page.id < 1 << 63 or not 0 <= revision < 1 << 63:
                raise _malformed(records, row[column.TITLE], "an id is out of range")
            else:
                articles.append(row)
                notes.has_history |= row[column.REVISIONS] > 1
                fields.append(
                    {
                        "id": page.id,
                        "title": page.title,
                        "revision": revision,
                        "timestamp": _content(xml, row, column.TIME).decode(),
                        WHEN: _content(xml, row, column.FIRST_TIME).decode(),
                    }
                )
        return articles, fields


def _parse(elements: bytes) -> mwxml.Dump:
    return mwxml.Dump.from_file(io.BytesIO(b"<mediawiki>%b</mediawiki>" % elements))


def _content(xml: bytearray, row: list[int], element: int) -> bytes:
    return bytes(xml[row[element] : row[element + 1]])


def _outline(xml: bytearray, row: list[int]) -> bytes:
    return b"<page><title>%b</title>%b<id>%b</id></page>" % (
        _content(xml, row, column.TITLE),
        b"<ns>0</ns>" if row[column.NAMESPACE] else b"",
        _content(xml, row, column.PAGE_ID),
    )


def _may_be_article(xml: bytearray, pages: Positions) -> np.ndarray:
    starts, stops = pages[:, column.NAMESPACE], pages[:, column.NAMESPACE + 1]
    return (starts == 0) | ((stops == starts + 1) & (np.frombuffer(xml, np.uint8)[starts] == 48))


def _lacks_text(xml: bytearray, start: int, stop: int) -> bool:
    """Whether the text is deleted, or left out as in a stub dump. A blank page is an article."""
    if start < stop:
        return False
    return start == 0 or bool(_WITHHELD.search(xml, xml.rfind(b"<", 0, start), start))


def is_redirect(xml: bytearray, start: int, stop: int) -> bool:
    """Old schemas mark none. Each wiki has its own word, which is nearly always in capitals."""
    found = _HASH_WORD_LINK.match(xml, start, stop)
    if found is None:
        return False
    word = found[1].decode(errors="replace")
    is_shouted = word == word.upper() and xml[found.start(1) - 1] != 32 and not word.isdigit()
    return is_shouted or word.lower().startswith(_REDIRECT_WORDS)


def _texts(records: Records, rows: list[list[int]]) -> Strings:
    xml = records.data
    spans = [row[column.TEXT : column.TEXT + 2] for row in rows]
    for span in spans:
        if xml.find(b"<", *span) >= 0:  # CDATA, from some other exporter: write it the usual way
            try:
                element = ElementTree.fromstring(b"<text>%b</text>" % bytes(xml[slice(*span)]))
            except ElementTree.ParseError as error:
                raise _malformed(records, span[0], str(error)) from None
            span[0] = len(xml)
            xml += escape("".join(element.itertext())).encode()
            span[1] = len(xml)
    starts, stops = np.array(spans, np.int64).T.copy()
    out, offsets = np.empty((stops - starts).sum(), np.uint8), np.zeros(len(rows) + 1, np.int64)
    fault = unescape(np.frombuffer(xml, np.uint8), starts, stops, out, offsets[1:])
    if fault >= 0:
        raise _malformed(records, fault, "it has an entity that XML does not define")
    return Strings(out[: offsets[-1]], offsets)


def _check_characters(records: Records) -> None:
    if (zero := records.data.find(0)) >= 0:
        raise _malformed(records, zero, "it has zero bytes, as an unfinished download does")
    try:
        records.data.decode()
    except UnicodeDecodeError as error:
        raise _malformed(records, error.start, "its bytes are not UTF-8") from None


def _malformed(records: Records, offset: int, cause: str) -> TopicmillError:
    start = records.data.rfind(b"<title>", 0, offset)
    title = records.data[start + 7 : start + 300].partition(b"<")[0].decode(errors="replace")
    page = f", in the page {title!r}" if start >= 0 else ""
    return records.source.file.corrupt(records.place(int(offset)) + page, cause)


def _first_and_newest(page: bytearray) -> bytearray:
    """Drop the other revisions of a page that is still being read: a history can be gigabytes."""
    revisions = list(_REVISION.finditer(page, 0, page.rfind(b"</revision>") + 11))
    if len(revisions) < 3:
        return page
    by_time = sorted(revisions, key=lambda found: _TIMESTAMP.findall(found[0][:1000])[0])
    kept = by_time[0][0] + by_time[-1][0]
    return page[: revisions[0].start()] + kept + page[revisions[-1].end() :]
