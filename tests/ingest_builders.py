"""Small dumps and tables for the tests of ingest, and ways to look into a corpus."""

import random
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

from topicmill.text.markup import plain_text
from topicmill.text.tokenizer import Tokenizer, encode
from topicmill.text.word_table import from_lines
from topicmill_kernels.text.spans import Strings

SHARED = Path(__file__).parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is absent")

KEEP_ALL = {"min_tokens": 0, "min_df": 1, "max_df": 1, "stop_words": "none"}
NAMESPACES = {0: "", 1: "Talk", 6: "File", 14: "Category"}


def revision(text, number=1, time="2020-01-01T00:00:00Z"):
    return (
        f"<revision><id>{number}</id><timestamp>{time}</timestamp>"
        "<contributor><username>Bot</username><id>7</id></contributor>"
        f'<text xml:space="preserve">{escape(text)}</text></revision>\n'
    )


def page(number, text="", title=None, *, head="<ns>0</ns>", revisions=None):
    title = escape(title or f"Page {number}")
    body = revision(text, number + 1000) if revisions is None else "".join(revisions)
    return f"  <page>\n<title>{title}</title>{head}<id>{number}</id>\n{body}  </page>\n"


def dump(pages, language="en", namespaces=NAMESPACES, name="testwiki"):
    spaces = "".join(f'<namespace key="{n}">{space}</namespace>' for n, space in namespaces.items())
    return (
        f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="{language}">\n'
        f"<siteinfo><dbname>{name}</dbname><base>https://example.org/wiki/Main</base>"
        f"<namespaces>{spaces}</namespaces></siteinfo>\n{''.join(pages)}</mediawiki>\n"
    ).encode()


def random_texts(count, length, seed=0):
    """Zipfian words, some of them beyond ASCII."""
    rng = random.Random(seed)
    words = [
        "".join(rng.choices("abcdefghijklmnoprstuéж", k=rng.randint(2, 11))) for _ in range(3000)
    ]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return [
        " ".join(rng.choices(words, weights, k=rng.randint(1, 2 * length))) for _ in range(count)
    ]


def random_pages(count, length, seed=0):
    return [
        page(number, "#REDIRECT [[A]]") if number % 7 == 0 else page(number, f"{{{{box}}}} {text}")
        for number, text in enumerate(random_texts(count, length, seed), 1)
    ]


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def bags(corpus):
    """Each document's {term: count}, by its id, in the source's order."""
    matrix, ids = corpus.to_scipy(), corpus.column("id").tolist()
    return {
        ids[row]: {
            corpus.vocabulary[term]: int(count)
            for term, count in zip(matrix[row].indices, matrix[row].data, strict=True)
        }
        for row in range(len(corpus))
    }


def words_in(text, language="en"):
    tokenizer = Tokenizer(language)
    ids = tokenizer.tokens(encode([text])).ids
    words = from_lines(tokenizer.words.lines())
    return [words[i] for i in ids if i >= 0]


def prose_of(wikitext, namespaces=()):
    return plain_text(Strings.of([wikitext.encode()]), namespaces).tolist()[0].decode()
