"""Starting, joining and leaving Ray. Embedded Ray listens on loopback only and contacts nothing else.

Some of what this needs is internal to Ray, which is why Ray's version is pinned.
"""

import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from beamzoo.errors import BeamzooError, InputError

_EMBEDDED = "beamfactory-embedded"
_LOOPBACK_ONLY = {
    # Despite its name this also holds on Linux, where it stops Ray from probing 8.8.8.8 for its own address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
    "NCCL_SOCKET_IFNAME": socket.if_indextoname(1),
}
TOKEN_HELP = "Put the cluster's token in RAY_AUTH_TOKEN or ~/.ray/auth_token."


@contextmanager
def ray_session(address: str | None = None) -> Iterator[None]:
    """For as long as the block lasts: the cluster at `address`, or else a private Ray on this machine.

    A process that is connected already keeps its connection.
    """
    import ray

    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        # It prints every worker's death, even an orderly one. Failures that matter arrive as exceptions.
        stack.enter_context(patch("ray._private.worker.listen_error_messages", lambda *_: None))
        options = _embedded(stack) if address is None else _joining(address, stack)
        stack.callback(ray.shutdown, wait_for_processes=True)
        try:
            ray.init(log_to_driver=False, logging_level=logging.ERROR, **options)
        except ray.exceptions.AuthenticationError:
            raise BeamzooError(f"The Ray cluster at {address} refused access. {TOKEN_HELP}") from None
        except Exception as error:  # Ray raises plain exceptions here.
            action = f"join the Ray cluster at {address}" if address else "start Ray"
            raise BeamzooError(f"Could not {action}: {error}") from None
        yield


def is_embedded() -> bool:
    import ray

    return _EMBEDDED in ray.get_runtime_context().get_node_labels()


@contextmanager
def authenticating(**variables: str) -> Iterator[None]:
    """Have Ray use a token wherever there is one."""
    if _has_token():
        variables = {"RAY_AUTH_MODE": os.environ.get("RAY_AUTH_MODE", "token")} | variables
    try:
        with patch.dict(os.environ, variables):
            _reread_token()
            yield
    finally:
        # A closing connection aborts the process if it looks for a token that is required and absent.
        if _has_token() or os.environ.get("RAY_AUTH_MODE") != "token":
            _reread_token()


def _has_token() -> bool:
    given = {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & os.environ.keys()
    return bool(given) or (Path.home() / ".ray" / "auth_token").is_file()


def _reread_token() -> None:
    """Ray keeps the first mode and token that it saw for the life of the process."""
    from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


def _embedded(stack: ExitStack) -> dict[str, Any]:
    import numba
    import torch
    from ray._private.node import Node
    from ray._private.utils import get_num_cpus

    # Ray's socket paths must stay under 108 bytes, which a long TMPDIR would break.
    scratch = tempfile.TemporaryDirectory(prefix="bz", dir="/tmp", ignore_cleanup_errors=True)
    changes: list[Any] = [
        scratch,
        authenticating(RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex(32), **_LOOPBACK_ONLY),
        # Ray read the variable when it was imported.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # The API server asks cloud metadata servers who it is, even with usage reports and the dashboard off.
        patch.object(Node, "start_api_server"),
        # One machine needs no autoscaler and no forwarding of logs.
        patch.object(Node, "start_monitor"),
        patch.object(Node, "start_log_monitor"),
        # The node's agent then runs in its minimal form; the full one listens on every interface.
        patch("ray._private.utils.get_dashboard_dependency_error", lambda: ImportError()),
    ]
    for change in changes:
        stack.enter_context(change)
    return {
        "address": "local",
        "include_dashboard": False,
        # Ray knows a container's quota; Numba knows the cores that taskset or Slurm allow.
        "num_cpus": max(1, min(get_num_cpus(), numba.config.NUMBA_NUM_THREADS)),  # type: ignore[attr-defined]
        "num_gpus": torch.cuda.device_count(),
        "labels": {_EMBEDDED: "yes"},
        "_temp_dir": scratch.name,
        # Ray would run its workers at nice 15, where any other program starves them.
        "_system_config": {"enable_metrics_collection": False, "worker_niceness": 0},
    }


def _joining(address: str, stack: ExitStack) -> dict[str, Any]:
    if address != "auto":
        _check_listening(address)
    stack.enter_context(authenticating())
    # A submitted job has brought its code already.
    submitted = "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ
    return {"address": address, "runtime_env": None if submitted else stack.enter_context(shipped_code())}


def _check_listening(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    host, _, port = address.rpartition(":")
    if "://" in address or not host or not port.isdecimal() or int(port) > 65535:
        raise InputError(
            f"The address {address!r} must be 'auto' or the head node's HOST:PORT, as head:6379. "
            "An http:// address is for `beamfactory submit`."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except OSError as error:
        raise BeamzooError(f"No Ray cluster answers at {address}: {error.strerror or error}.") from None


@contextmanager
def shipped_code() -> Iterator[dict[str, Any]]:
    """A runtime environment with this machine's copy of both packages, so that all nodes run the same."""
    import beamfactory
    import beamzoo

    # Ray would leave out __pycache__, and with it the compiled kernels, which like processors can reuse.
    with patch.dict(os.environ, {"RAY_OVERRIDE_RUNTIME_ENV_DEFAULT_EXCLUDES": ""}):
        yield {
            "py_modules": [package.__path__[0] for package in (beamzoo, beamfactory)],
            "excludes": ["*.pyc", "/cards/"],
        }
