"""From a frame's sound to a subscriber in another process: from a 16 kHz file, and at 48 kHz through PortAudio."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.report import Row
from bench.takes import write_take
from tests.support import free_port, plain_subscriber, running_rtinv
from tests.virtual_microphone import AVAILABLE, RATE, virtual_microphone

_SECONDS = 12
_SETTLING_S = 2  # a sound server's first reports of its latency are rough


def delays_ms(*options: object, from_s: float = 0, environment: dict[str, str] | None = None) -> np.ndarray:
    address, delays = f"tcp://127.0.0.1:{free_port()}", []
    with (
        plain_subscriber(address) as receive,
        running_rtinv("live", "--publish", address, *options, stderr=subprocess.DEVNULL, env=environment),
    ):
        while (message := receive())["time"] < _SECONDS:
            if message["time"] >= from_s:
                delays.append(time.time() - message["captured"])
    return 1000 * np.array(delays)


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        write_take(take := Path(folder, "take.wav"), _SECONDS + 1)
        median, p99 = np.percentile(delays_ms("--input", take), [50, 99])
        yield Row("sound to subscriber, no device, median", median, "ms", "≤ 45")
        yield Row("sound to subscriber, no device, p99", p99, "ms", "≤ 50")
        median = np.median(delays_ms("--input", take, "--lookahead", 0))
        yield Row("sound to subscriber, no device, no lookahead, median", median, "ms", "≤ 25")
    if AVAILABLE:
        with virtual_microphone() as microphone:
            delays = delays_ms("--rate", RATE, from_s=_SETTLING_S, environment=microphone.environment)
        work = "sound to subscriber, 48 kHz through PortAudio and PulseAudio, device as reported"
        yield Row(f"{work}, median", np.median(delays), "ms")
        yield Row(f"{work}, p99", np.percentile(delays, 99), "ms")
