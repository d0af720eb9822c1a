"""Making sure that the workers and the driver mean the same folder."""

import socket
import uuid
from functools import cache

import ray
from upath import UPath

from beamfactory.storage import read_whole, write_whole
from beamzoo.errors import BeamzooError

_ADVICE = "Use s3://, with credentials on every node, or a folder that every node mounts at the same path."


def check_workers_see(folder: UPath) -> None:
    """Each node that can work must read a file that the driver has just written, and write one itself."""
    probe = folder / f".probe-{uuid.uuid4().hex}"
    write_whole(probe, b"from the driver")
    try:
        working = [node["NodeID"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        places = [{"num_cpus": 0, "label_selector": {"ray.io/node-id": node}} for node in working]
        # An autoscaling cluster may have no such node yet, and asking for a CPU starts one.
        answers = [_try_folder.options(**place).remote(probe) for place in places or [{"num_cpus": 1}]]
        problems = [problem for answer in answers if (problem := _problem(answer))]
    finally:
        probe.unlink(missing_ok=True)
    if problems:
        raise BeamzooError(f"{len(problems)} node(s) cannot use {folder}. {problems[0]}. {_ADVICE}")


@cache
def require_visible(folder: UPath) -> None:
    """On a worker: a node that joined after the check must not write to a disk of its own instead."""
    if not folder.protocol and not folder.is_dir():
        raise BeamzooError(f"Node {socket.gethostname()} cannot see {folder}. {_ADVICE}")


def _problem(answer: "ray.ObjectRef[None]") -> str | None:
    try:
        ray.get(answer)
    except ray.exceptions.RayTaskError as error:
        return str(error.cause).rstrip(".")
    except ray.exceptions.RayError:
        pass  # A node that has just died will do no work.
    return None


@ray.remote
def _try_folder(probe: UPath) -> None:
    if read_whole(probe) is None:
        raise BeamzooError(f"{socket.gethostname()} does not see a file that the driver wrote there")
    own = probe.with_name(f"{probe.name}-{uuid.uuid4().hex}")
    write_whole(own, b"from a worker")
    own.unlink()
