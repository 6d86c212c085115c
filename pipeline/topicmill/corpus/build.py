"""Ingest from end to end."""

import time
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from topicmill.corpus.assembly import assemble
from topicmill.corpus.batches import BatchCounter
from topicmill.corpus.counting import Counting
from topicmill.corpus.phrases import learn_phrases
from topicmill.corpus.pruning import Judge, Limits, choose_vocabulary, listed_stop_words, term_rule
from topicmill.corpus.reading import Unpruned, read_source
from topicmill.corpus.source import Source, locate
from topicmill.corpus.spill import SCRATCH, remove_spills
from topicmill.errors import TopicmillError
from topicmill.runtime.current import current_workers
from topicmill.runtime.progress import log
from topicmill.runtime.workers import Workers
from topicmill.settings.formats import format_named
from topicmill.settings.ingest import PRUNING, IngestSettings
from topicmill.settings.text import language_code
from topicmill.store.arrays import write_array
from topicmill.store.corpus import KIND, Corpus, open_corpus
from topicmill.store.corpus_lexicon import Lexicon
from topicmill.store.corpus_unpruned import UNPRUNED, has_unpruned
from topicmill.store.journal import Journal
from topicmill.store.location import Location
from topicmill.store.manifests import PathLike, digest, read_manifest
from topicmill.store.output import Draft, drafting, finished_recipe, is_finished
from topicmill.text.alphabet import normalise_words
from topicmill.text.terms import function_words, stemmer

_PLAN = "plan"
_NAMING_FILES = ("stop_words", "vocabulary", "history")


def ingest(
    source: Any,
    output: PathLike,
    *,
    overwrite: bool = False,
    n_jobs: int | None = None,
    **settings: Any,
) -> Corpus:
    """Turn `source` into a stored corpus at `output`, unless that is already there.

    source: a path, URL, glob or folder, or a list of those; a DataFrame; a list of texts; or a
        corpus, to prune again. A list is of paths if each item is a Path, exists, has a known
        ending, or is ASCII with no space.
    settings: the fields of `IngestSettings`, which are the flags of `topicmill ingest`.
    """
    job = _Job.of(source, IngestSettings.parse(settings))
    if not is_finished(output, KIND, job.recipe_at(output), overwrite=overwrite):
        workers, donor, started = current_workers(n_jobs), job.donor(output), time.monotonic()
        with drafting(output, KIND, job.recipe, keep=[UNPRUNED]) as draft:
            if donor is None:
                unpruned = job.read(draft, workers)
            else:
                unpruned = Unpruned.copied(donor, draft.url, workers)
            _prune(unpruned, job.settings, draft, workers)
            draft.details["seconds"] = round(time.monotonic() - started, 2)
    return open_corpus(output)


def is_ingested(
    source: Any, output: PathLike, settings: IngestSettings, *, overwrite: bool = True
) -> bool:
    """Whether `output` already holds this corpus. Without `overwrite`, another one is an error."""
    return is_finished(output, KIND, recipe_of(source, output, settings), overwrite=overwrite)


def recipe_of(source: Any, output: PathLike, settings: IngestSettings) -> dict[str, Any]:
    """To compare with that of the corpus at `output`."""
    return _Job.of(source, settings).recipe_at(output)


def suits_processes(source: Any, settings: IngestSettings, cores: int) -> bool:
    """Whether local worker processes would repay the seconds that they take to start."""
    source = locate(source, settings)
    if isinstance(source, Corpus):
        return False
    return (
        source.text_bytes * min(cores - 1, 4) > source.format.worth_processes
    )  # more queue for the GIL


@dataclass(frozen=True)
class _Job:
    source: Source | Corpus
    settings: IngestSettings
    recipe: dict[str, Any]

    @classmethod
    def of(cls, source: Any, settings: IngestSettings) -> "_Job":
        source = locate(source, settings)
        if isinstance(source, Corpus):
            settings = _inherit(source, settings)
        values = settings.model_dump(mode="json")
        for name in _NAMING_FILES:
            values[name] = values[name] and Location.shown(values[name])
        recipe = {
            "source": source.manifest["recipe"]["source"]
            if isinstance(source, Corpus)
            else source.identity.digest,
            "stop list": digest(sorted(listed_stop_words(settings))),
            "settings": values,
        }
        return cls(source, settings, recipe)

    def recipe_at(self, output: PathLike) -> dict[str, Any]:
        """The recipe, spelt as the corpus at `output` has it wherever the two mean the same."""
        if (before := finished_recipe(output, KIND)) is None:
            return self.recipe
        recipe, values = dict(self.recipe), dict(self.recipe["settings"])
        for name in _NAMING_FILES:  # whose contents are in the two digests
            if not {values[name], before["settings"][name]} & {None, "auto", "none"}:
                values[name] = before["settings"][name]
        if isinstance(self.source, Source) and self.source.identity.is_source_of(
            read_manifest(output)
        ):
            recipe["source"] = before["source"]
        return recipe | {"settings": values}

    def donor(self, output: PathLike) -> Corpus | None:
        """A corpus whose unpruned counts are the ones that reading would give."""
        if isinstance(self.source, Corpus):
            if not has_unpruned(self.source.path):
                raise TopicmillError(
                    f"{Location(self.source.path)} has lost its unpruned counts. Ingest its source."
                )
            return self.source
        try:
            old = open_corpus(output)
        except TopicmillError:
            return None
        before, now = old.manifest["recipe"], self.recipe_at(output)
        changed = {k for k, value in now["settings"].items() if before["settings"].get(k) != value}
        is_same = before["source"] == now["source"] and changed <= PRUNING
        # Phrases are learnt around the stop words, so reading again may find others.
        return old if is_same and not self.settings.phrases and has_unpruned(old.path) else None

    def read(self, draft: Draft, workers: Workers) -> Unpruned:
        source, settings, corpus = self.source, self.settings, draft.url
        assert isinstance(source, Source)
        if source.format.is_counts and (settings.phrases or settings.split != "none"):
            raise TopicmillError(
                "ready counts have no word order, which --split and --phrases need."
            )
        if source.ignored:
            log.info("passing over %s files of other formats", f"{source.ignored:,}")
        plan = source.plan(settings, _planned_workers(draft.journal, workers.count))
        site = plan.site
        language = settings.language or language_code((site and site.language) or "en")
        if settings.stem:
            stemmer(language)
        if settings.stop_words == "auto" and not function_words(language):
            log.info("no stop list for %r: max_df alone drops its function words", language)
        counting = Counting(corpus, BatchCounter.of(plan, settings), language)
        if settings.phrases:
            stop_words = term_rule(settings, language, plan.format).stop_words
            trial = replace(counting, corpus=f"{corpus}/{SCRATCH}", pairs_without=stop_words)
            phrases = learn_phrases(read_source(source, plan, trial, workers), workers)
            counting = replace(counting, phrases=phrases)
            remove_spills(corpus)
        return read_source(source, plan, counting, workers, draft.journal)


def _planned_workers(journal: Journal, count: int) -> int:
    """The number that the source was cut into parts for, which a resumed run must keep."""
    if planned := journal.read(_PLAN):
        return int(planned["workers"])
    journal.clear()
    journal.write(_PLAN, {"workers": np.array(count)})
    return count


def _inherit(corpus: Corpus, given: IngestSettings) -> IngestSettings:
    """A corpus's own settings, with those that the user changes."""
    own = IngestSettings.parse(corpus.manifest["recipe"]["settings"])
    for name in given.model_dump(exclude_defaults=True).keys() - PRUNING:
        if getattr(given, name) != getattr(own, name):
            raise TopicmillError(f"{name} acts on reading. To change it, ingest the source again.")
    return own.model_copy(
        update={name: getattr(given, name) for name in given.model_fields_set & PRUNING}
    )


def _prune(unpruned: Unpruned, settings: IngestSettings, draft: Draft, workers: Workers) -> None:
    reading, census = unpruned.reading, unpruned.census
    census.write(draft.url, "census")
    own = format_named(reading.format)
    shortest = own.min_tokens if settings.min_tokens is None else settings.min_tokens
    is_short = (census.tokens < shortest) & ~census.is_repeat
    is_kept = ~is_short & ~census.is_repeat
    if not is_kept.any():
        raise TopicmillError(
            f"all {is_short.sum():,} documents have fewer than {shortest:,} words. "
            "Lower --min-tokens."
        )
    rule = term_rule(settings, reading.language, own)
    wanted = tuple(filter(None, normalise_words(list(settings.keep_words), reading.language)))
    limits = Limits.of(settings, int(is_kept.sum()), own)
    vocabulary = choose_vocabulary(unpruned, is_kept, Judge(rule, wanted, limits), workers)
    terms = vocabulary.terms
    keys, forms = tuple(terms.keys), tuple(terms.forms)
    stop_words = tuple(sorted(rule.stop_words))
    Lexicon(rule.language, rule.stem, forms, keys, stop_words, unpruned.phrases).write(draft.group)
    write_array(draft.group, "terms/documents", terms.documents)
    write_array(draft.group, "terms/tokens", terms.tokens)
    stored = assemble(unpruned, is_kept, list(keys), rule, settings.split != "none", workers)
    remove_spills(draft.url)
    draft.details.update(
        stored,
        fingerprint=digest([stored["fingerprint"], keys, forms]),
        terms=len(keys),
        tokens=int(terms.tokens.sum()),
        time_kind=reading.time_kind,
        base=reading.base,
        source=asdict(reading),
        limits=asdict(limits) | {"min_tokens": shortest},
        short_documents=int(is_short.sum()),
        dropped=vocabulary.dropped,
        partitions=vocabulary.partitions,
    )
