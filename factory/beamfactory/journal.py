"""What a run is doing, kept in its folder so that `beamfactory status` can read it from anywhere."""

import threading
import time
from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, Literal, get_args

from upath import UPath

from beamfactory.formats import RUN_MARKER, is_run_folder
from beamfactory.progress import Bar
from beamfactory.storage import files_under, read_json, write_json
from beamzoo.errors import BeamzooError, InputError

JOURNALS = "status"
HEARTBEAT_SECONDS = 5.0
SILENCE_SECONDS = 60.0

Work = Literal["shards", "trials", "scores"]


class Tally:
    """Pieces of one kind of work. A piece counts once, however many stages need it."""

    def __init__(self) -> None:
        self._known: set[Hashable] = set()
        self.missing: set[Hashable] = set()
        self._bar: Bar | None = None
        self._failed = 0

    def plan(self, done: Mapping[Any, bool]) -> None:
        self._known.update(done)
        self.missing = {piece for piece, is_done in done.items() if not is_done}

    @contextmanager
    def following(self, bar: Bar) -> Iterator[None]:
        """While the missing pieces are being done."""
        self._bar = bar
        try:
            yield
        except Exception:
            self._failed = 1
            raise
        finally:
            bar.running = 0
        self._bar, self.missing = None, set()

    def counts(self) -> dict[str, int]:
        bar = self._bar
        finished, running = (bar.completed, bar.running) if bar else (0, 0)
        left = max(len(self.missing) - finished, 0)
        pending = max(left - running - self._failed, 0)
        return {
            "done": len(self._known) - left,
            "running": running,
            "pending": pending,
            "failed": self._failed,
        }


class Journal:
    def __init__(self) -> None:
        self.tallies: dict[Work, Tally] = {work: Tally() for work in get_args(Work)}

    @contextmanager
    def kept_at(self, path: UPath, study: str, stage: str) -> Iterator[None]:
        """Write the journal every few seconds, and how the block ended."""
        ended = threading.Event()

        def write(state: str, error: str = "") -> None:
            work = {name: tally.counts() for name, tally in self.tallies.items()}
            entry = {"study": study, "stage": stage, "state": state, "error": error, "work": work}
            # A failing disk is for the work itself to report.
            with suppress(OSError, BeamzooError):
                write_json(path, entry | {"updated": time.time()})

        def beat() -> None:
            write("running")
            while not ended.wait(HEARTBEAT_SECONDS):
                write("running")

        heart = threading.Thread(target=beat, daemon=True)
        heart.start()
        ending = ("interrupted", "")
        try:
            yield
            ending = ("finished", "")
        except Exception as error:
            ending = ("failed", str(error) or type(error).__name__)
            raise
        finally:
            ended.set()
            heart.join()
            write(*ending)


def read_journals(folder: UPath) -> list[dict[str, Any]]:
    """One entry for each study that was run in `folder`, the latest last. A silent run's state is "lost"."""
    if not is_run_folder(folder):
        raise InputError(f"{folder} is not a run folder: it has no {RUN_MARKER}.")
    names = [name for name in files_under(folder / JOURNALS) if name.endswith(".json")]
    entries = [entry for name in names if (entry := read_json(folder / JOURNALS / name))]
    for entry in entries:
        if entry["state"] == "running" and time.time() - entry["updated"] > SILENCE_SECONDS:
            entry["state"] = "lost"
            for counts in entry["work"].values():
                counts["pending"], counts["running"] = counts["pending"] + counts["running"], 0
    return sorted(entries, key=lambda entry: entry["updated"])
