"""Which documents and terms a corpus keeps, and why it drops the rest."""

import math
import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topicmill.corpus.listing import find_files
from topicmill.corpus.reading import Unpruned
from topicmill.corpus.totals import TermList, keys_of, merge_terms
from topicmill.errors import TopicmillError
from topicmill.runtime.tasks import run_tasks
from topicmill.runtime.workers import Workers
from topicmill.settings.formats import Format
from topicmill.settings.ingest import IngestSettings
from topicmill.store.corpus_unpruned import TermTotals
from topicmill.text.alphabet import normalise_words
from topicmill.text.terms import TermRule, function_words
from topicmill.text.word_table import WordTable, as_lines
from topicmill_kernels.text.spans import Positions, Strings

MAX_TERMS, MAX_SHARE = 100_000, 0.5
_MIN_FOR_THRESHOLDS = 20
_MIN_DF_FROM = {5000: 5, 1000: 3, _MIN_FOR_THRESHOLDS: 2, 0: 1}  # by the number of documents
_EXAMPLES = 10

ELIGIBLE, WANTED, STOP_WORD, TOO_COMMON, TOO_RARE = range(5)
REASONS = {STOP_WORD: "stop words", TOO_COMMON: "too common", TOO_RARE: "too rare"}
CROWDED_OUT = "beyond max_terms"


@dataclass(frozen=True)
class Limits:
    """The thresholds as numbers of documents, with every default settled."""

    min_documents: int
    max_documents: int
    max_terms: int

    @classmethod
    def of(cls, settings: IngestSettings, n_documents: int, source_format: Format) -> "Limits":
        """Ready counts have been pruned by their maker, so by default they stay whole."""
        is_text = not source_format.is_counts
        low, high = settings.min_df, settings.max_df
        if low is None:
            low = next(df for size, df in _MIN_DF_FROM.items() if n_documents * is_text >= size)
        if high is None:
            high = MAX_SHARE if is_text and n_documents >= _MIN_FOR_THRESHOLDS else 1
        return cls(
            max(1, math.ceil(round(low * n_documents if low < 1 else low, 6))),
            math.floor(round(high * n_documents if high <= 1 else high, 6)),
            settings.max_terms or (MAX_TERMS if is_text else 2**31 - 1),
        )


@dataclass(frozen=True)
class Vocabulary:
    terms: TermList
    dropped: dict[str, dict[str, Any]]  # by reason: how many terms and tokens, and examples
    partitions: int


@dataclass(frozen=True)
class Judge:
    rule: TermRule
    wanted: tuple[str, ...]
    limits: Limits

    def verdicts(self, totals: TermTotals) -> NDArray[np.int64]:
        stop_words, wanted = sorted(self.rule.stop_words), list(self.wanted)
        table = WordTable(len(stop_words) + len(wanted))
        table.number_lines(keys_of(as_lines(stop_words), self.rule))
        first_wanted = len(table)
        table.number_lines(keys_of(as_lines(wanted), self.rule))
        listed = table.number_lines(Strings.lines(totals.keys), add=False)
        tests = {
            WANTED: listed >= first_wanted,
            STOP_WORD: listed >= 0,
            TOO_COMMON: totals.documents > self.limits.max_documents,
            TOO_RARE: totals.documents < self.limits.min_documents,
        }
        return np.select(list(tests.values()), list(tests), ELIGIBLE)


def listed_stop_words(settings: IngestSettings) -> list[str]:
    """The words in the user's file: apart by spaces, lines or commas, with comments after #."""
    if settings.stop_words.lower() in ("auto", "none"):
        return []
    text = "".join(
        line for file in find_files(settings.stop_words, settings.encoding) for line in file.lines()
    )
    return re.findall(r'[^\s,;"]+', re.sub("#[^\r\n]*", "", text))


def term_rule(settings: IngestSettings, language: str, source_format: Format) -> TermRule:
    words = [*listed_stop_words(settings), *settings.add_stop_words]
    stop_words = set(normalise_words(words, language))
    if source_format.is_counts:  # whose words are not normalised
        stop_words |= {word for word in words if "\n" not in word}
    elif settings.stop_words.lower() == "auto":
        stop_words |= set(function_words(language))
    stop_words -= {"", *normalise_words(list(settings.keep_words), language)}
    return TermRule(language, settings.stem, frozenset(stop_words))


def choose_vocabulary(
    unpruned: Unpruned, is_kept: NDArray[np.bool_], judge: Judge, workers: Workers
) -> Vocabulary:
    """Workers first report numbers alone, so that they need send only the terms that make it."""
    most = judge.limits.max_terms + _EXAMPLES
    surveys = merge_terms(unpruned, is_kept, judge.rule, workers, partial(_best_frequencies, judge))
    frequencies = np.sort(np.concatenate(surveys))[-most:]
    floor = int(frequencies[0]) if len(frequencies) else 0
    shortlist = partial(leading_terms, unpruned.corpus, judge, floor)
    found = run_tasks(workers, "choosing terms", shortlist, range(len(surveys)))
    terms = {
        verdict: TermList.merged([part[verdict] for part, _ in found]) for verdict in found[0][0]
    }
    sizes = np.sum([part for _, part in found], axis=0)
    room = max(0, judge.limits.max_terms - len(terms[WANTED]))
    chosen = terms[ELIGIBLE][:room]
    sizes[ELIGIBLE] -= (len(chosen), chosen.tokens.sum())
    terms[ELIGIBLE] = terms[ELIGIBLE][room:]
    dropped = {
        reason: {
            "terms": int(sizes[verdict, 0]),
            "tokens": int(sizes[verdict, 1]),
            "examples": terms[verdict].forms[:_EXAMPLES].tolist(),
        }
        for verdict, reason in (REASONS | {ELIGIBLE: CROWDED_OUT}).items()
        if sizes[verdict, 0]
    }
    if not chosen and not terms[WANTED]:
        counts = ", ".join(f"{group['terms']:,} {reason}" for reason, group in dropped.items())
        raise TopicmillError(
            f"no term is left in the {is_kept.sum():,} documents (dropped: {counts or 'none'}).\n"
            f"A term must be in {judge.limits.min_documents:,} to {judge.limits.max_documents:,} "
            "of them. Check the text, or loosen --min-df and --max-df."
        )
    return Vocabulary(TermList.merged([chosen, terms[WANTED]]), dropped, len(found))


def leading_terms(
    corpus: str, judge: Judge, floor: int, partition: int
) -> tuple[dict[int, TermList], Positions]:
    """For each verdict, a partition's leading terms, and how many terms and tokens it has."""
    totals = TermTotals.read(corpus, f"terms/{partition}")
    verdicts = judge.verdicts(totals)
    most = dict.fromkeys(REASONS, _EXAMPLES)
    most |= {ELIGIBLE: judge.limits.max_terms + _EXAMPLES, WANTED: len(judge.wanted)}
    terms, sizes = {}, np.zeros((len(most), 2), np.int64)
    for verdict, count in most.items():
        places = np.flatnonzero(verdicts == verdict)
        sizes[verdict] = len(places), totals.tokens[places].sum()
        least = np.sort(totals.documents[places])[-count:][:1].sum()
        places = places[totals.documents[places] >= max(least, floor * (verdict == ELIGIBLE))]
        terms[verdict] = TermList.at(totals, places).ranked()[:count]
    return terms, sizes


def _best_frequencies(judge: Judge, totals: TermTotals) -> Positions:
    eligible = totals.documents[judge.verdicts(totals) == ELIGIBLE]
    return np.sort(eligible)[-(judge.limits.max_terms + _EXAMPLES) :]
