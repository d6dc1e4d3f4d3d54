"""An hour of `rtinv live` with every sink on and read: python -m bench.soak [--minutes 60]."""

import argparse
import json
import socket
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

import h5py
import msgpack
import numpy as np
import psutil
import pylsl
from websockets.sync.client import ClientConnection, connect

from bench.report import HEADING, Row
from bench.takes import write_take
from rtinv.model import load
from rtinv.outputs.lsl import THIS_MACHINE_ONLY
from rtinv.practice import find_target
from rtinv.units import FRAME_RATE
from rtinv.web.studio import key_of
from tests.support import free_port, plain_subscriber, running_rtinv
from tests.web.browser import link_of

_WAIT_S = 1
_TARGET = "s"


def keep_reading(stack: ExitStack, readers: dict[str, Callable[[], bool]]) -> Counter[str]:
    """Call each reader until the stack ends, and count the times that it says it got a frame."""
    counts, ended = Counter[str](), Event()

    def read(name: str) -> None:
        while not ended.is_set():
            with suppress(TimeoutError):
                counts[name] += readers[name]()

    for name in readers:
        (thread := Thread(target=read, args=(name,))).start()
        stack.callback(thread.join)
    stack.callback(ended.set)
    return counts


def page_reader(page: ClientConnection) -> Callable[[], bool]:
    """Does as the page does: follows the engine, aims at a target, and answers when it is asked."""
    page.send(json.dumps({"do": "follow"}))
    page.send(json.dumps({"do": "aim", "key": key_of(find_target(load(), _TARGET))}))

    def read() -> bool:
        message = msgpack.unpackb(page.recv(_WAIT_S))
        if message.get("news") == "question":
            page.send(json.dumps({"do": "answer"}))
        return bool(message.get("practice"))

    return read


def memory_mb(process: psutil.Process) -> list[float]:
    """The engine's, and its recorder's. Pages of libraries are left out: dropping them would hide growth."""
    usages = [member.memory_info() for member in (process, *process.children())]
    return [(usage.rss - getattr(usage, "shared", 0)) / 1e6 for usage in usages]


def rows(minutes: float = 60) -> Iterator[Row]:
    span_s = min(60, 30 * minutes)
    spans, address = round(60 * minutes / span_s), f"tcp://127.0.0.1:{free_port()}"
    pylsl.set_config_content(THIS_MACHINE_ONLY)
    with TemporaryDirectory() as folder:
        write_take(take := Path(folder, "take.wav"), 60 * minutes + 30)
        with ExitStack() as stack:
            receive = stack.enter_context(plain_subscriber(address))
            osc = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            osc.bind(("127.0.0.1", 0))
            osc.settimeout(_WAIT_S)
            sinks = ["--publish", address, "--record", recording := Path(folder, "take.h5"), "--lsl"]
            sinks += ["--osc", osc.getsockname()[1], "--view", "--port", 0, "--basis", "schematic", "--target", _TARGET]
            live = stack.enter_context(running_rtinv("live", "--input", take, *sinks))
            page = stack.enter_context(connect(link_of(live).replace("http", "ws", 1) + "page/socket"))
            (errors := Thread(target=live.stderr.read)).start()
            ours = pylsl.resolve_bypred(f"name='rtinv' and contains(source_id, '{take.name}')", timeout=60)
            inlet = pylsl.StreamInlet(ours[0])
            readers = {
                "the page's WebSocket": page_reader(page),
                "OSC": lambda: osc.recv(1 << 16).startswith(b"/rtinv/frame"),
                "LSL": lambda: inlet.pull_sample(_WAIT_S)[0] is not None,
            }
            reading = stack.enter_context(ExitStack())
            counts, delays_ms, memories_mb = keep_reading(reading, readers), [], []
            for span, messages in groupby(iter(receive, None), lambda message: message["time"] // span_s):
                if span >= spans:
                    break
                delays_ms.append([1000 * (time.time() - message["captured"]) for message in messages])
                memories_mb.append(memory_mb(psutil.Process(live.pid)))
                figures = np.round([*np.percentile(delays_ms[-1], [50, 99, 100]), *memories_mb[-1]], 1)
                print(f"{len(delays_ms)}/{spans}: p50, p99, max ms; engine, recorder MB:", *figures, file=sys.stderr)
            assert len(delays_ms) == spans, "the engine stopped sending"
            reading.close()
            inlet.close_stream()
            live.terminate()
            errors.join()
        with h5py.File(recording, locking=False) as file:
            counts["the recording"] = np.count_nonzero(file["time"][:] < spans * span_s)
        counts["ZeroMQ"] = sum(map(len, delays_ms))

    for name, percent in {"median": 50, "p99": 99}.items():
        first, last = (np.percentile(delays_ms[span], percent) for span in (0, -1))
        work = f"sound to subscriber, no device, {name} of the last {span_s:g} s in {minutes:g} min"
        yield Row(work, last, "ms", "as at first", f"the first {span_s:g} s", first)
    yield Row(
        "growth of memory since then, with the recorder's", sum(memories_mb[-1]) - sum(memories_mb[0]), "MB", "< 5"
    )
    for name, count in counts.items():
        yield Row(f"frames that reached {name}", 100 * count / (spans * span_s * FRAME_RATE), "%")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    print(HEADING, *(row.markdown() for row in rows(parser.parse_args().minutes)), sep="\n")
