"""Progress bars on a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
_LOG_INTERVAL = 30.0


class Bar:
    def __init__(self, progress: Progress, label: str, total: int) -> None:
        self._progress = progress
        self._task = progress.add_task(label, total=total, detail="")
        self._logged = time.monotonic()
        self.completed = self.running = 0

    def advance(self) -> None:
        self.show(self.completed + 1)

    def show(self, completed: int, detail: str = "") -> None:
        self.completed = completed
        self._progress.update(self._task, completed=completed, detail=detail)
        if not console.is_terminal and time.monotonic() - self._logged > _LOG_INTERVAL:
            self._logged = time.monotonic()
            task = self._progress.tasks[0]
            console.print(f"{task.description} {completed}/{task.total} {detail}")


@contextmanager
def progress_bar(label: str, total: int) -> Iterator[Bar]:
    columns = (TextColumn("{task.description:<10}"), BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, TextColumn("{task.fields[detail]}"), console=console, refresh_per_second=2
    ) as progress:
        yield Bar(progress, label, total)
