"""The cache of compiled kernels, on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite.binding import get_host_cpu_name

import topicmill_kernels

PROGRAM = "from topicmill_kernels.outer import f; print(f(), sum(f.stats.cache_hits.values()))"
HOST = get_host_cpu_name()
HEAD = "from topicmill_kernels.jit import inline, kernel\n"


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "topicmill_kernels"
    source = Path(topicmill_kernels.__file__).parent
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "inner.py").write_text(HEAD + "@inline\ndef g(): return 1")
    outer = "from topicmill_kernels.inner import g\n@kernel\ndef f(): return g()"
    (folder / "outer.py").write_text(HEAD + outer)
    return folder


def answer_and_cache_hits(package, home, program=PROGRAM, **settings):
    env = {k: v for k, v in os.environ.items() if k not in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(
        command, cwd=package.parent, env=env | {"HOME": str(home)} | settings
    ).split()


def test_code_is_kept_until_a_helper_in_another_file_changes(package, tmp_path):
    assert answer_and_cache_hits(package, tmp_path) == [b"1", b"0"]
    assert answer_and_cache_hits(package, tmp_path) == [b"1", b"1"]
    (package / "inner.py").write_text(HEAD + "@inline\ndef g(): return 2")
    assert answer_and_cache_hits(package, tmp_path) == [b"2", b"0"]


def test_runs_with_nowhere_to_write(package, tmp_path):
    # Files where the folders should be stop even root, which ignores permissions.
    for blocked in (package / "__pycache__", tmp_path / "home"):
        blocked.touch()
    assert answer_and_cache_hits(package, tmp_path / "home") == [b"1", b"0"]


def test_the_self_test_runs_once_for_each_processor(package, tmp_path):
    program = f"import sys; {PROGRAM}; print('topicmill_kernels.vector.self_test' in sys.modules)"
    ran = [
        answer_and_cache_hits(package, tmp_path, program, NUMBA_CPU_NAME=name)[-1]
        for name in (HOST, HOST, "generic", "generic")
    ]
    assert ran == [b"True", b"False"] * 2
