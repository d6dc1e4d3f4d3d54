"""Progress bars, on standard error and for terminals only."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

Item = TypeVar("Item")


def progress_bar(*, wanted: bool = True) -> Progress:
    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not (wanted and console.is_terminal))


def shown(items: Sequence[Item], doing: str) -> Iterable[Item]:
    with progress_bar() as bar:
        yield from bar.track(items, description=doing)
