"""A stand-in for Wikimedia's dump server, on loopback, which can be told to misbehave.

python scripts/mock_mirror.py simplewiki 2026-03-01 FILE...   # prints its address
"""

import hashlib
import json
import re
import sys
import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict
    time: float


class Mirror(ThreadingHTTPServer):
    """`faults` has, for a file's name, what befalls its next GETs: "drop", "whole" or a status."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.turn = f"http://127.0.0.1:{self.server_port}", threading.Lock()
        self.reset()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reset(self):
        self.files, self.faults, self.requests = {}, defaultdict(list), []
        self.busy = self.busiest = 0
        self.before_sending = lambda: None

    def add_export(self, wiki, date, parts, *, complete=True):
        """Gives the parts' paths."""
        folder = f"/other/mediawiki_content_current/{wiki}/{date}/xml/bzip2"
        named = {f"{wiki}-{date}-p{i}p{i}.xml.bz2": part for i, part in enumerate(parts, 1)}
        self.files |= {f"{folder}/{name}": part for name, part in named.items()}
        if complete:
            lines = (
                f"{hashlib.sha256(part).hexdigest()}  {name}\n" for name, part in named.items()
            )
            self.files[f"{folder}/SHA256SUMS"] = "".join(lines).encode()
        return [f"{folder}/{name}" for name in named]

    def add_legacy(self, wiki, date, parts, *, complete=True):
        day = date.replace("-", "")
        stem = f"{wiki}-{day}-pages-articles-multistream"
        named = {f"{stem}{i}.xml-p{i}p{i}.bz2": part for i, part in enumerate(parts, 1)}
        listed = {
            name: {"size": len(part), "sha1": hashlib.sha1(part).hexdigest()}
            for name, part in (named | {f"{stem}-index1.txt-p1p1.bz2": b""}).items()
        }
        job = {"status": "done" if complete else "in-progress", "files": listed}
        status = json.dumps({"jobs": {"articlesmultistreamdump": job}}).encode()
        for name, content in (named | {"dumpstatus.json": status}).items():
            self.files[f"/{wiki}/{day}/{name}"] = content
        return [f"/{wiki}/{day}/{name}" for name in named]

    def content(self, path):
        below = {other.removeprefix(path) for other in self.files if other.startswith(path)}
        if path.endswith("/") and below:
            names = sorted({name.partition("/")[0] for name in below})
            return "\n".join(f'<a href="{name}/">{name}/</a>' for name in names).encode()
        return self.files.get(path)


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content = self.server.content(self.path)
        self._head(404 if content is None else 200, len(content or b""))

    def do_GET(self):
        server, content = self.server, self.server.content(self.path)
        with server.turn:
            server.requests.append(Request(self.path, dict(self.headers), time.monotonic()))
            fault = server.faults[self.path].pop(0) if server.faults[self.path] else None
        if content is None or isinstance(fault, int):
            return self._head(fault or 404, 0, {"Retry-After": 1} if fault == 429 else {})
        if self.path.endswith(".bz2"):
            with server.turn:
                server.busy += 1
                server.busiest = max(server.busiest, server.busy)
            server.before_sending()
            with server.turn:
                server.busy -= 1
        wanted = fault != "whole" and re.fullmatch(r"bytes=(\d+)-", self.headers.get("Range", ""))
        start = int(wanted[1]) if wanted else 0
        if wanted and start >= len(content):
            return self._head(416, 0)
        extent = {"Content-Range": f"bytes {start}-{len(content) - 1}/{len(content)}"}
        self._head(206 if wanted else 200, len(content) - start, extent if wanted else {})
        self.wfile.write(content[start : (start + len(content)) // 2 if fault == "drop" else None])

    def _head(self, status, length, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": length} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with Mirror() as mirror:
        mirror.add_export(*sys.argv[1:3], [Path(name).read_bytes() for name in sys.argv[3:]])
        print(mirror.url, flush=True)
        threading.Event().wait()
