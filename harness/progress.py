"""Progress bars on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, Task, TextColumn, TimeRemainingColumn
from rich.text import Text


class _Rate(ProgressColumn):
    def render(self, task: Task) -> Text:
        return Text(f"{task.finished_speed or task.speed or 0:,.1f} {task.fields['unit']}/s")


@contextmanager
def progress(title: str, total: float | None, unit: str, at_most: bool = False) -> Iterator[Callable[[float], None]]:
    """Show a bar with the rate and the time left. Yields the function that advances it.

    With `at_most`, the work may end short of `total`, and the bar then shows as full.
    """
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), _Rate()
    console = Console(stderr=True)
    with Progress(*columns, TimeRemainingColumn(), console=console, refresh_per_second=2, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total, unit=unit)
        yield lambda amount: bar.advance(task, amount)
        if at_most:
            bar.tasks[0].total = bar.tasks[0].completed  # update() would forget the rate.
            bar.advance(task, 0)
