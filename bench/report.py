"""What every benchmark yields, and how two contenders are timed."""

import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    value: float
    unit: str
    target: str = ""
    peer: str = ""
    peer_value: float | None = None  # in the same unit; less is better

    def markdown(self) -> str:
        peer = "" if self.peer_value is None else f"{self.peer}: {_rounded(self.peer_value)} {self.unit}"
        ratio = "" if self.peer_value is None else f"{self.peer_value / self.value:.2f}x"
        return f"| {self.work} | {_rounded(self.value)} {self.unit} | {peer} | {ratio} | {self.target} |"


HEADING = "| Work | rtinv | Peer | Ratio | Target |\n|---|---|---|---|---|"


def _rounded(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def side_by_side(*trials: Callable[[], float], rounds: int = 5) -> list[float]:
    """Each trial's median figure. They alternate, so that a busy moment falls on all, after one round to warm up."""
    figures = [[trial() for trial in trials] for _ in range(1 + rounds)][1:]
    return [statistics.median(column) for column in zip(*figures, strict=True)]


def data_folder() -> Path:
    folder = Path(os.environ.get("RTINV_DATA", "unset"))
    if not folder.is_dir():
        raise SystemExit("this benchmark needs the data folder that RTINV_DATA names")
    return folder
