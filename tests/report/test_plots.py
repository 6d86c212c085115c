from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from small_run import SCRIPT_TITLE, SUBJECTS, topic_of
from topicmill import LDA, TopicmillError, explore, open_corpus, open_model, plots
from topicmill.report.layout import places


def labels(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_plots_show_the_models_own_numbers(own_run):
    explorer, dtm = explore(own_run), open_model(own_run / "dtm.zarr")
    law = topic_of(explorer, "law")
    explorer.name({law: "Law"})
    assert labels(plots.topic(own_run, law, 10)) == explorer.words[law]
    assert labels(plots.topic(own_run, law, 5, "2004")) == dtm.top_words(5, "2004")[law]
    assert labels(plots.document(own_run, SUBJECTS["law"]))[0] == f"{law}: Law"
    [line] = plots.words(dtm, ["Court"], law).axes[0].lines
    np.testing.assert_allclose(line.get_ydata(), 1000 * dtm.word_path("court", law).probability)
    [line] = plots.prevalence(own_run, [law]).axes[0].lines
    np.testing.assert_allclose(line.get_ydata(), 100 * dtm.prevalence_[:, law])
    assert f"{law}\nLaw" in [text.get_text() for text in plots.graph(own_run).axes[0].texts]
    curve = plots.frequencies(own_run).axes[0].lines[0].get_ydata()
    np.testing.assert_array_equal(curve, explorer.corpus.document_frequencies)


def test_documents_in_the_space_of_three_words(run_folder):
    arrow = plots.space(["God is love, God", "time"], ["god", "time", "Love"]).axes[0].lines[0]
    assert np.array(arrow.get_data_3d())[:, 1].tolist() == [500, 0, 250]
    figure = plots.space(run_folder, ["court", "orbit", "银行"])
    assert len(figure.axes[0].collections[0].get_offsets()) == 700
    with pytest.raises(TopicmillError, match="not a term"):
        plots.space(run_folder, ["court", "orbit", "absent"])


def test_files_are_images_and_names_are_not_formulas(own_run, tmp_path):
    explore(own_run).name({0: r"$\nonsense{ & <b>$"})
    for figure in (plots.topic(own_run, 0), plots.prevalence(own_run)):
        plots.save(figure, tmp_path / "f.png")
        plots.save(figure, tmp_path / "f.svg")
        assert (tmp_path / "f.png").read_bytes()[:4] == figure._repr_png_()[:4] == b"\x89PNG"
        assert ElementTree.parse(tmp_path / "f.svg").getroot().tag.endswith("svg")
    with pytest.raises(TopicmillError, match="must end in"):
        plots.save(figure, tmp_path / "f.csv")
    with pytest.raises(TopicmillError, match="needs a dtm"):
        plots.words(own_run / "lda.zarr", ["court"])


@pytest.mark.parametrize("n", [1, 2, 4, 5, 60])
def test_topics_never_overlap_and_like_ones_lie_close(n):
    groups = np.arange(n) % 4
    points = 5 * np.eye(4)[groups] + np.random.default_rng(0).normal(size=(n, 4))
    at = places(cdist(points, points))
    assert at.shape == (n, 2) and (pdist(at) > 0.999).all()
    if n == 60:
        same = pdist(groups[:, None]) == 0
        assert pdist(at)[same].mean() < 0.6 * pdist(at)[~same].mean()


def test_notebooks_show_topics_and_keep_text_as_text(own_run):
    explore(own_run).name({0: SCRIPT_TITLE})
    model = open_model(own_run / "ctm.zarr")
    inferred = explore(model).infer("court")
    for page in (model._repr_mimebundle_()["text/html"], explore(model)._repr_html_()):
        assert "&lt;/script&gt;" in page and "<img" not in page
        assert all(", ".join(words) in page for words in model.top_words())
    assert "<img" not in inferred._repr_html_()
    assert "700" in open_corpus(own_run / "corpus.zarr")._repr_html_()
    assert "n_components" in LDA(3)._repr_html_()
