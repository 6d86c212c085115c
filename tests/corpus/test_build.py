import shutil
import threading
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from ingest_builders import KEEP_ALL, bags, dump, page, random_pages, random_texts, saved
from topicmill.corpus import batches, ingest, is_ingested
from topicmill.corpus.explain import explain
from topicmill.errors import TopicmillError
from topicmill.runtime.current import workers_for
from topicmill.settings.compute import ComputeSettings
from topicmill.settings.ingest import IngestSettings
from topicmill.store.split import order_keys
from topicmill.text.vectorizer import Vectorizer

TEXTS = random_texts(600, 40)


def fragment(monkeypatch):
    """Make small inputs take many parts, shards and partitions."""
    monkeypatch.setattr("topicmill.sources.ranges.SMALLEST_PART", 1000)
    monkeypatch.setattr("topicmill.sources.parts.BATCH_BYTES", 20_000)
    monkeypatch.setattr("topicmill.corpus.counting.MAX_ROWS", 90)
    monkeypatch.setattr("topicmill.corpus.totals.MAX_IN_PARTITION", 2000)


def test_the_matrix_is_that_of_a_slow_reference(tmp_path, monkeypatch):
    fragment(monkeypatch)
    monkeypatch.setattr("topicmill.corpus.assembly.CHUNK_ENTRIES", 1000)
    monkeypatch.setattr("topicmill.corpus.assembly.CHUNK_ROWS", 100)
    limits = {"min_df": 3, "max_df": 0.2, "max_terms": 700, "min_tokens": 5}
    corpus = ingest(TEXTS, tmp_path / "corpus", n_jobs=3, stop_words="none", **limits)
    assert corpus.manifest["partitions"] > 2 and len(corpus.manifest["source"]["shards"]) > 3

    kept = {i: Counter(text.split()) for i, text in enumerate(TEXTS) if len(text.split()) >= 5}
    frequency = Counter(word for bag in kept.values() for word in bag)
    eligible = [word for word, count in frequency.items() if 3 <= count <= 0.2 * len(kept)]
    vocabulary = sorted(eligible, key=lambda word: (-frequency[word], word))[:700]
    assert corpus.vocabulary == vocabulary
    chosen = set(vocabulary)
    assert bags(corpus) == {
        i: {w: n for w, n in bag.items() if w in chosen} for i, bag in kept.items()
    }
    matrix = corpus.to_scipy()
    assert corpus.document_frequencies.tolist() == [frequency[word] for word in vocabulary]
    assert (corpus.term_counts == matrix.sum(0)).all()
    assert all((np.diff(row.indices) > 0).all() for row in matrix)
    keys = order_keys(corpus.stored.column("id")[corpus.stored.split.train])
    assert (keys[1:] > keys[:-1]).all()
    dropped = corpus.manifest["dropped"]
    assert dropped["beyond max_terms"]["terms"] == len(eligible) - 700
    assert sum(group["terms"] for group in dropped.values()) == len(frequency) - 700
    total = matrix.sum() + sum(group["tokens"] for group in dropped.values())
    assert total == corpus.column("tokens").sum()


@pytest.mark.parametrize("settings", [{}, {"stem": True, "phrases": True, "split": "passages"}])
def test_the_corpus_does_not_depend_on_how_the_work_is_divided(tmp_path, monkeypatch, settings):
    texts = [f"{text} new york cities" if i % 9 == 0 else text for i, text in enumerate(TEXTS)]
    whole = ingest(texts, tmp_path / "whole", n_jobs=1, passage_words=20, **settings)
    fragment(monkeypatch)
    divided = ingest(texts, tmp_path / "divided", n_jobs=4, passage_words=20, **settings)
    assert divided.fingerprint == whole.fingerprint
    assert (divided.to_scipy() != whole.to_scipy()).nnz == 0
    pd.testing.assert_frame_equal(divided.documents, whole.documents)


@pytest.mark.parametrize("processes", [False, True])
def test_parsing_runs_on_dasks_workers(tmp_path, monkeypatch, processes):
    source = saved(tmp_path / "dump.xml", dump(random_pages(100, 100)))
    expected = ingest(source, tmp_path / "threads", n_jobs=1)
    monkeypatch.setattr("topicmill.sources.ranges.SMALLEST_PART", 1000)
    strip, seen = batches.plain_text, []

    def watched(*arguments):
        seen.append(threading.current_thread())
        return strip(*arguments)

    monkeypatch.setattr(batches, "plain_text", watched)
    with workers_for(ComputeSettings(workers=2), processes=processes):
        assert ingest(source, tmp_path / "cluster").fingerprint == expected.fingerprint
        saved(source, source.read_bytes().replace(b"<id>90<", b"<id>x<"))
        with pytest.raises(TopicmillError, match="corrupt"):
            ingest(source, tmp_path / "failed")
    assert bool(seen) != processes  # other processes have no such patch
    assert threading.main_thread() not in seen


def test_extreme_documents(tmp_path):
    corpus = ingest(["word " * 1_000_000 + "end", "", "1 2 3"], tmp_path / "corpus")
    assert bags(corpus) == {0: {"word": 1_000_000, "end": 1}, 1: {}, 2: {}}
    assert corpus.manifest["empty_documents"] == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_tokens": 9}, "fewer than 9 words"),
        ({"min_df": 3}, "no term is left"),
        ({"min_fd": 3}, "Did you mean 'min_df'"),
        ({"language": "German"}, "not a language code"),
        ({"language": "th", "stem": True}, "no stemmer"),
        ({"stop_words": "absent.txt"}, "matches no file"),
    ],
)
def test_impossible_settings_leave_nothing_behind(tmp_path, settings, message):
    with pytest.raises(TopicmillError, match=message):
        ingest(["red fox", "red hen"], tmp_path / "corpus", **settings)
    assert not list(tmp_path.iterdir())


def test_a_finished_corpus_is_skipped_or_replaced_on_request(tmp_path):
    source, output = saved(tmp_path / "a.txt", "red fox"), tmp_path / "corpus"
    assert not is_ingested(source, output, IngestSettings())
    first = ingest(source, output)
    assert is_ingested(source, output, IngestSettings())
    written = (output / "zarr.json").stat().st_mtime_ns
    assert ingest(source, output).manifest == first.manifest
    assert (output / "zarr.json").stat().st_mtime_ns == written
    with pytest.raises(TopicmillError, match=r"(?s)min_df.*--overwrite"):
        ingest(source, output, min_df=1)
    with pytest.raises(TopicmillError, match="no term"):
        ingest(source, output, min_df=5, overwrite=True)
    assert ingest(source, output).vocabulary == ["fox", "red"]
    saved(source, "red hen!")
    with pytest.raises(TopicmillError, match="another source"):
        ingest(source, output)
    assert ingest(source, output, overwrite=True).vocabulary == ["hen", "red"]


def test_pruning_again_reads_no_source(tmp_path, monkeypatch):
    source = saved(tmp_path / "dump.xml", dump(random_pages(100, 100)))
    settings = {"min_df": 4, "max_terms": 99, "min_tokens": 90, "stem": True}
    fresh = ingest(source, tmp_path / "fresh", **settings)
    first = ingest(source, tmp_path / "first", max_terms=99)
    monkeypatch.setattr("topicmill.corpus.build.read_source", None)
    assert ingest(source, first.path, overwrite=True, **settings).fingerprint == fresh.fingerprint
    source.unlink()
    back = ingest(fresh.path, tmp_path / "back", min_df=None, min_tokens=None, stem=False)
    assert back.fingerprint == first.fingerprint
    assert len(ingest(back, back.path, overwrite=True, max_terms=5).vocabulary) == 5
    with pytest.raises(TopicmillError, match="language acts on reading"):
        ingest(fresh, tmp_path / "other", language="de")
    shutil.rmtree(tmp_path / "fresh" / "unpruned")
    with pytest.raises(TopicmillError, match="lost its unpruned counts"):
        ingest(fresh, tmp_path / "other", min_df=1)
    assert fresh.to_scipy().shape == fresh.shape
    assert "deleted" in explain(fresh, "absent")[0].reason


def test_stop_words_can_be_added_replaced_and_kept(tmp_path):
    def vocabulary(**settings):
        texts = ["The state of the World", "the fox"]
        return set(ingest(texts, tmp_path / "corpus", overwrite=True, **settings).vocabulary)

    assert vocabulary() == {"state", "world", "fox"}
    assert vocabulary(add_stop_words=["WORLD"], keep_words=["Of"]) == {"state", "of", "fox"}
    assert vocabulary(min_df=2, stop_words="none", keep_words=["fox"]) == {"the", "fox"}
    listed = saved(tmp_path / "stop.txt", "Fox, state # the\r\n".encode("utf-16"))
    assert vocabulary(stop_words=listed) == {"the", "of", "world"}
    saved(listed, "the")
    assert vocabulary(stop_words=listed) == {"state", "of", "world", "fox"}


def test_stems_show_their_commonest_form_and_count_documents_once(tmp_path):
    texts = ["studies study studies being", "studying beings", "cities city"]
    corpus = ingest(texts, tmp_path / "corpus", stem=True)
    assert bags(corpus) == {0: {"studies": 3}, 1: {"studies": 1, "beings": 1}, 2: {"cities": 2}}
    assert corpus.document_frequencies.tolist() == [2, 1, 1]


@pytest.mark.parametrize("stem", [False, True])
def test_phrases_are_learnt_and_queries_count_as_ingest_did(tmp_path, stem):
    extras = ["New York, new. York of the", "ice-cream cones", "of the new"]
    texts = [f"{text} {extras[i % 30]}" if i % 30 < 3 else text for i, text in enumerate(TEXTS)]
    corpus = ingest(texts, tmp_path / "corpus", phrases=True, stem=stem)
    assert {"new york", "ice cream"} <= set(corpus.vocabulary) and "of the" not in corpus.vocabulary
    found = bags(corpus)
    assert [found[0][word] for word in ("new york", "new", "york")] == [1, 1, 1]
    assert [found[1].get(word) for word in ("ice cream", "cream cones", "cones")] == [1, None, 1]
    vectorizer = Vectorizer(corpus.lexicon.keys, **corpus.lexicon.text_rules)
    counts = vectorizer.counts([texts[i] for i in corpus.column("id")])
    assert counts.dtype == np.int32 and (counts != corpus.to_scipy()).nnz == 0


def test_sections_of_a_dump(tmp_path):
    text = "[[File:a.jpg|photo]] Lead.\n==Life==\nborn\n===Youth===\ngrew\n==Empty==\n== Notes ==\n"
    source = saved(tmp_path / "dump.xml", dump([page(5, text, "Ann"), page(6, "==Only==\none")]))
    corpus = ingest(source, tmp_path / "corpus", split="sections", **KEEP_ALL)
    rows = corpus.documents[["id", "parent", "title", "excerpt"]]
    assert rows.values.tolist() == [
        ["5#0", 5, "Ann", "Lead."],
        ["5#1", 5, "Ann § Life", "born Youth grew"],
        ["5#2", 5, "Ann § Empty", ""],
        ["6#0", 6, "Page 6 § Only", "one"],
    ]
    assert bags(corpus)["5#0"] == {"photo": 1, "lead": 1}
    assert (corpus.times == corpus.column("parent")).all()


@pytest.mark.parametrize(
    ("split", "text", "lengths"),
    [
        ("passages", "word " * 33, [11, 11, 11]),
        ("passages", "word " * 14, [14]),
        ("lines", "\none two\n\n\nthree\n", [2, 1]),
        ("sections", "title\nCHAPTER IV.\none\n## Two\nthree\nPart of it", [1, 3, 5]),
    ],
)
def test_pieces_of_plain_text_share_its_time(tmp_path, split, text, lengths):
    frame = pd.DataFrame({"text": [text, "last"], "year": [1999, 2000]})
    corpus = ingest(frame, tmp_path / "corpus", split=split, passage_words=10, **KEEP_ALL)
    rows = corpus.documents
    assert rows.tokens.tolist() == [*lengths, 1]
    assert rows.time.dt.year.tolist() == rows.year.tolist() == [1999] * len(lengths) + [2000]


def test_every_missing_word_has_its_reason(tmp_path, monkeypatch):
    monkeypatch.setattr("topicmill.corpus.totals.MAX_IN_PARTITION", 2)
    texts = ["the common apple pear", "common apple pear once", "common"]
    corpus = ingest(texts, tmp_path / "corpus", min_df=2, max_df=2, max_terms=1)
    reasons = {
        "Apple": "kept", "the": "stop word", "common": "too common", "once": "stop word",
        "pear": "--max-terms", "plum": "no kept document", "1984": "no word",
    }  # fmt: skip
    for word, reason in reasons.items():
        assert reason in explain(corpus, word)[0].reason
    [found] = explain(ingest([*texts, "fig fig"], tmp_path / "other", min_df=2), "fig")
    assert (found.kept, found.documents, found.tokens) == (
        False,
        1,
        2,
    ) and "too rare" in found.reason
