"""From a reader's batch to rows of counts, alike for ingest and for queries."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from topicmill.settings.formats import Format
from topicmill.settings.ingest import IngestSettings
from topicmill.sources.formats import Plan
from topicmill.sources.parts import CountBatch, TextBatch
from topicmill.text.markup import Namespaces, plain_text
from topicmill.text.pieces import Pieces, cut
from topicmill.text.tokenizer import Rows, Tokenizer
from topicmill_kernels.text.spans import Strings, offsets_of


@dataclass(frozen=True)
class BatchCounter:
    format: Format
    settings: IngestSettings
    namespaces: Namespaces

    @classmethod
    def of(cls, plan: Plan, settings: IngestSettings) -> Self:
        return cls(plan.format, settings, plan.site.namespaces if plan.site else ())

    def count(
        self,
        batch: TextBatch | CountBatch,
        tokenizer: Tokenizer,
        pairs_without: Strings | None = None,
    ) -> tuple[Rows, Pieces, Strings]:
        """A row over the tokenizer's words for each piece of each document, and their plain text.

        With `pairs_without`, neighbouring words other than those count as a word too.
        """
        if isinstance(batch, CountBatch):
            rows = Rows(
                batch.indptr, tokenizer.words.number_lines(batch.words)[batch.terms], batch.counts
            )
            bounds, text = offsets_of(batch.counts)[batch.indptr], Strings.of([])
            return rows, Pieces(np.arange(len(bounds) - 1), np.zeros_like(bounds), bounds), text
        is_wiki, settings = self.format.is_wiki, self.settings
        tokens = tokenizer.tokens(
            plain_text(batch.texts, self.namespaces) if is_wiki else batch.texts
        )
        pieces = cut(tokens, settings.split, settings.passage_words, is_wiki=is_wiki)
        if pairs_without is None:
            return tokenizer.count(tokens.ids, pieces.bounds), pieces, tokens.texts
        ids = tokenizer.with_pairs(tokens, pairs_without)
        return tokenizer.count(ids, 2 * pieces.bounds), pieces, tokens.texts
