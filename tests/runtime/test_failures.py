"""A driver or workers that run out of memory, and workers that are lost."""

import gc
import signal
import threading
import time
import weakref
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from distributed import Client

import topicmill
from local_clusters import die_once, small_cluster
from topicmill.errors import Interrupted
from topicmill.models.lda.learner import LdaLearner
from topicmill.models.training import checkpoints
from topicmill.runtime import watching
from topicmill.runtime.current import current_workers
from topicmill.store.manifests import read_manifest


def pause(local):
    """Take the first worker's memory away."""
    worker = local.workers[0]
    worker.memory_manager.memory_limit = 1
    until(lambda: local.scheduler.workers[worker.address].status.name == "paused")


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr(watching, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(watching, "STALL_SECONDS", 0.2)
    monkeypatch.setattr(checkpoints, "SECONDS_APART", 0)


@pytest.fixture
def train(stored_corpus, command, tmp_path):
    def call(*flags, name="lda", status=0):
        words = "train", "lda", stored_corpus.path, "-k", 5, "--passes", 3
        message = command(*words, "-o", tmp_path / name, *flags, status=status)
        return message if status else read_manifest(tmp_path / name)["fingerprint"]

    return call


@contextmanager
def once_checkpointed(folder, mishap):
    m_step = LdaLearner.m_step

    def step(*arguments):
        if (folder / "lda.checkpoint").exists():
            mishap()
        return m_step(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LdaLearner, "m_step", step)
        yield


def test_a_worker_that_pauses_ends_the_run_with_its_checkpoint(train, tmp_path):
    with small_cluster() as local, once_checkpointed(tmp_path, lambda: pause(local)):
        message = train("--scheduler", local.scheduler_address, status=1)
    assert "has paused" in message and "--memory-limit" in message
    assert read_manifest(tmp_path / "lda.checkpoint")["history"]["steps"]
    assert train() == train(name="undisturbed")


def test_the_other_workers_go_on_without_a_paused_one(train):
    with small_cluster(2) as local:
        pause(local)
        found = train("--scheduler", local.scheduler_address)
        assert local.workers[0].status.name == "paused"
    assert found == train(name="undisturbed")


def test_a_run_goes_on_when_all_its_workers_are_replaced_at_once(train, tmp_path):
    def replace_once():
        if 0 in local.workers:
            local.scale(0)
            until(lambda: not local.workers)
            local.worker_spec["new"] = local.new_spec
            threading.Timer(0.3, local.scale, [1]).start()  # once the next step is waiting

    with small_cluster() as local, once_checkpointed(tmp_path, replace_once):
        found = train("--scheduler", local.scheduler_address)
        assert list(local.workers) == ["new"]
    assert found == train(name="undisturbed")


def test_a_worker_that_is_killed_on_every_try_ends_the_run():
    """SIGKILL is what the system sends when memory runs out. The nanny starts another worker."""
    with (
        small_cluster(processes=True) as local,
        Client(local),
        pytest.raises(Interrupted, match="more memory"),
    ):
        current_workers().map(signal.raise_signal, [signal.SIGKILL])


def test_an_estimator_does_not_wait_for_a_paused_worker(stored_corpus):
    with small_cluster() as local, Client(local):
        pause(local)
        with pytest.raises(Interrupted, match="has paused"):
            topicmill.LDA(5, passes=1).fit(stored_corpus)


def test_a_driver_out_of_memory_keeps_its_checkpoint(train, tmp_path):
    with once_checkpointed(tmp_path, lambda: np.ones(2**58, np.uint8)):
        message = train(status=1)
    assert "error: out of memory" in message and "Traceback" not in message
    assert read_manifest(tmp_path / "lda.checkpoint")["history"]["steps"]
    assert train() == train(name="undisturbed")


def test_a_worker_out_of_memory_is_named(process_client):
    with pytest.raises(MemoryError, match="on a worker"):
        current_workers().map(bytearray, [2**60])


def test_a_step_is_sent_again_if_its_model_dies_with_a_worker(tmp_path):
    with small_cluster(2, processes=True) as local, Client(local):
        found = current_workers().reduce(partial(die_once, tmp_path / "died"), [1], max)
    assert found == 1 and (tmp_path / "died").exists()


def test_a_long_step_leaves_nothing_behind():
    def step():
        held = np.zeros(1)
        current_workers().reduce(time.sleep, [4 * watching.POLL_SECONDS], max)
        return weakref.ref(held)

    with small_cluster() as local, Client(local):
        gc.disable()
        try:
            assert step()() is None
            until(lambda: not local.workers[0].data)
        finally:
            gc.enable()
