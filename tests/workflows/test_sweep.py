import numpy as np
import pandas as pd
import pytest
from distributed import get_task_stream
from scipy import io

import planted
import topicmill
from topicmill.cli import main
from topicmill.evaluation.choosing import has_levelled, next_to_try, recommended, standard_errors


def test_the_rule():
    curve = {2: 900, 4: 600, 8: 501, 16: 500, 32: 510}
    assert (recommended(curve, 1000), next_to_try(curve, 1000)) == (8, 6)
    assert next_to_try({3: 900, 4: 600}, 1000) is None
    assert has_levelled(curve, 1000) and not has_levelled({3: 900, 4: 600}, 1000)
    assert recommended({2: 1100, 4: 1050}, 1000) == 4


def test_a_lead_within_the_noise_recommends_no_larger_k():
    tokens, curve = np.ones(4), {4: 600, 8: 540}
    for lead, expected in ([0.1, 0.1, 0.1, 0.1], 8), ([0.5, -0.1, 0, 0], 4):
        errors = standard_errors({4: np.zeros(4), 8: np.array(lead)}, tokens)
        assert errors == pytest.approx({4: np.std(lead) / 2, 8: 0})
        assert recommended(curve, 1000, errors) == expected


@pytest.mark.parametrize("seed", planted.SEEDS)
@pytest.mark.parametrize("n_topics", [5, 20, 50])
def test_the_planted_number_is_found_off_the_grid(n_topics, seed, tmp_path):
    io.mmwrite(tmp_path / "counts.mtx", planted.lda_corpus(seed, n_topics, 300 * n_topics).counts)
    (tmp_path / "vocab.txt").write_text("\n".join(map(planted.word, range(planted.N_TERMS))))
    corpus = topicmill.ingest(tmp_path / "counts.mtx", tmp_path / "corpus", max_df=1.0)
    table = topicmill.sweep(corpus, tmp_path / "sweep", topics=[2, 9, 33, 90], seeds=seed)
    assert abs(table.attrs["recommended"] - n_topics) <= 0.2 * n_topics


def test_a_sweep_resumes_and_runs_on_workers(stored_corpus, process_client, tmp_path, capsys):
    words = [
        "sweep",
        stored_corpus.path,
        "--kind",
        "ctm,plsa",
        "--seeds",
        "0,1",
        "--no-refine",
        "-o",
        str(tmp_path),
    ]
    assert main([*words, "-k", "2"]) == 0
    written = (tmp_path / "ctm-k2-seed1.zarr/zarr.json").stat().st_mtime_ns
    with get_task_stream(process_client) as stream:
        assert main([*words, "-k", "2,5", "--scheduler", process_client.scheduler.address]) == 0
    assert len({task["worker"] for task in stream.data}) == 2
    assert (tmp_path / "ctm-k2-seed1.zarr/zarr.json").stat().st_mtime_ns == written
    assert "recommended: 5" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "sweep.csv").set_index("model")
    assert len(table) == 9 and table.perplexity.idxmax() == "unigram"
    assert table.stability["ctm-k5-seed0"] > 0.8
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")


def test_a_corpus_with_no_test_documents_is_refused(planted_texts, tmp_path):
    corpus = topicmill.ingest(planted_texts[:50], tmp_path / "corpus")
    with pytest.raises(topicmill.TopicmillError, match="holds no documents out"):
        topicmill.sweep(corpus, tmp_path / "sweep")
