"""A DataFrame's column names, and words that a model does not know."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency

import planted
from topicmill import CTM, LDA, LSA, TopicmillError, explore, export, open_model


@pytest.fixture(scope="module")
def frame():
    counts = planted.lda_corpus(0, n_topics=3, n_documents=100, n_terms=60).counts.toarray()
    return pd.DataFrame(counts, columns=list(map(planted.word, range(60))))


@pytest.mark.parametrize("estimator", [LDA, CTM, LSA])
def test_names_are_checked_as_scikit_learn_does(estimator):
    check_dataframe_column_names_consistency(estimator.__name__, estimator(2, passes=2))


def test_columns_name_the_terms_and_are_saved(frame, tmp_path):
    model = LDA(3, seed_words=[[frame.columns[7]]]).partial_fit(frame).partial_fit(frame)
    model.save(tmp_path / "model")
    for own in model, open_model(tmp_path / "model"):
        assert own.top_words(1) == [[frame.columns[t]] for t in own.components_.argmax(1)]
        assert own.feature_names_in_.tolist() == frame.columns.tolist()
        for use in own.transform, CTM(init=own).fit:
            with pytest.raises(TopicmillError, match="same order"):
                use(frame.iloc[:, ::-1])
        with pytest.warns(UserWarning, match="does not have valid feature names"):
            np.testing.assert_array_equal(own.transform(frame.to_numpy()), own.transform(frame))
    assert not hasattr(model.set_params(seed_words=None).fit(frame.values), "feature_names_in_")


def test_a_corpuss_model_checks_a_frames_columns(stored_corpus):
    model = LDA(3, passes=1).fit(stored_corpus)
    frame = pd.DataFrame(stored_corpus.rows(0, 5).toarray(), columns=stored_corpus.vocabulary)
    assert model.transform(frame).shape == (5, 3)
    with pytest.raises(TopicmillError, match="same order"):
        model.transform(frame.iloc[:, ::-1])


def test_texts_with_no_known_word_are_counted(run_folder, caplog, tmp_path):
    texts = ["court jury", "völlig fremd", ""]
    open_model(run_folder / "lda.zarr").transform(texts)
    assert "2 of 3 documents have no known word, and get the prior's" in caplog.text
    explore(run_folder).infer(texts)
    assert "2 of 3 documents have no known word or too few, and get shares of zero" in caplog.text
    export(run_folder, "shares", tmp_path / "shares.csv")
    assert "1 of 700 documents have no known word" in caplog.text


def test_partial_fit_counts_the_words_that_it_ignores(run_folder, caplog):
    model = open_model(run_folder / "lda.zarr").partial_fit(["the court and the jury"])
    assert "ignores" not in caplog.text
    model.partial_fit(["the court heard a podcast", "podcast jury"])
    assert "ignores 2 words (3 tokens) that the model lacks, such as podcast, heard" in caplog.text
