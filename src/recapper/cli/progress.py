"""A progress bar on standard error, shown only in a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(description: str, *, counted: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Yields a function that takes how much is done, and the total. `counted` shows those numbers too."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), *([MofNCompleteColumn()] if counted else []))
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task, shown = bar.add_task(description, total=None), -1

        def advance(done: int, total: int) -> None:
            nonlocal shown
            if (percent := 100 * done // max(total, 1)) != shown:
                shown = percent
                bar.update(task, completed=done, total=total, refresh=True)

        yield advance
