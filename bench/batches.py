"""`rtinv invert` as a command, start included: two jobs beside one, and memory for a long file beside a short."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import soundfile

from bench.report import Row, seconds
from bench.takes import write_take
from rtinv.audio.decode import read_audio
from rtinv.model import BUNDLED_SAMPLE
from rtinv.units import RATE
from tests.support import run_rtinv, running_rtinv

_FILES, _CLIP_S = 2000, 3
_SHORT_MINUTES, _LONG_MINUTES = 2, 60


def batch_s(takes: Path, jobs: int) -> float:
    with TemporaryDirectory() as results:
        return seconds(lambda: run_rtinv("invert", takes, "-o", results, "--jobs", jobs, check=True))


def peak_mb(take: Path, format: str = "h5") -> float:
    """One file is inverted in the command's own process."""
    peak = 0
    with (
        TemporaryDirectory() as results,
        running_rtinv("invert", take, "-o", results, "--format", format, stderr=subprocess.DEVNULL) as invert,
    ):
        while invert.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, psutil.Process(invert.pid).memory_info().rss)
            time.sleep(0.02)
        assert invert.returncode == 0
    return peak / 1e6


def rows() -> Iterator[Row]:
    speech = read_audio(BUNDLED_SAMPLE)
    with TemporaryDirectory() as name:
        (takes := Path(name, "takes")).mkdir()
        for number in range(_FILES):
            soundfile.write(takes / f"{number}.wav", np.roll(speech, 100 * number)[: _CLIP_S * RATE], RATE)
        batch_s(takes / "0.wav", 1)  # compiles
        two, one = batch_s(takes, 2), batch_s(takes, 1)
        work = f"`rtinv invert` on {_FILES:,} files of {_CLIP_S} s, 2 jobs"
        yield Row(work, two, "s", "≥ 1.8x", "1 job", one)

        peaks_mb = []
        for minutes in (_SHORT_MINUTES, _LONG_MINUTES):
            write_take(take := Path(name, f"{minutes}.wav"), 60 * minutes)
            peaks_mb.append(peak_mb(take))
        work = f"`rtinv invert` on {_LONG_MINUTES} minutes, peak memory"
        yield Row(work, peaks_mb[1], "MB", "flat", f"{_SHORT_MINUTES} minutes", peaks_mb[0])
