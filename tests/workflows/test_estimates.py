import pytest

from topicmill.workflows.batch.estimates import Estimate
from topicmill.workflows.config import RunSettings


def estimate(gigabytes, topics=100):
    settings = RunSettings.parse({"source": "a", "output": "b", "lda": {"topics": topics}})
    return Estimate.of(settings, int(gigabytes * 1e9), is_dump=True)


@pytest.mark.parametrize(("gigabytes", "jobs"), [(0.01, 0), (2.5, 0), (25, 3), (5000, 8)])
def test_jobs_follow_the_size_of_the_source(gigabytes, jobs):
    assert estimate(gigabytes).jobs(cores=8, driver_cores=4) == jobs


def test_jobs_follow_the_topics_and_the_cores():
    assert estimate(25, topics=1000).jobs(8, 4) == 8
    assert estimate(25).jobs(1, 4) > 16 and estimate(25).jobs(8, 32) == 0


def test_a_small_run_is_submitted_with_no_workers(reference, command, tmp_path):
    words = "submit", reference.config, "-o", tmp_path / "out", "--dry-run"
    assert "--lifetime" not in command(*words)
    assert "--lifetime" in command(*words, "--jobs", 1)
