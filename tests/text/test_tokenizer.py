from importlib.resources import files

import pytest

from ingest_builders import words_in
from topicmill.text.terms import function_words
from topicmill.text.vectorizer import Vectorizer

LONG = "Rindfleischetikettierungsüberwachungsaufgabenübertragungsgesetz"


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (
            "en",
            "The dog’s 'bone', dogs' bones; O'Brien didn't",
            "the dog bone dogs bones o'brien didn't",
        ),
        ("en", "a 1990s 19th mp3 3.14 x-ray", "mp3 ray"),
        ("en", "see https://example.org/a?b=c, or www.example.org now", "see or now"),
        (
            "en",
            "cafe\u0301 CAFÉ ﬁsh ＷＩＤＥ hy\u00adphen İzmir",
            "café café fish wide hyphen izmir",
        ),
        ("en", "x" * 256 + " kept", "kept"),
        ("de", f"{LONG} STRASSE Straße", f"{LONG.lower()} strasse straße"),
        ("fr", "L'école qu’il aime aujourd'hui", "école il aime aujourd'hui"),
        ("tr", "ISPARTA İzmir'den II. Iğdır", "ısparta izmir ii ığdır"),
        ("el", "ΟΔΟΣ ΣΟΦΟΣ", "οδος σοφος"),
        ("uk", "Об’єкт обʼєкт Соціоло́гія і їжак", "об'єкт об'єкт соціологія їжак"),
        ("fa", "می\u200cشود کتـــاب", "می\u200cشود کتاب"),
        ("hi", "हिन्दी भाषा। किताब", "हिन्दी भाषा किताब"),
        ("zh", "北京大学的历史abc，1990年", "北京 大学 的 历史 abc 年"),
        ("ja", "東京の大学でコンピューターを学ぶ", "東京 大学 コンピューター 学ぶ"),
        ("th", "ภาษาไทยสำคัญ", "ภาษา ไทย สำคัญ"),
        ("ko", "물 한국어 문법", "물 한국어 문법"),
    ],
)
def test_words(language, text, expected):
    assert " ".join(words_in(text, language)) == expected


def test_stop_lists_keep_content_words():
    assert {"the", "of", "didn't"} <= set(function_words("en"))
    assert not {"state", "world", "research", "computer", "won"} & set(function_words("en"))
    assert not {"recht", "mensch", "zeit", "jahr"} & set(function_words("de"))
    assert function_words("xx") == []


def test_every_stop_word_is_spelt_as_the_tokenizer_spells_it():
    for path in (files("topicmill.text") / "stop_lists").iterdir():
        if (language := path.name.removesuffix(".txt")) not in ("ja", "zh", "th"):
            listed = function_words(language)
            assert set(words_in(" ".join(listed), language)) == set(listed), language


def test_texts_stay_apart_however_they_are_batched(monkeypatch):
    texts = ["北京大学", "", "大学 river", "RIVER river北京"]
    vectorizer = Vectorizer(["river", "北京", "大学"], language="zh")
    expected = [[0, 1, 1], [0, 0, 0], [1, 0, 1], [2, 1, 0]]
    assert vectorizer.counts(texts).toarray().tolist() == expected
    monkeypatch.setattr("topicmill.text.vectorizer._BATCH_CHARACTERS", 3)
    assert vectorizer.counts(texts).toarray().tolist() == expected
    assert vectorizer.counts([]).shape == (0, 3)
