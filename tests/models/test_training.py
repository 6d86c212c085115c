"""The same bits wherever the work runs, and after an interruption."""

import pytest
from distributed import Client, get_task_stream

import planted
from local_clusters import small_cluster
from topicmill import CTM, DTM, HDP, LDA, LSA, PLSA, GibbsLDA, open_model
from topicmill.models.data import documents
from topicmill.models.kinds import KINDS
from topicmill.models.training import checkpoints, e_steps
from topicmill.runtime.cluster import ALWAYS_SEND
from topicmill.runtime.current import using
from topicmill.runtime.workers import Threads
from topicmill.workflows.training import Training, train_one

ESTIMATORS = {
    "collapsed": lambda: LDA(5, passes=1),
    "vb": lambda: LDA(5, method="vb", batch_size=200, passes=2),
    "batch": lambda: LDA(5, method="batch", passes=2),
    "ctm": lambda: CTM(init=LDA(5, passes=1), passes=1),
    "dtm": lambda: DTM(init=LDA(5, passes=1), passes=2),
    "gibbs": lambda: GibbsLDA(init=LDA(5, passes=1), passes=2),
    "plsa": lambda: PLSA(5, passes=3),
    "hdp": lambda: HDP(12, passes=2),
    "lsa": lambda: LSA(5, passes=3),
}


@pytest.fixture(autouse=True)
def shard_even_small_batches(monkeypatch):
    monkeypatch.setattr(e_steps, "_MIN_WORK", 1)
    monkeypatch.setattr("topicmill.models.counts._MIN_WORK", 1)


def bits(name, data, n_threads=None):
    if n_threads:
        with using(Threads(n_threads)):
            return bits(name, data)
    model = ESTIMATORS[name]().fit(data)
    return model.trained_.fingerprint, model.validation_curve_, model.transform(data).tobytes()


@pytest.mark.parametrize("name", ESTIMATORS)
def test_any_number_of_threads(name, stored_corpus):
    assert (
        bits(name, stored_corpus, 1) == bits(name, stored_corpus, 2) == bits(name, stored_corpus, 4)
    )


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("client_name", ["thread_client", "process_client"])
def test_e_steps_run_on_a_clients_workers(name, client_name, stored_corpus, request):
    client = request.getfixturevalue(client_name)
    with get_task_stream(client) as stream:
        found = bits(name, stored_corpus)
    used = {
        task["worker"] for task in stream.data if str(task["key"]).startswith(("e_step", "gram"))
    }
    assert used == set(client.nthreads())
    assert found == bits(name, stored_corpus, 1)


def test_a_matrix_on_worker_processes(process_client):
    counts = planted.lda_corpus(0, 5, 300, n_terms=400).counts
    assert bits("collapsed", counts) == bits("collapsed", counts, 1)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_corpus_that_is_streamed_in_small_parts(name, stored_corpus, monkeypatch):
    in_memory = bits(name, stored_corpus, 2)
    for constant, value in {"_MAX_NNZ_IN_MEMORY": 0, "PART_NNZ": 900, "SLICE_NNZ": 0}.items():
        monkeypatch.setattr(documents, constant, value)
    assert bits(name, stored_corpus, 2) == in_memory


@pytest.mark.parametrize("name", ["collapsed", "dtm", "gibbs"])
def test_a_tree_of_three_levels(name, stored_corpus, monkeypatch):
    monkeypatch.setattr("topicmill.runtime.cluster.FAN", 2)
    with small_cluster(7) as local, Client(local) as client, get_task_stream(client) as stream:
        found = bits(name, stored_corpus)
    assert len({task["worker"] for task in stream.data if task["key"].startswith("e_step")}) == 7
    assert found == bits(name, stored_corpus, 1)


@pytest.mark.parametrize("name", ["collapsed", "ctm", "dtm"])
def test_a_small_job_stays_in_this_process(name, stored_corpus, process_client, monkeypatch):
    monkeypatch.delenv(ALWAYS_SEND)
    with get_task_stream(process_client) as stream:
        found = bits(name, stored_corpus)
    assert not stream.data and found == bits(name, stored_corpus, 1)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("lda", {"passes": 3, "batch_size": 200}),
        ("lda", {"passes": 3, "batch_size": 200, "method": "vb"}),
        ("ctm", {"passes": 4}),
        ("dtm", {"passes": 6}),
        ("gibbs", {"passes": 2}),
        ("plsa", {}),
        ("hdp", {"passes": 2}),
    ],
)
def test_an_interrupted_run_resumes(kind, settings, stored_corpus, tmp_path, monkeypatch):
    settings = KINDS[kind].settings(topics=5, **settings)
    whole, cut = (Training(kind, settings, stored_corpus.path, str(tmp_path / n)) for n in "ab")
    train_one(whole, overwrite=False)
    offer, offered = checkpoints.StoredCheckpoints.offer, []

    def save_then_fail(self, state, history):
        self._due = 0
        offer(self, state, history)
        offered.append(history.steps)
        if offered == [1, 2, 3, 4]:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints.StoredCheckpoints, "offer", save_then_fail)
    with pytest.raises(KeyboardInterrupt):
        train_one(cut, overwrite=False)
    train_one(cut, overwrite=False)
    first, second = (open_model(job.output).trained_ for job in (whole, cut))
    assert offered == [*range(1, first.history.steps)]
    assert (first.fingerprint, first.history) == (second.fingerprint, second.history)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
