"""From a frame's sound to a subscriber in another process, with `rtinv live` playing a 16 kHz file."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from bench.report import Row
from bench.subjects import sound
from rtinv.units import RATE
from tests.support import free_port, plain_subscriber, running_rtinv

_SECONDS = 12


def delays_ms(*options: str) -> np.ndarray:
    address, delays = f"tcp://127.0.0.1:{free_port()}", []
    with TemporaryDirectory() as folder, plain_subscriber(address) as receive:
        soundfile.write(take := Path(folder, "take.wav"), sound(_SECONDS), RATE)
        with running_rtinv("live", "--input", take, "--publish", address, *options, stderr=subprocess.DEVNULL):
            while (message := receive())["time"] < _SECONDS - 0.1:  # a flush sends the last frames early
                delays.append(time.time() - message["captured"])
    return 1000 * np.array(delays)


def rows() -> Iterator[Row]:
    median, p99 = np.percentile(delays_ms(), [50, 99])
    yield Row("sound to subscriber, median", median, "ms", "≤ 45")
    yield Row("sound to subscriber, p99", p99, "ms", "≤ 50")
    yield Row("sound to subscriber with no lookahead, median", np.median(delays_ms("--lookahead", "0")), "ms", "≤ 25")
