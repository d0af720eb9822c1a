"""What Ray and Zarr add to the bare simulator: python benchmarks/cluster.py [EXAMPLES]

Each case is a process of its own, timed from after its imports. The examples are those of `quickstart`.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import psutil

IDLE_TASKS = 3000


def recipe():
    from beamfactory import load_study

    return load_study("quickstart").trials()[0].recipe("train")


def bare(examples: int, folder: str) -> dict[str, float]:
    from beamfactory.cluster.worker import use_threads

    use_threads(1)
    own, start = recipe(), time.perf_counter()
    for shard in own.shards_for(examples):
        own.simulate(shard)
    return {"seconds": time.perf_counter() - start}


def stored(examples: int, folder: str) -> dict[str, float]:
    """With Ray's start and stop. `steady` leaves out the first tenth of the shards, and so the start."""
    from beamfactory.run_folder import RunFolder
    from beamfactory.work import Workshop

    own, run, start = recipe(), RunFolder.at(folder), time.perf_counter()
    with Workshop(run) as workshop:
        workshop.simulate([(own, examples)])
    seconds = time.perf_counter() - start
    times = sorted(path.stat().st_mtime for path in Path(folder).glob("datasets/*/checksums/*.json"))
    times = times[len(times) // 10 :]
    return {"seconds": seconds, "steady shards/s": (len(times) - 1) / (times[-1] - times[0])}


def driver(examples: int, folder: str) -> dict[str, float]:
    """What one driver can list, read back and hand out, with tasks that carry a store but do nothing."""
    from beamfactory.cluster.session import ray_session
    from beamfactory.cluster.tasks import run_tasks
    from beamfactory.progress import progress_bar
    from beamfactory.run_folder import RunFolder

    store = RunFolder.at(folder).store(recipe())
    shards = store.recipe.shards_for(examples)

    def rate(count, work):
        start = time.perf_counter()
        work()
        return count / (time.perf_counter() - start)

    with ray_session(), progress_bar("Idle", IDLE_TASKS) as bar:
        idle = [partial(callable, store)] * IDLE_TASKS
        run_tasks(idle, bar, store.path)
        tasks = rate(IDLE_TASKS, lambda: run_tasks(idle, bar, store.path))
    return {
        "tasks/s": tasks,
        "shards listed/s": rate(len(shards), lambda: store.missing_shards(examples)),
        "MB read and checked/s": rate(
            len(shards) * store.recipe.shard_bytes / 1e6, lambda: [*map(store.fault, shards)]
        ),
    }


def measure(label: str, case: str, examples: int, folder: str, cpus: int = 2, copies: int = 1) -> None:
    command = [sys.executable, __file__, case, str(examples), folder]
    environment = os.environ | {"NUMBA_NUM_THREADS": str(cpus)}
    peaks: dict[int, int] = {}
    with ExitStack() as stack:
        processes = [
            stack.enter_context(
                psutil.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
            )
            for _ in range(copies)
        ]
        while any(process.poll() is None for process in processes):
            with suppress(psutil.Error):
                for member in [processes[0], *processes[0].children(recursive=True)]:
                    peaks[member.pid] = max(peaks.get(member.pid, 0), member.memory_info().rss)
            time.sleep(0.5)
        for process in processes:
            if process.returncode:
                sys.exit(process.stderr.read().decode())
        figures = max(
            (json.load(process.stdout) for process in processes), key=lambda each: each.get("seconds")
        )
    figures |= {"driver MB": peaks[processes[0].pid] / 1e6, "all processes MB": sum(peaks.values()) / 1e6}
    print(f"{label:32}", ", ".join(f"{name} {value:,.2f}" for name, value in figures.items()), flush=True)


def main(examples: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        measure("bare, one process", "bare", examples, scratch)
        measure("Ray and Zarr, one worker", "stored", examples, f"{scratch}/one", cpus=1)
        measure("Ray and Zarr, two workers", "stored", examples, f"{scratch}/two")
        measure("the same, a tenth as many", "stored", examples // 10, f"{scratch}/tenth")
        measure("bare, two processes", "bare", examples // 2, scratch, copies=2)
        measure("driver", "driver", examples, f"{scratch}/two")


if __name__ == "__main__":
    if len(sys.argv) == 4:
        case = {"bare": bare, "stored": stored, "driver": driver}[sys.argv[1]]
        print(json.dumps(case(int(sys.argv[2]), sys.argv[3])))
    else:
        main(int(float(sys.argv[1])) if sys.argv[1:] else 1_000_000)
