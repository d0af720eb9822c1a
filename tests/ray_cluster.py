"""A Ray cluster of several nodes on loopback, with its Jobs API behind a token."""

import logging
import os
import secrets
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from ray.cluster_utils import Cluster

from s3_server import free_ports


@contextmanager
def running_cluster(*workers, jobs_api=True):
    """A head without CPUs, and a node for each of `workers`. Meanwhile this process's environment fits it."""
    with tempfile.TemporaryDirectory(prefix="bz", dir="/tmp", ignore_cleanup_errors=True) as home:
        # Without this file a head's API server asks cloud metadata servers who it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        environment = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "MPLCONFIGDIR": os.environ.get("MPLCONFIGDIR", str(Path.home() / ".cache" / "matplotlib")),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled://",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_agent_register_timeout_ms": "600000",
            "GLOO_SOCKET_IFNAME": "lo",
        }
        with (
            patch.dict(os.environ, environment),
            patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
            # Only the Jobs API needs each node's agent in its full form.
            patch(
                "ray._private.utils.get_dashboard_dependency_error",
                lambda: None if jobs_api else ImportError(),
            ),
        ):
            logging.getLogger("ray").setLevel(logging.ERROR)
            cluster = Cluster(shutdown_at_exit=False)
            try:
                port, agent_port = free_ports(2)
                cluster.add_node(
                    num_cpus=0,
                    include_dashboard=jobs_api,
                    dashboard_host="127.0.0.1",
                    dashboard_port=port,
                    dashboard_agent_listen_port=agent_port,
                    no_monitor=True,
                    include_log_monitor=False,
                    _system_config={"enable_metrics_collection": False},
                )
                for worker in workers:
                    cluster.add_node(**worker)
                yield cluster
            finally:
                cluster.shutdown()
