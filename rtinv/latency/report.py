"""One measurement: its figures, and its files."""

import json
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from rtinv.audio.source import DevicePart, Source
from rtinv.errors import RtinvError
from rtinv.files import written_atomically
from rtinv.latency.click import Clicker, Echo
from rtinv.latency.plot import plot
from rtinv.latency.timing import ENDS, START, Timing, time_frames
from rtinv.model import Model
from rtinv.units import FRAME_RATE

FILES = ("latency.json", "latency.png", "frames.csv")
_FEWEST_CLICKING_S = 3
_ABOUT_DEVICE = {
    DevicePart.MEASURED: "The device's part is measured, with the air and what the output does not report.",
    DevicePart.REPORTED: "The device's part is as it reports; --click measures it.",
    DevicePart.UNKNOWN: "The device's part is unknown: sound is dated as it leaves the pipe.",
    DevicePart.NONE: "There is no device: that stage is only the wait for a file's next block.",
}


@dataclass(frozen=True)
class Report:
    model: Model
    source: Source
    timing: Timing
    echo: Echo | None

    @property
    def device_part(self) -> DevicePart:
        return DevicePart.MEASURED if self.echo and self.echo.unreported_ms is not None else self.source.device_part

    @property
    def about_device(self) -> str:
        return _ABOUT_DEVICE[self.device_part]

    @property
    def stages_ms(self) -> dict[str, np.ndarray]:
        """Each frame's time in each stage, and in all."""
        stages = self.timing.stages_ms.copy()
        stages["device"] = np.maximum(0, stages["device"] + ((self.echo and self.echo.unreported_ms) or 0))
        return stages | {"total": np.sum(list(stages.values()), axis=0)}

    def summary(self) -> dict[str, Any]:
        """Ready for JSON."""
        moments, seq = [START, *ENDS.values()], self.timing.seq
        spans = [*pairwise(moments), (moments[0], moments[-1])]
        return {
            "source": self.source.name,
            "rate": self.source.rate,
            "model": self.model.identity,
            "lookahead_ms": self.timing.lookahead_ms,
            "chunk_ms": self.timing.chunk_ms,
            "frames": len(seq),
            "lost_frames": int(np.ptp(seq)) + 1 - len(seq),
            "device_part": self.device_part,
            "click": self.echo and self.echo._asdict(),
            "stages": {
                name: {"from": start, "to": end, **_percentiles(times_ms)}
                for (name, times_ms), (start, end) in zip(self.stages_ms.items(), spans, strict=True)
            },
        }

    def save(self, folder: Path) -> None:
        timing, stages_ms, summary = self.timing, self.stages_ms, self.summary()
        with ExitStack() as stack:
            figures, picture, table = (stack.enter_context(written_atomically(folder / name)) for name in FILES)
            figures.write_text(json.dumps(summary, indent=1), encoding="utf-8")
            plot(timing.seq / FRAME_RATE, stages_ms, summary["stages"], self.about_device).save(picture)
            header = ",".join(["seq", "captured", *(f"{name}_ms" for name in stages_ms)])
            columns = np.column_stack([timing.seq, timing.captured, *stages_ms.values()])
            np.savetxt(table, columns, ["%d", "%.6f", *["%.3f"] * len(stages_ms)], ",", header=header, comments="")


def measure(
    model: Model, source: Source, stop: Event, *, seconds: float, click: str | None = None, **settings: Any
) -> Report:
    """With `click`, the output of that name or number clicks meanwhile; an empty name is the default output."""
    if click is None:
        return Report(model, source, time_frames(model, source, stop, seconds=seconds, **settings), None)
    if source.device_part is DevicePart.NONE or seconds < _FEWEST_CLICKING_S:
        raise RtinvError(f"a click needs a microphone to hear it, and {_FEWEST_CLICKING_S} s or more")
    with closing(Clicker(click or None, source.rate)) as clicker:
        timing = time_frames(model, source, stop, seconds=seconds, tap=clicker.hear, **settings)
    return Report(model, source, timing, clicker.echo())


def _percentiles(times_ms: np.ndarray) -> dict[str, float]:
    figures = np.percentile(times_ms, [50, 99, 100]).round(3).tolist()
    return dict(zip(("p50_ms", "p99_ms", "max_ms"), figures, strict=True))
