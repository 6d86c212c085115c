"""Which documents are held out, and which models may be called held out."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import first_release
import planted
import topicmill
from ingest_builders import random_texts
from topicmill import CTM, DTM, LDA, GibbsLDA, ingest, open_corpus
from topicmill.evaluation.changes import DocumentChanges
from topicmill.queries.explorer import explore
from topicmill.report.page_facts import model_facts

TEXTS = random_texts(900, 30)


def sides(corpus, column="id"):
    values = corpus.column(column)
    split = corpus.split
    return [set(values[rows].tolist()) for rows in (split.test, split.train, split.validation)]


def labels(run):
    models = [run / "lda.zarr", run / "ctm.zarr"]
    return topicmill.evaluate(models, open_corpus(run / "corpus.zarr")).held_out.tolist()


@pytest.fixture
def old(tmp_path):
    return first_release.unpacked(tmp_path)


def put_first(source, text, **fields):
    source.write_text(json.dumps(fields | {"text": text}) + "\n" + source.read_text())


@pytest.mark.parametrize("ids", ["id", "none"])
def test_all_pieces_of_a_text_fall_on_one_side(tmp_path, ids):
    frame = pd.DataFrame({"id": range(900), "text": TEXTS})
    corpus = ingest(frame, tmp_path / "pieces", id=ids, split="passages", passage_words=10)
    test, train, validation = sides(corpus, "parent")
    assert test and validation and not (test | validation) & train
    assert sides(ingest(frame, tmp_path / "whole", id=ids)) == [test, train, validation]
    assert corpus.documents.groupby("split").parent.agg(set).tolist() == [test, train, validation]
    neighbours = corpus.stored.column("parent")[corpus.stored.split.train]
    assert (np.diff(neighbours) == 0).mean() < 0.02


@pytest.mark.parametrize(
    ("lengths", "n_held_out"),
    [([300] * 3, 0), ([300] * 3 + [1, 1], 0), ([50] * 15, 1), ([5000] + [70] * 12, 1)],
)
def test_few_texts_are_held_out_whole_or_not_at_all(tmp_path, lengths, n_held_out):
    books = [f"{planted.word(i)} line\n" * length for i, length in enumerate(lengths)]
    test, train, validation = sides(ingest(books, tmp_path / "corpus", split="lines"), "parent")
    assert not (test | validation) & train
    assert min(len(test), 1) == min(len(validation), 1) == n_held_out
    assert max(lengths) < 5000 or 0 in train


def test_a_cap_cuts_no_text_in_two(tmp_path, monkeypatch):
    monkeypatch.setattr("topicmill.store.split.MAX_TEST", 20)
    monkeypatch.setattr("topicmill.store.split.MAX_VALIDATION", 2)
    corpus = ingest([f"{text}\nsecond\nthird" for text in TEXTS], tmp_path / "c", split="lines")
    test, train, validation = sides(corpus, "parent")
    assert not (test | validation) & train
    assert (len(corpus.split.test), len(corpus.split.validation)) == (18, 3)


@pytest.mark.parametrize("form", ["texts", "phrases", "counts"])
def test_a_row_put_first_changes_nothing_else(tmp_path, form):
    texts = [f"{text} new york" if i % 4 == 0 else text for i, text in enumerate(TEXTS)]
    sources = texts, [texts[8] + " more", *texts]
    if form == "counts":
        counts = planted.lda_corpus(0, 5, 901, 30, 300).counts
        sources = tmp_path / "before.mtx", tmp_path / "after.mtx"
        for path, rows in zip(sources, (counts[1:], counts), strict=True):
            io.mmwrite(path, sparse.coo_array(rows))
    before = ingest(sources[0], tmp_path / "before")
    after = ingest(sources[1], tmp_path / "after", phrases=form == "phrases")
    assert ("new york" in after.vocabulary) == (form == "phrases")
    assert [{i - 1 for i in side if i} for side in sides(after)] == sides(before)
    changes = DocumentChanges.between(before, after)
    assert (changes.added, changes.removed) == ([0], [])


def test_copies_share_a_side_and_are_counted_as_changes(tmp_path):
    once, twice = ingest(TEXTS, tmp_path / "once"), ingest(TEXTS * 2, tmp_path / "twice")
    assert sides(twice) == [side | {i + 900 for i in side} for side in sides(once)]
    assert DocumentChanges.between(once, twice).added == list(range(900, 1800))


def test_a_tables_own_split_column_is_kept(tmp_path):
    frame = pd.DataFrame({"text": ["red fox", "red hen"], "split": ["dev", "test"]})
    documents = ingest(frame, tmp_path / "corpus").documents
    assert documents.split.tolist() == ["train", "train"]
    assert documents.source_split.tolist() == ["dev", "test"]


@pytest.mark.parametrize("follower", [CTM, DTM, GibbsLDA])
def test_the_label_follows_what_a_model_started_from(stored_corpus, follower, tmp_path):
    honest = LDA(5).fit(stored_corpus)
    further = LDA(5).fit(stored_corpus).partial_fit(stored_corpus.to_scipy())
    starts = honest, LDA(5).fit(stored_corpus.to_scipy()), further
    models = [follower(init=start, passes=2).fit(stored_corpus) for start in starts]
    models.append(follower(init=GibbsLDA(init=further, passes=2).fit(stored_corpus), passes=2))
    models[-1].fit(stored_corpus).save(tmp_path / "model")
    table = topicmill.evaluate([*models, tmp_path / "model"], stored_corpus)
    assert table.held_out.tolist() == [True, False, False, False, False, True]
    facts = [model_facts(explore(model), stored_corpus).held_out for model in models[:2]]
    assert facts[0] and not facts[1]


def test_the_commands_say_when_a_start_saw_the_test_rows(stored_corpus, command, tmp_path):
    lda, ctm = tmp_path / "lda", tmp_path / "ctm"
    LDA(5).fit(stored_corpus.to_scipy()).save(lda)
    command("train", "ctm", stored_corpus.path, "--init", lda, "--passes", 1, "-o", ctm)
    assert "may have trained" in command("evaluate", ctm)
    assert "not held out" in command("info", ctm)


def test_a_sweep_never_reads_the_test_rows(planted_texts, tmp_path):
    frame = pd.DataFrame({"id": range(600), "text": planted_texts})
    first = ingest(frame, tmp_path / "first", max_df=1.0)
    test = sorted(sides(first)[0])
    frame.loc[test, "text"] = np.roll(frame.text[test].to_numpy(), 1)  # the same terms in all
    second = ingest(frame, tmp_path / "second", max_df=1.0)
    scores = [
        topicmill.sweep(corpus, f"{corpus.path}-sweep", topics=[3], refine=False).perplexity
        for corpus in (first, second)
    ]
    assert scores[0].tolist() == scores[1].tolist()


def test_the_first_releases_pieces_are_not_called_held_out(old, command):
    assert labels(old / "split") == [False] * 3
    assert "no whole text" in command("info", old / "split")
    assert labels(old / "named") == labels(old / "numbered") == [True] * 3
    corpus = open_corpus(old / "numbered/corpus.zarr")
    assert (corpus.documents.split == "test").sum() == corpus.manifest["test"] > 0


def test_a_table_with_ids_is_stored_as_the_first_release_did(old):
    stored, anew = open_corpus(old / "named/corpus.zarr"), ingest(old / "texts.jsonl", old / "anew")
    assert anew.fingerprint == stored.fingerprint and sides(anew) == sides(stored)


@pytest.mark.parametrize("run", ["named", "numbered", "split"])
def test_the_first_releases_runs_refresh_and_are_labelled_truly(old, command, run):
    for number in 1, 2:
        put_first(old / "texts.jsonl", f"zqa zqb zqc {planted.word(number)}", id=number)
        assert "documents: 1 added, 0 removed" in command("refresh", old / f"{run}.toml")
        assert labels(old / run / "current") == [run == "named"] * 2 + [True]


def test_a_refresh_without_ids_stays_held_out(old, command):
    config = old / "numbered.toml"
    config.write_text(config.read_text().replace('"numbered"', '"out"'))
    command("refresh", config)
    put_first(old / "texts.jsonl", "zqa zqb zqc")
    command("refresh", config)
    assert labels(old / "out/current") == [True] * 3


def test_a_carried_model_that_trained_on_a_new_test_row_is_labelled(old, command, monkeypatch):
    monkeypatch.setattr("topicmill.store.split.MAX_TEST", 10)
    config = old / "named.toml"
    config.write_text(config.read_text().replace('"named"', '"out"'))
    command("refresh", config)
    gone = min(sides(open_corpus(old / "out/current/corpus.zarr"))[0])
    frame = pd.read_json(old / "texts.jsonl", lines=True)
    frame[frame.id != gone].to_json(old / "texts.jsonl", orient="records", lines=True)
    command("refresh", config)
    assert labels(old / "out/current") == [False, False, True]


def test_a_worse_model_is_refused_even_with_no_fair_test_rows(old, command):
    config = old / "numbered.toml"
    config.write_text(f"{config.read_text()}eta = 1000\n")
    put_first(old / "texts.jsonl", "zqa zqb zqc")
    assert "lda's perplexity rose" in command("refresh", config, status=1)
