"""A real S3 server, SeaweedFS, on loopback."""

import json
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

BUCKET, KEY, SECRET = "bucket", "made-up-key", "made-up-secret"
PARTS = "master", "volume", "filer", "s3"


@contextmanager
def serving(folder):
    """Yields s3fs's options for it."""
    ports = _spare_ports(f"{part}.port{kind}" for part in PARTS for kind in ("", ".grpc"))
    user = {"name": "user", "actions": ["Admin"]}
    keys = {"credentials": [{"accessKey": KEY, "secretKey": SECRET}]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user | keys]}))
    flags = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.telemetry": "false",
        "master.raftHashicorp": "true",  # which elects a lone master sooner
        "master.volumeSizeLimitMB": 64,
        "volume.max": 32,
        "volume.minFreeSpace": "0",
        "dir": ".",
        "s3": "true",
        "s3.config": "s3.json",
        "s3.port.iceberg": 0,
        "s3.localSocket": "s3.socket",
        "filer.localSocket": "filer.socket",
    }
    command = ["weed", "-logdir=.", "server", *(f"-{k}={v}" for k, v in flags.items())]
    url, log = f"http://127.0.0.1:{ports['s3.port']}", folder / "log"
    with (
        log.open("w") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as server,
    ):
        try:
            _make_bucket(url, server, log)
            sockets = psutil.Process(server.pid).net_connections()
            assert {s.laddr.ip for s in sockets} == {"127.0.0.1"}
            yield {"endpoint_url": url, "key": KEY, "secret": SECRET}
        finally:
            server.kill()
            for part in PARTS:  # which it has no setting to put elsewhere
                name = f"seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock"
                Path("/tmp", name).unlink(missing_ok=True)


def _spare_ports(names):
    with ExitStack() as held:
        return {
            name: held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
            for name in names
        }


def _make_bucket(url, server, log):
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

    config, deadline = Config(retries={"max_attempts": 0}, proxies={}), time.monotonic() + 120
    client = Session().create_client(
        "s3", "us-east-1", endpoint_url=url, config=config,
        aws_access_key_id=KEY, aws_secret_access_key=SECRET,
    )  # fmt: skip
    while True:
        try:
            return client.create_bucket(Bucket=BUCKET)
        except (BotoCoreError, ClientError):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
