"""A compiler that gets a vector operation wrong, on a copy of the package whose source is wrong."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import topicmill_kernels
from topicmill_kernels.vector import simd


@pytest.fixture
def miscompiling(tmp_path):
    """The environment of a machine where `store_some` counts the wrong lanes."""
    package = tmp_path / "copy/topicmill_kernels"
    shutil.copytree(Path(topicmill_kernels.__file__).parent, package)
    source = (package / "vector/simd.py").read_text()
    assert source.count("builder.ctpop(values[3])") == 1
    wrong = source.replace("builder.ctpop(values[3])", "builder.ctpop(builder.not_(values[3]))")
    (package / "vector/simd.py").write_text(wrong)
    return os.environ | {"PYTHONPATH": str(package.parent), "NUMBA_CACHE_DIR": str(tmp_path)}


def test_a_wrong_operation_stops_every_run(miscompiling, planted_texts, tmp_path):
    (tmp_path / "texts.csv").write_text("\n".join(["text", *planted_texts]))
    command = sys.executable, "-m", "topicmill", "ingest", "texts.csv", "-o", "corpus.zarr"
    for flags in ("--workers", "1"), ("--workers", "2"):
        done = subprocess.run(
            [*command, *flags], cwd=tmp_path, env=miscompiling, capture_output=True, text=True
        )
        assert done.returncode == 1 and "Traceback" not in done.stderr
        assert "error: numba" in done.stderr and "with NumPy: store_some.\n" in done.stderr


def test_no_operation_is_left_out():
    from topicmill_kernels.vector import self_test

    kind = type(simd.load)
    operations = {name for name, value in vars(simd).items() if isinstance(value, kind)}
    assert len(operations) > 20 and operations <= set(self_test.probe.py_func.__code__.co_names)
