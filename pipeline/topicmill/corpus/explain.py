"""Why a word is, or is not, in a corpus's vocabulary."""

from dataclasses import dataclass

from topicmill.corpus.totals import partition_of
from topicmill.settings.formats import format_named
from topicmill.store.corpus import Corpus
from topicmill.store.corpus_unpruned import TermTotals, has_unpruned
from topicmill.text.terms import TermRule
from topicmill.text.tokenizer import Tokenizer, encode, phrase_table
from topicmill.text.word_table import WordTable, as_lines, from_lines
from topicmill_kernels.text.spans import Strings


@dataclass(frozen=True)
class Finding:
    """`documents` and `tokens` count the term in the kept documents, where that is known."""

    word: str
    kept: bool
    reason: str
    documents: int | None = None
    tokens: int | None = None


def explain(corpus: Corpus, text: str) -> list[Finding]:
    """A finding for each word that the corpus's tokenizer sees in `text`."""
    if format_named(corpus.manifest["source"]["format"]).is_counts:
        return [_explain_word(corpus, " ".join(text.split()))]
    tokenizer = Tokenizer(corpus.lexicon.language, phrase_table(corpus.lexicon.phrases))
    ids = tokenizer.tokens(encode([text])).ids
    spellings = from_lines(tokenizer.words.lines())
    words = dict.fromkeys(spellings[i] for i in ids[ids >= 0])
    no_word = Finding(
        text, False, "no word: numbers, single letters, signs and URLs are not counted"
    )
    return [_explain_word(corpus, word) for word in words] or [no_word]


def _explain_word(corpus: Corpus, word: str) -> Finding:
    lexicon, limits = corpus.lexicon, corpus.manifest["limits"]
    [key] = TermRule(lexicon.language, lexicon.stem, frozenset(lexicon.stop_words)).keys([word])
    if key in lexicon.keys:
        term = lexicon.keys.index(key)
        counts = int(corpus.document_frequencies[term]), int(corpus.term_counts[term])
        return Finding(word, True, f"kept as term {term:,}, {lexicon.forms[term]!r}", *counts)
    totals = _totals(corpus, key)
    if word in lexicon.stop_words:
        reason = "a stop word; --keep-words keeps it"
    elif totals is None:
        reason = "not in the vocabulary; the unpruned counts that tell why have been deleted"
    elif totals[0] == 0:
        reason = "in the text of no kept document"
    elif totals[0] > limits["max_documents"]:
        reason = f"too common: --max-df allows {limits['max_documents']:,} documents"
    elif totals[0] < limits["min_documents"]:
        reason = f"too rare: --min-df asks for {limits['min_documents']:,} documents"
    else:
        reason = f"beyond --max-terms: {limits['max_terms']:,} terms rank higher"
    return Finding(word, False, reason, *totals or ())


def _totals(corpus: Corpus, key: str) -> tuple[int, int] | None:
    if not has_unpruned(corpus.path):
        return None
    line, table = as_lines([key]), WordTable()
    [partition] = partition_of(line, corpus.manifest["partitions"])
    totals = TermTotals.read(corpus.path, f"terms/{partition}")
    table.number_lines(line)
    is_it = table.number_lines(Strings.lines(totals.keys), add=False) == 0
    return int(totals.documents[is_it].sum()), int(totals.tokens[is_it].sum())
