"""Hands trials to training lanes. It lives apart from them so that its process need not import torch."""


class TrialQueue:
    """A lane keeps its trial until it says that it has finished, so a restarted lane takes it up again."""

    def __init__(self, trials: int) -> None:
        self._trials = trials
        self._handed_out = 0
        self._current: dict[int, int] = {}
        self._finished = 0
        self._details: dict[int, str] = {}
        self._failure: BaseException | None = None

    def claim(self, lane: int) -> int | None:
        if lane not in self._current and self._handed_out < self._trials and self._failure is None:
            self._current[lane] = self._handed_out
            self._handed_out += 1
        return self._current.get(lane)

    def describe(self, lane: int, detail: str) -> None:
        self._details[lane] = detail

    def finish(self, lane: int) -> None:
        del self._current[lane]
        self._details.pop(lane, None)
        self._finished += 1

    def fail(self, failure: BaseException) -> None:
        self._failure = failure

    def status(self) -> tuple[int, str, BaseException | None]:
        return self._finished, "; ".join(list(self._details.values())[:2]), self._failure
