"""Progress with time left: a bar on a terminal, a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

SECONDS_BETWEEN_LOG_LINES = 15


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the number of items just finished."""
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, refresh_per_second=2, disable=not console.is_terminal) as bar:
        task_id = bar.add_task(label, total=total, completed=done)
        logged_at = time.monotonic()

        def advance(count: int) -> None:
            nonlocal logged_at
            bar.advance(task_id, count)
            if bar.disable and time.monotonic() - logged_at > SECONDS_BETWEEN_LOG_LINES:
                logged_at, task = time.monotonic(), bar.tasks[0]
                left = timedelta(seconds=task.time_remaining or 0)
                console.out(f"{label}: {task.completed:.0f}/{total}, {left} left", highlight=False)

        yield advance


def notice(message: str) -> None:
    """Tell the user something that is not an error."""
    Console(stderr=True).out(message, highlight=False)
