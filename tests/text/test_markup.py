import json
from pathlib import Path

import pytest

from ingest_builders import prose_of, words_in
from topicmill.text.markup import plain_text
from topicmill_kernels.text.spans import Strings

CASES = Path(__file__).with_name("markup_cases.jsonl").read_text("utf-8").splitlines()


@pytest.mark.parametrize("case", [*map(json.loads, CASES)], ids=lambda case: case["case"])
def test_listed_case(case):
    words = set(words_in(prose_of(case["wikitext"]), case["language"]))
    assert words >= set(case["kept"])
    assert not words & set(case["dropped"])


@pytest.mark.parametrize(
    ("wikitext", "expected"),
    [
        # tables
        (
            '{|\n|+ style="x" | tide\n|- class=a\n| align=left | ebb || bgcolor=#fff | flow\n|}',
            "tide ebb flow",
        ),
        ("{|\n! scope=col | oak !! width='5%' | elm\n|} ash", "oak elm ash"),
        ('{{s-start}}\n| colspan="2" {{n/a}}\n| style="color:red; | fir\n{{s-end}}', "fir"),
        (":{| border=1\n| [[a b|pine]] || {{lang|de|Tanne}}\n|}", "pine tanne"),
        ('<table class="x"><tr><td valign=top>yew</td><td>box</td></tr></table>', "yew box"),
        # references and tags
        (
            "one<REF NAME=a>no</Ref >two<ref group=n/>three<references>no</references>",
            "one two three",
        ),
        ("one<ref>lost bracket two<ref>no</ref> three", "one lost bracket two three"),
        ('one<ref name="a>no</ref> two', "one two"),
        ("one <newtag size=3>two</newtag> three", "one two three"),
        ("when alpha <beta and gamma> delta", "when alpha beta and gamma delta"),
        ("<nowiki>{{kept}} [[too]]</nowiki>", "kept too"),
        ("one <math>{{</math> two }} <chem>H2O</chem><score>\\clef</score>", "one two"),
        ("one <!-- never closed\ntwo", "one two"),
        ("km<sup>two</sup> H<sub>2</sub>O", "km two h2o"),
        # templates
        ("{{Quote|brave words|Some Author}} {{cite book|title=No}}", "brave words"),
        ("{{quote box|width=9em|quote=brave {{nowrap|new}} [[earth|world]]}}", "brave new world"),
        ("{{Infobox|image=A.jpg|caption=old harbour|size=big}}", "old harbour"),
        ("{{Zitat|Text=kluge Worte|Autor=Wer}} {{Цитата|мудрі слова}}", "kluge worte мудрі слова"),
        ("{{lang-fr|bonjour}} {{transl|ar|ALA|salam}} {{{param|x}}}", "bonjour salam"),
        ("one{{citation needed} two three", "one two three"),
        ("{{Infobox\n| name = no\n | size = no\n'''One''' two", "one two"),
        ("one {{a|[[b}} two ]] three", "one two three"),
        # links
        ("[[Image:a.png|left|200x100px|alt=no words|link=No|wide river|thumb]]", "wide river"),
        ("[[Picha:a b.JPG|thumb|upright 1.5|250 px]] one", "one"),
        ("[[File:a.jpg\n|thumb\n|long caption]] one", "long caption one"),
        ("[[File:a.jpg|thumb|never closed\n\none", "never closed one"),
        ("[[Файл:а.jpg|міні|ліворуч|200пкс]][[категорія:Річки]][[画像:a.gif|サムネイル]]", ""),
        ("[[category : Rivers|key]][[zh-min-nan:Ho]][[simple:River]][[De:Fluss]]", ""),
        (
            "[[CSI: Miami]] [[Dr:Who|no]] [[wikt:sloop]] [[:de:Fluss|stream]]",
            "csi miami sloop stream",
        ),
        ("[[:Category:Rivers]] [[Pipe trick|]]", "rivers pipe trick"),
        ("[[Category:Unclosed\none", "one"),
        ("<gallery>\nA.jpg|red [[dune]]\nFile:B.png|alt=no|sand</gallery>one", "red dune sand one"),
        ("<gallery>\nA.jpg|dune\n\none", "dune one"),
        ("<gallery>\nA.jpg|dune\n\nB.jpg\n</gallery>one", "dune one"),
        ("<imagemap>\nFile:A.jpg|thumb|dune\npoly 1 2 3 [[No]]\n</imagemap>", "dune"),
        ("<gallery>\nA.jpg|dune\n==Head==\none", "dune head one"),
        ("[//example.org/a one] [ftp://example.org two] www.example.org/no three", "one two three"),
        # lines
        ("==History==\none\n== External links ==\n* two\n=== See also===", "history one two"),
        ("''Titanic'''s '''''bow''''' moon'''light'''", "titanic bow moonlight"),
        (
            "&Eacute;cole &#x3b1;&beta; one&unknown;two &amp; three&nbsp four",
            "école αβ one two three four",
        ),
        ("__TOC__ __KEIN_INHALTSVERZEICHNIS__ __БЕЗ_ЗМІСТУ__ snake_case", "snake case"),
        ("one ISBN 978-3-16-148410-0, ISBN: 0813123496", "one"),
        ("-{H|zh-cn:no;}- -{A|zh-cn:one; zh-tw:no}- -{two}-", "one two"),
    ],
)
def test_exactly_the_prose_is_left(wikitext, expected):
    assert " ".join(words_in(prose_of(wikitext))) == expected
    assert " ".join(words_in(prose_of(wikitext.replace("\n", "\r\n")))) == expected


def test_a_wikis_own_namespaces_are_known_in_any_case():
    namespaces = ((6, "Ẹ̀dà"), (14, "Санат"), (4, "Жоба"))
    text = prose_of("[[санат:Өзен]][[Ẹ̀dà:odo|thumb|one]] [[Жоба:two]]", namespaces)
    assert words_in(text) == ["one", "two"]


def test_broken_markup_stays_within_its_page():
    pages = [b"{{open [[link <ref> <!-- <gallery>", b"", b"one }} ]] </ref> --> two"]
    assert words_in(plain_text(Strings.of(pages)).tolist()[2].decode()) == ["one", "two"]


@pytest.mark.parametrize(
    "unit",
    [
        "{{",
        "[[",
        "{{quote|a",
        "[[a|",
        "<ref>",
        "<ref",
        "<!--",
        "<gallery>",
        '<b"',
        "-{",
        "{|",
        "'''",
        "&a",
        "__A",
        '|a="',
        "[[File:a.jpg|\n",
    ],
)
def test_prose_survives_a_megabyte_of_one_construct(unit):
    """A quadratic kernel would take minutes here."""
    repeats = 1_000_000 // len(unit)
    closing = {"{{": "}}", "[[": "]]"}.get(unit[:2], "")
    for body in (unit * repeats, unit * repeats + closing * repeats):
        words = words_in(prose_of(f"before\n\n{body}\n\n== Heading ==\nafter"))
        assert (words[0], words[-1]) == ("before", "after")
