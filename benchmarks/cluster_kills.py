"""Kill workers, nodes and the driver, and compare with an undisturbed run.

    PYTHONPATH=tests python benchmarks/cluster_kills.py [--runs 1] [--seed 0]

A run has 20 kills: 5 workers, 3 nodes and 2 drivers in the simulation, and as many in the training. All are
SIGKILL, on a three-node cluster on loopback that the script starts.
"""

import argparse
import atexit
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import safetensors.numpy

from beamfactory.cluster.worker import use_threads
from beamfactory.run_folder import RunFolder
from ray_cluster import running_cluster
from small_study import checksums, simulated, small_study, study_file, trained

VICTIMS = ["worker"] * 5 + ["node"] * 3 + ["driver"] * 2
SHARDS, EPOCHS, INTERVAL = 160, 300, 0.25
POLL = 0.2
COMMON = ["data.shard_rows=5000", "resources.cpus=1", f"resources.checkpoint_seconds={INTERVAL}"]
SETTINGS = {
    "simulate": [*COMMON, f"training.examples={SHARDS * 5000}"],
    "train": [
        *COMMON,
        "training.examples=2000",
        f"training.max_epochs={EPOCHS}",
        f"training.patience={EPOCHS}",
    ],
}


class Stage:
    """One command on the cluster, started again whenever its driver is killed."""

    def __init__(self, name: str, folder: Path, cluster: Any, rng: random.Random) -> None:
        self._cluster, self._rng = cluster, rng
        self._title = "ray::_run" if name == "simulate" else "ray::RayTrainWorker"
        self._command = [sys.executable, "-m", "beamfactory", name, study_file(folder), "--out", str(folder)]
        self._command += ["--address", cluster.address, *(f"--set={each}" for each in SETTINGS[name])]
        self._log = folder / "log"
        self._start()

    def moments(self, progress: Callable[[], int], total: int, delay: float) -> Iterator[str]:
        """Yields each victim at a random moment, once the work has moved on since the last kill."""
        for victim, mark in zip(
            self._rng.sample(VICTIMS, len(VICTIMS)),
            sorted(self._rng.sample(range(1, total // 3), len(VICTIMS))),
            strict=True,
        ):
            mark = max(mark, progress() + 1)
            self._await(lambda mark=mark: progress() >= mark and self._working())
            time.sleep(self._rng.uniform(0, delay))
            yield victim

    def kill(self, victim: str) -> None:
        working = self._await(self._working)
        node, worker = self._rng.choice(working)
        if victim == "driver":
            self._driver.kill()
            self._driver.wait()
            psutil.wait_procs([process for _, process in working], timeout=60)
            self._start()
        elif victim == "worker":
            worker.kill()
        else:
            for process in [raylet(node), *raylet(node).children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            # The survivors wait, or a fast machine would finish the work while the new node starts.
            survivors = [process for other, process in working if other is not node]
            for process in survivors:
                process.suspend()
            self._cluster.remove_node(node, allow_graceful=False)
            self._replace_node()
            for process in survivors:
                process.resume()

    def finish(self, meanwhile: Callable[[], Any] = lambda: None) -> None:
        while self._driver.poll() is None:
            meanwhile()
            time.sleep(POLL)
        if self._driver.returncode:
            sys.exit(self._log.read_text())

    def _replace_node(self) -> None:
        """Ray gives a node a fixed time to start, which a busy machine can exceed."""
        for _ in range(4):
            with suppress(Exception):
                self._cluster.add_node(wait=False)
                return
        self._cluster.add_node(wait=False)

    def _start(self) -> None:
        with self._log.open("a") as log:
            self._driver = subprocess.Popen(self._command, stdout=log, stderr=log)
        atexit.register(self._driver.kill)

    def _working(self) -> list[tuple[Any, psutil.Process]]:
        found = []
        for node in self._cluster.worker_nodes:
            for process in raylet(node).children():
                with suppress(psutil.Error):
                    if "".join(process.cmdline()).startswith(self._title):
                        found.append((node, process))
        return sorted(found, key=lambda pair: pair[1].pid)

    def _await(self, condition: Callable[[], Any]) -> Any:
        while not (value := condition()):
            if self._driver.poll() is not None:
                sys.exit(f"The command ended before its last kill:\n{self._log.read_text()}")
            time.sleep(POLL)
        return value


def raylet(node: Any) -> psutil.Process:
    return psutil.Process(node.all_processes["raylet"][0].process.pid)


def disturb_simulation(stage: Stage, store: Path) -> int:
    """How many shards that were finished at some kill were written again."""
    finished: dict[Path, int] = {}
    records = store / "checksums"
    for victim in stage.moments(lambda: len([*records.glob("*.json")]), SHARDS, delay=0.1):
        now = {path: path.stat().st_mtime_ns for path in records.glob("*.json")}
        finished = now | finished
        print(f"  simulation: {victim} killed at {len(now)} of {SHARDS} shards", flush=True)
        stage.kill(victim)
    stage.finish()
    return sum(path.stat().st_mtime_ns != written for path, written in finished.items())


def disturb_training(stage: Stage, checkpoint: Path) -> tuple[float, bool]:
    """The most training that a kill lost, in seconds, and whether the saved epoch ever went back."""
    epochs, ages = [0], []

    def saved_epoch() -> int:
        with suppress(FileNotFoundError):
            epochs.append(
                json.loads(safetensors.numpy.load(checkpoint.read_bytes())["history"].tobytes())["epoch"]
            )
        return epochs[-1]

    for victim in stage.moments(saved_epoch, EPOCHS, delay=INTERVAL):
        ages.append(time.time() - checkpoint.stat().st_mtime)
        print(f"  training: {victim} killed {ages[-1]:.2f} s after epoch {epochs[-1]} was saved", flush=True)
        stage.kill(victim)
    stage.finish(meanwhile=saved_epoch)
    return max(ages), epochs != sorted(epochs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    use_threads(1)
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        large, trial = (small_study(Path(scratch), *each).trials()[0] for each in SETTINGS.values())
        calm = simulated(large, Path(scratch, "calm"))
        trained(trial, calm.path)
        with running_cluster({}, {}, jobs_api=False) as cluster:
            for seed in range(options.seed, options.seed + options.runs):
                folder, rng = Path(scratch, str(seed)), random.Random(seed)
                run = RunFolder.at(folder)
                store = run.store(large.recipe("train"))
                print(f"Seed {seed}", flush=True)
                redone = disturb_simulation(Stage("simulate", folder, cluster, rng), Path(str(store.path)))
                training = Stage("train", folder, cluster, rng)
                lost, went_back = disturb_training(training, Path(str(run.checkpoint(trial))))
                checks = {
                    "same checksums": checksums(run, large) == checksums(calm, large),
                    "every shard sound": not any(map(store.fault, range(SHARDS))),
                    "no finished shard redone": not redone,
                    "resumed from the checkpoint": not went_back,
                    "same weights": run.weights(trial).read_bytes() == calm.weights(trial).read_bytes(),
                }
                print(
                    f"  {checks}\n  most training lost: {lost:.2f} s, at an interval of {INTERVAL} s",
                    flush=True,
                )
                failed |= not all(checks.values())
    sys.exit(failed)


if __name__ == "__main__":
    main()
