"""What a cluster can supply, and how a grid's trials, or a stage's tasks, share it."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import ray

from beamfactory.cluster.session import is_embedded
from beamfactory.study import Resources
from beamzoo.devices import CPU, GPU
from beamzoo.errors import BeamzooError
from beamzoo.settings import read_yaml

Node: TypeAlias = Mapping[str, float]

# Each lane has a controller process on the driver's node.
MOST_LANES = 32
_GPU_SHARES = (1.0, 0.5, 0.25)


class Lanes(NamedTuple):
    """`count` trials train at once, each on `workers` processes that have `cpus` and `gpus` apiece."""

    count: int  # type: ignore[assignment]
    workers: int
    cpus: int
    gpus: float


class Crew(NamedTuple):
    """`workers` have a core and `gpus` each. They are counted among the `cores` that may take tasks."""

    workers: int
    gpus: float
    cores: int


def nodes() -> list[Node]:
    """The resources of each node. On a head that `ray up` started, of each that the autoscaler may add."""
    launched_from = Path.home() / "ray_bootstrap_config.yaml"
    possible = launchable_nodes(launched_from) if launched_from.is_file() and not is_embedded() else []
    alive = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return max(alive, possible, key=lambda some: sum(node.get("CPU", 0) for node in some))


def launchable_nodes(cluster_file: Path) -> list[Node]:
    config = read_yaml(cluster_file)
    return [
        kind.get("resources") or {}
        for name, kind in config.get("available_node_types", {}).items()
        for _ in range(kind.get("max_workers", 0) + (name == config.get("head_node_type")))
    ]


def uses_gpus(cluster: Sequence[Node], device: str) -> bool:
    if device == GPU and not _gpus(cluster):
        raise BeamzooError(
            f"device={GPU} was asked for, but none of the cluster's {len(cluster)} node(s) has a GPU and a "
            f"CPU to drive it. Use device=auto or {CPU}."
        )
    return device != CPU and _gpus(cluster) > 0


def plan_crew(cluster: Sequence[Node], device: str, tasks: int) -> Crew:
    """A task keeps a core busy too, so several share a GPU, as trials do. `cuda` leaves other cores out."""
    lanes = plan_lanes(cluster, Resources(cpus=1, parallel_trials=tasks), tasks)
    cores = sum(_workers_on(node, 1, 0) for node in cluster)
    return Crew(lanes.count, lanes.gpus, 0 if device == GPU else cores)


def plan_lanes(cluster: Sequence[Node], resources: Resources, trials: int) -> Lanes:
    """Fill in what `resources` leaves open, or say why the cluster can never train such a trial."""
    workers = resources.workers
    wanted = min(trials, resources.parallel_trials or MOST_LANES)
    gpus = _gpu_share(cluster, resources, wanted)

    def room(cpus: int) -> int:
        return sum(_workers_on(node, cpus, gpus) for node in cluster) // workers

    least = resources.cpus or 1
    if not room(least):
        shapes = sorted({f"{node.get('CPU', 0):g} CPUs and {node.get('GPU', 0):g} GPUs" for node in cluster})
        raise BeamzooError(
            f"A trial needs {workers} worker(s) with {least} CPUs and {gpus:g} GPUs each, which this cluster "
            f"can never supply: its {len(cluster)} node(s) have {', or '.join(shapes)}. "
            "Change the study's resources."
        )
    count = min(wanted, room(least))
    # With fewer trials than cores, each takes as many as still lets them all run.
    cpus = least
    while resources.cpus is None and room(cpus + 1) >= count:
        cpus += 1
    return Lanes(count, workers, cpus, gpus)


def _gpu_share(cluster: Sequence[Node], resources: Resources, trials: int) -> float:
    if resources.gpus is not None:
        if resources.workers > 1 and 0 < resources.gpus < 1:
            raise BeamzooError("The workers of one trial cannot share a GPU: set resources.gpus to 1 or 0.")
        return resources.gpus
    total = _gpus(cluster)
    if not total or resources.workers > 1:
        return float(total > 0)
    # Ray fills one GPU before it takes the next, so a smaller share than needed would leave some idle.
    return next((share for share in _GPU_SHARES if total / share >= trials), _GPU_SHARES[-1])


def _gpus(cluster: Sequence[Node]) -> float:
    return sum(node.get("GPU", 0) for node in cluster if node.get("CPU"))


def _workers_on(node: Node, cpus: int, gpus: float) -> int:
    by_cpus = int(node.get("CPU", 0) // cpus)
    return min(by_cpus, int(node.get("GPU", 0)) * math.floor(1 / gpus + 1e-9)) if gpus else by_cpus
