import ctypes
import gc
import os
import sys
import tempfile
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from topicmill import explore

_CAPABILITIES_VERSION, _DAC_OVERRIDE = 0x20080522, 1 << 1


@contextmanager
def read_only(folder):
    """Root writes whatever the mode says, so this thread gives that right up for the while."""
    header, sets = (ctypes.c_uint32 * 2)(_CAPABILITIES_VERSION, 0), (ctypes.c_uint32 * 6)()
    libc, is_root = ctypes.CDLL(None), os.geteuid() == 0
    if is_root and sys.platform != "linux":
        pytest.skip("no folder is read-only to root here")
    if is_root:
        assert libc.capget(header, sets) == 0
        fewer = (ctypes.c_uint32 * 6)(sets[0] & ~_DAC_OVERRIDE, *sets[1:])
        assert libc.capset(header, fewer) == 0
    folder.chmod(0o555)
    try:
        with pytest.raises(PermissionError):
            (folder / "probe").touch()
        yield
    finally:
        folder.chmod(0o755)
        if is_root:
            libc.capset(header, sets)


def test_a_read_only_run_is_searched(run_folder, own_run, command, caplog, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with read_only(own_run):
        found = command("similar", own_run, "-q", "court orbit name7x")
        top = explore(own_run).top_documents(0)
        shares = command("export", own_run, "shares")
    assert "corpus.index.zarr cannot be written" in caplog.text
    assert found == command("similar", run_folder, "-q", "court orbit name7x")
    assert top == explore(run_folder).top_documents(0)
    assert shares == command("export", run_folder, "shares")
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_a_run_on_a_web_server_is_searched(run_folder, own_run):
    handler = partial(SimpleHTTPRequestHandler, directory=own_run)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            found = explore(f"{url}/lda.zarr", f"{url}/corpus.zarr").similar("court orbit")
        finally:
            server.shutdown()
    assert found == explore(run_folder).similar("court orbit")
