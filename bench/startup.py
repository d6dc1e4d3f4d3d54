"""From typing `rtinv live --input FILE` to the first frame at a subscriber, its half second of waiting included."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from bench.report import Row
from rtinv.model import BUNDLED_SAMPLE
from tests.support import free_port, plain_subscriber, running_rtinv


def start(cache: str, *words: object) -> tuple[float, float]:
    """Seconds to the first frame, and the peak memory in MB a second later, where the system tells."""
    address, started = f"tcp://127.0.0.1:{free_port()}", time.perf_counter()
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    with plain_subscriber(address) as receive, running_rtinv(*words, "--publish", address, env=environment) as process:
        receive()
        waited = time.perf_counter() - started
        time.sleep(1)
        status = Path(f"/proc/{process.pid}/status")
        return waited, int(
            re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0]
        ) * 1024e-6 if status.exists() else np.nan


def rows() -> Iterator[Row]:
    for name, words in {"live": ("live", "--input", BUNDLED_SAMPLE), "demo": ("demo",)}.items():
        with TemporaryDirectory() as cache:
            yield Row(f"`{name}`: first frame of a first run, which compiles", start(cache, *words)[0], "s", "< 30")
            waited, memory = np.median([start(cache, *words) for _ in range(3)], axis=0)
        yield Row(f"`{name}`: first frame once compiled", waited, "s", "≤ 2")
        yield Row(f"`{name}`: peak memory", memory, "MB", "< 250")
