"""Compare our prose with mwparserfromhell's plain text, word by word, on a dump.

Each word that only one side has is put down to the innermost markup that holds it.

    python scripts/compare_markup.py DATA/dumps/enwiki-2022-head.xml.bz2
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator

import mwparserfromhell
from mwparserfromhell import nodes

from topicmill.corpus.listing import find_files
from topicmill.sources.formats import plan_dumps
from topicmill.sources.parts import Notes, TextBatch
from topicmill.text.markup import plain_text
from topicmill.text.tokenizer import Tokenizer, encode
from topicmill.text.word_table import from_lines

PROSE = "prose"


def words_of(text: str) -> Counter[str]:
    tokenizer = Tokenizer("en")
    ids = tokenizer.tokens(encode([text])).ids
    words = from_lines(tokenizer.words.lines())
    return Counter(words[i] for i in ids[ids >= 0].tolist())


def places(code: mwparserfromhell.wikicode.Wikicode, place: str) -> Iterator[tuple[str, str]]:
    """Each piece of the source, with the construct that it is in. References own all theirs."""
    for node in code.nodes:
        if isinstance(node, nodes.Tag) and str(node.tag).lower() == "ref":
            yield "<ref>", str(node)
        elif isinstance(node, nodes.Tag) and str(node.tag) in (
            "math",
            "gallery",
            "imagemap",
            "pre",
        ):
            yield f"<{node.tag}>", str(node)
        elif isinstance(node, nodes.Tag):
            yield "attributes", " ".join(map(str, node.attributes))
            yield from places(node.contents, "table" if node.tag == "table" else place)
        elif isinstance(node, nodes.Template):
            yield "template", str(node)
        elif isinstance(node, nodes.Heading):
            yield "heading", str(node)
        elif isinstance(node, nodes.Wikilink) and ":" in node.title[:10]:
            yield f"[[{str(node.title).partition(':')[0].strip().capitalize()}:]]", str(node)
        else:
            yield place, mwparserfromhell.parse(node).strip_code()


def main(path: str) -> None:
    plan = plan_dumps(find_files(path), 1, allow_truncated=False)
    assert plan.site is not None
    totals: Counter[str] = Counter()
    only: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for batch in (batch for part in plan.parts for batch in part.read(Notes())):
        assert isinstance(batch, TextBatch)
        cleaned = plain_text(batch.texts, plan.site.namespaces).tolist()
        for wikitext, prose in zip(batch.texts.tolist(), cleaned, strict=True):
            code = mwparserfromhell.parse(wikitext.decode())
            ours, theirs = words_of(prose.decode()), words_of(code.strip_code())
            totals.update(ours=ours.total(), theirs=theirs.total(), both=(ours & theirs).total())
            texts = defaultdict(list)
            for place, text in places(code, PROSE):
                texts[place].append(text)
            inside = {place: words_of("\n".join(found)) for place, found in texts.items()}
            for side, extra in (("theirs", theirs - ours), ("ours", ours - theirs)):
                likeliest = {"<ref>" if side == "theirs" else "template": -1, PROSE: 1}
                likeliest.setdefault("<ref>", 2)
                for place in sorted(inside, key=lambda name: (likeliest.get(name, 0), name)):
                    only[side, place] += (found := extra & inside[place])
                    extra -= found
                only[side, "words joined or cut apart"] += extra
    print("words: {ours:,} ours, {theirs:,} theirs, {both:,} in both".format(**totals))
    for (side, place), words in sorted(only.items(), key=lambda x: (x[0][0], -x[1].total())):
        if words.total() >= 10:
            commonest = " ".join(word for word, _ in words.most_common(12))
            print(f"only {side:6} {words.total():7,} {place:26} {commonest}")


if __name__ == "__main__":
    main(sys.argv[1])
