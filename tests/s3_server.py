"""A real S3 server on 127.0.0.1: SeaweedFS, whose program `weed` is on conda-forge."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec

BUCKET = "bucket"
MISSING = None if shutil.which("weed") and find_spec("s3fs") else "needs SeaweedFS (`weed`) and s3fs"

_STORE = f"{BUCKET}/dbt-reach"
_PORTS = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
_ACTIONS = {
    "deployment": ["Admin", "Read", "Write", "List"],
    # What the manual says that CI needs of a store.
    "ci": [f"List:{BUCKET}", f"Write:{_STORE}/inbox/*", f"Read:{_STORE}/inbox/*", f"Read:{_STORE}/reports/*"],
}


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def variables(endpoint, user="deployment"):
    """Everything that points s3fs at the server, and keeps it from looking for credentials elsewhere."""
    return {
        "AWS_ACCESS_KEY_ID": user,
        "AWS_SECRET_ACCESS_KEY": f"{user}-secret-key",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_ENDPOINT_URL": endpoint,
    }


@contextmanager
def s3_server(folder):
    """Yields its address. It has one empty bucket."""
    folder.mkdir(parents=True, exist_ok=True)
    identities = [
        {"name": user, "credentials": [{"accessKey": user, "secretKey": f"{user}-secret-key"}], "actions": actions}
        for user, actions in _ACTIONS.items()
    ]
    (folder / "users.json").write_text(json.dumps({"identities": identities}))
    ports = dict(zip(_PORTS, free_ports(len(_PORTS)), strict=True))
    options = ports | {"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.ip.bind": "127.0.0.1"}
    options |= {"master.telemetry": "false", "s3.port.iceberg": 0, "s3.config": folder / "users.json"}
    options |= {"master.volumeSizeLimitMB": 256, "volume.max": 16, "volume.minFreeSpace": 0}
    command = ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    with (folder / "log").open("wb") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
        try:
            _wait_for(server, folder / "log", ports["s3.port"])
            endpoint = f"http://127.0.0.1:{ports['s3.port']}"
            _make_bucket(endpoint)
            yield endpoint
        finally:
            server.kill()


def _wait_for(server, log, port):
    """Goes by the server's own log, since anything else might answer on a port that it failed to take."""
    deadline = time.monotonic() + 180
    while f"at http port {port}" not in log.read_text():
        assert server.poll() is None and time.monotonic() < deadline, log.read_text()[-2000:]
        time.sleep(0.2)
    time.sleep(0.5)
    assert server.poll() is None, log.read_text()[-2000:]


def _make_bucket(endpoint):
    script = f"import s3fs; s3fs.S3FileSystem().call_s3('create_bucket', Bucket='{BUCKET}')"
    subprocess.run([sys.executable, "-c", script], env=os.environ | variables(endpoint), check=True)
