"""Starting and stopping Ray. Embedded Ray listens on loopback only and contacts nothing else."""

import logging
import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

_LOOPBACK_ONLY = {
    # Despite its name this also holds on Linux, where it stops Ray from probing 8.8.8.8 for its own address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    "RAY_AUTH_MODE": "token",
    "GLOO_SOCKET_IFNAME": "lo",
}


@contextmanager
def ray_session() -> Iterator[None]:
    """Use the Ray that this process is connected to, or run a private one for as long as the block lasts."""
    with patch.dict(os.environ, {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}):
        import ray

    if ray.is_initialized():
        yield
        return
    # Ray's socket paths must stay under 108 bytes, which a long TMPDIR would break.
    with (
        tempfile.TemporaryDirectory(prefix="bz", dir="/tmp", ignore_cleanup_errors=True) as scratch,
        patch.dict(os.environ, _LOOPBACK_ONLY | {"RAY_AUTH_TOKEN": _TOKEN}),
        # Ray read the variable when it was imported, which may have been before this call.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        try:
            _start_embedded(Path(scratch))
            yield
        finally:
            ray.shutdown()


# Ray caches its token for the life of the process, so every session here must use the same one.
_TOKEN = os.environ.get("RAY_AUTH_TOKEN") or secrets.token_hex(32)


def _start_embedded(scratch: Path) -> None:
    import ray

    # A head asks cloud metadata servers who it is, unless this file in its HOME already says.
    (scratch / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    home = str(Path.home())
    with patch.dict(os.environ, {"HOME": str(scratch)}):
        ray.init(
            address="local",
            include_dashboard=False,
            log_to_driver=False,
            logging_level=logging.ERROR,
            runtime_env={"env_vars": {"HOME": home}},
            _temp_dir=str(scratch),
        )
