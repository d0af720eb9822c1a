"""Hands trials to training lanes. It lives apart from them so that its process need not import torch."""

import threading


class TrialQueue:
    """A lane keeps its trial until it says that it has finished, so a restarted lane takes it up again."""

    def __init__(self, trials: int) -> None:
        self._trials = trials
        self._handed_out = 0
        self._current: dict[int, int] = {}
        self._details: dict[int, str] = {}
        self._failure: BaseException | None = None
        self._lock = threading.Lock()

    def claim(self, lane: int) -> int | None:
        with self._lock:
            if lane not in self._current and self._handed_out < self._trials and self._failure is None:
                self._current[lane] = self._handed_out
                self._handed_out += 1
            return self._current.get(lane)

    def describe(self, lane: int, detail: str) -> None:
        with self._lock:
            if lane in self._current:
                self._details[lane] = detail

    def finish(self, lane: int) -> None:
        with self._lock:
            del self._current[lane]
            self._details.pop(lane, None)

    def fail(self, failure: BaseException) -> None:
        self._failure = failure

    def status(self) -> tuple[int, int, str, BaseException | None]:
        """Trials finished, trials running, a word on the first of those, and what went wrong."""
        with self._lock:
            running = len(self._current)
            return (
                self._handed_out - running,
                running,
                "; ".join([*self._details.values()][:2]),
                self._failure,
            )
