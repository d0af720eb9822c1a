"""A real S3 server on loopback: SeaweedFS where `weed` is on PATH, and moto's server otherwise."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

HOST = "127.0.0.1"
KEY, SECRET = "test-access-key", "test-secret-key"
START_SECONDS = 60


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def _seaweed_command(folder, port, spare_ports):
    identity = {
        "name": "test",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write", "List", "Tagging"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    listeners = [f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")]
    options = dict(zip([*listeners, "s3.port.grpc"], spare_ports, strict=True)) | {
        "ip": HOST,
        "ip.bind": HOST,
        "dir": folder,
        "s3.port": port,
        "s3.port.iceberg": 0,
        "s3.config": folder / "s3.json",
        "s3.localSocket": folder / "s3.sock",
        "filer.localSocket": folder / "filer.sock",
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 1000,
        "volume.minFreeSpace": 0,
    }
    return ["weed", "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]


def make_bucket(environment):
    """The address of a new bucket that is known to take writes."""
    client = boto3.client(
        "s3",
        endpoint_url=environment["AWS_ENDPOINT_URL"],
        aws_access_key_id=KEY,
        aws_secret_access_key=SECRET,
        region_name="us-east-1",
        config=Config(retries={"total_max_attempts": 1}),
    )
    name = f"test-{uuid.uuid4().hex[:12]}"
    client.create_bucket(Bucket=name)
    client.put_object(Bucket=name, Key="probe", Body=bytes(4096))
    client.delete_object(Bucket=name, Key="probe")
    return f"s3://{name}"


@contextmanager
def running_s3():
    """Yields the environment variables that point S3 clients at the server."""
    port, *spare_ports = free_ports(8)
    environment = {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ENDPOINT_URL_S3": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with tempfile.TemporaryDirectory(prefix="s3-") as name:
        folder = Path(name)
        command = [sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(port)]
        if shutil.which("weed"):
            command = _seaweed_command(folder, port, spare_ports)
        with (folder / "log").open("w") as log:
            server = subprocess.Popen(
                command, cwd=folder, stdout=log, stderr=log, env=os.environ | environment
            )
        try:
            _wait_until_ready(server, environment, folder / "log")
            yield environment
        finally:
            server.kill()
            server.wait()
            for own_port in spare_ports:
                for leftover in Path("/tmp").glob(f"seaweedfs-*-{own_port}.sock"):
                    leftover.unlink(missing_ok=True)


def _wait_until_ready(server, environment, log):
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            make_bucket(environment)
            return
        except (BotoCoreError, ClientError):
            time.sleep(0.2)
    raise RuntimeError(f"The S3 server did not start:\n{log.read_text()[-2000:]}")


@pytest.fixture(scope="session")
def s3_server():
    with running_s3() as environment:
        yield environment


@pytest.fixture
def s3_bucket(s3_server, monkeypatch):
    """'s3://' and a new, empty bucket, with this process's environment pointing at its server."""
    for name, value in s3_server.items():
        monkeypatch.setenv(name, value)
    for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    return make_bucket(s3_server)
