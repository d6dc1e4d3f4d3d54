"""The task of `rtinv invert`."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import rtinv
from rtinv.batch.job import Job, Task, Work
from rtinv.errors import RtinvError
from rtinv.files import written_atomically
from rtinv.units import RATE


class Format(NamedTuple):
    suffix: str
    writer: str  # module:function, imported only when it is asked for


FORMATS = {
    "h5": Format("h5", "rtinv.outputs.hdf5:write_hdf5"),
    "csv": Format("csv", "rtinv.outputs.table:write_csv"),
    "textgrid": Format("TextGrid", "rtinv.outputs.textgrid:write_textgrid"),
    "mp4": Format("mp4", "rtinv.outputs.movie:write_movie"),
}


@dataclass(frozen=True)
class Inversion(Task):
    model: Path | None = None
    format: str = "h5"
    lookahead_ms: float | None = None  # with neither this nor a chunk, full context
    chunk_ms: float | None = None
    channel: int | None = None

    def prepare(self) -> Work:
        model, write = rtinv.load(self.model), resolve_name(FORMATS[self.format].writer)
        model.invert([0.0], rate=RATE, lookahead_ms=self.lookahead_ms, chunk_ms=self.chunk_ms)  # checks the settings
        if self.format == "textgrid" and not model.description.phones:
            raise RtinvError(f"{self.model} names no phones, so it cannot write a TextGrid")

        def invert(job: Job) -> None:
            runs = model.invert_file(job.source, self.lookahead_ms, self.chunk_ms, self.channel)
            sound = {"sound": job.source, "channel": self.channel} if self.format == "mp4" else {}
            with written_atomically(job.output, overwrite=True) as temporary:
                write(temporary, model, runs, **sound)

        return invert
