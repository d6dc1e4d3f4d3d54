"""`rtinv serve` on one core, under live speakers that this process plays from another, over loopback.

The added delay runs from when a speaker sends the message that completes a frame to when it has read that frame. It
comes on top of the stream's own delay. Speakers are out of step, and for half of the time newcomers knock.
"""

import json
import os
import re
import selectors
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import cycle, islice
from typing import NamedTuple
from urllib.request import urlopen

import msgpack
import numpy as np
import soxr
from websockets.client import ClientProtocol
from websockets.frames import CloseCode, Frame, Opcode
from websockets.uri import parse_uri

import rtinv
from bench.report import Row
from rtinv.audio.decode import read_audio
from rtinv.model import BUNDLED_SAMPLE, Model
from rtinv.pool import StreamPool
from rtinv.units import FRAME_RATE, RATE
from rtinv.web.classroom import LONGEST_LOOKAHEAD_MS
from tests.support import running_rtinv

_SECONDS, _SETTLING_S, _LAST_FRAMES_S = 7, 1, 0.5
_KNOCK_S, _ANSWER_S = 0.1, 0.1
_SCRIPTS = 25


class Kind(NamedTuple):
    name: str
    path: str
    orders: list[dict]
    rate: int
    block: int
    sample: str

    @property
    def block_s(self) -> float:
        return self.block / self.rate


APP = Kind("apps", "", [{"rate": RATE, "format": "s16le"}], RATE, 160, "<i2")
PAGE = Kind(
    "pages with a target",
    "page/socket",
    [{"do": "aim", "key": "sound/s"}, {"do": "speak", "rate": 48_000}],
    48_000,
    256,
    "<f4",
)


def _text(fields: dict) -> bytes:
    return Frame(Opcode.TEXT, json.dumps(fields).encode()).serialize(mask=True)


class Script:
    """What a speaker sends, and must get back: the bundled sample, from some share of the way through it."""

    def __init__(self, model: Model, kind: Kind, start: float) -> None:
        sample = soxr.resample(read_audio(BUNDLED_SAMPLE), RATE, kind.rate)
        sound = np.resize(np.roll(sample, -round(start * len(sample))), _SECONDS * kind.rate)
        pcm = (sound * (2**15 - 1 if kind.sample == "<i2" else 1)).astype(kind.sample)
        blocks, stream = np.split(pcm, range(kind.block, len(pcm), kind.block)), model.stream(rate=kind.rate)
        runs = [stream.push(block) for block in blocks]
        self.tongues = rtinv.Frames.join(runs).tongue
        self.completing = np.repeat(range(len(runs)), list(map(len, runs)))  # for each frame, the message's number
        self.messages = [Frame(Opcode.BINARY, block.tobytes()).serialize(mask=True) for block in blocks]
        if kind is PAGE:  # as often as the server asks, so that nothing need be parsed until the end
            for number in range(0, len(blocks), round(_ANSWER_S / kind.block_s)):
                self.messages[number] += _text({"do": "answer"})


class Caller:
    """A WebSocket that only notes what comes and when, since parsing it at once would add to the delay."""

    def __init__(self, port: int, path: str, watcher: selectors.BaseSelector) -> None:
        self.socket, self._watcher = socket.create_connection(("127.0.0.1", port), timeout=10), watcher
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.protocol = ClientProtocol(parse_uri(f"ws://127.0.0.1:{port}/{path}"))
        self.protocol.send_request(self.protocol.connect())
        self.socket.sendall(b"".join(self.protocol.data_to_send()))
        watcher.register(self.socket, selectors.EVENT_READ, self)
        self.sent_at: list[float] = []
        self.reads: list[tuple[float, bytes]] = []

    def read(self) -> None:
        if data := self.socket.recv(1 << 16):
            self.reads.append((time.perf_counter(), data))
        else:
            self._watcher.unregister(self.socket)

    def messages(self) -> Iterator[tuple[float, dict]]:
        for read_at, data in self.reads:
            self.protocol.receive_data(data)
            for event in self.protocol.events_received():
                if isinstance(event, Frame) and event.opcode is Opcode.BINARY:
                    yield read_at, msgpack.unpackb(event.data)

    def delays_ms(self, script: Script) -> np.ndarray:
        """Of each frame. One that never came counts as the whole run."""
        read_at = np.full(len(script.tongues), np.inf)
        for at, message in self.messages():
            if "seq" in message:
                if message["parts"]["tongue"] != script.tongues[message["seq"]].tobytes():
                    raise SystemExit("a served frame is not the one that a stream gives")
                read_at[message["seq"]] = at
        return 1000 * np.minimum(read_at - np.array(self.sent_at)[script.completing], _SECONDS)

    def was_told_of_a_full_server(self) -> bool:
        frames, close = list(self.messages()), self.protocol.close_rcvd
        return not frames and close is not None and close.code == CloseCode.TRY_AGAIN_LATER and "full" in close.reason


@contextmanager
def pinned_server(capacity: int) -> Iterator[int]:
    """Yields its port. Where a process can choose its cores, it has the last one, and this one the rest."""
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    pin = (lambda: os.sched_setaffinity(0, cores[-1:])) if cores else None
    with running_rtinv("serve", "--port", 0, "--capacity", capacity, preexec_fn=pin, text=True) as server:
        port = next(int(link[1]) for line in server.stderr if (link := re.search(r"127\.0\.0\.1:(\d+)", line)))
        with ExitStack() as stack:
            if cores[:-1]:
                os.sched_setaffinity(0, cores[:-1])
                stack.callback(os.sched_setaffinity, 0, cores)
            yield port


def lesson(model: Model, kind: Kind, count: int) -> Iterator[Row]:
    scripts = list(islice(cycle(Script(model, kind, i / _SCRIPTS) for i in range(_SCRIPTS)), count))
    with pinned_server(count) as port, selectors.DefaultSelector() as watcher, ExitStack() as sockets:

        def call() -> Caller:
            caller = Caller(port, kind.path, watcher)
            sockets.enter_context(caller.socket)
            return caller

        def listen_until(deadline: float) -> None:
            while True:
                left_s = deadline - time.perf_counter()
                for key, _ in watcher.select(max(left_s, 0)):
                    key.data.read()
                if left_s <= 0:
                    return

        speakers, newcomers = [call() for _ in range(count)], []
        for speaker in speakers:
            speaker.read()  # the handshake
            speaker.socket.sendall(b"".join(map(_text, kind.orders)))
        start = time.perf_counter() + _LAST_FRAMES_S
        for number, messages in enumerate(zip(*(script.messages for script in scripts), strict=True)):
            for place, (speaker, message) in enumerate(zip(speakers, messages, strict=True)):
                if (due := start + (number + place / count) * kind.block_s) > time.perf_counter():
                    listen_until(due)
                speaker.sent_at.append(time.perf_counter())
                speaker.socket.sendall(message)
            listen_until(0)
            if number * kind.block_s > (_SETTLING_S + _SECONDS) / 2 + len(newcomers) * _KNOCK_S:
                newcomers.append(call())
        with ThreadPoolExecutor(1) as asker:
            health = asker.submit(lambda: json.load(urlopen(f"http://127.0.0.1:{port}/health")))
            listen_until(time.perf_counter() + _LAST_FRAMES_S)

    delays_ms = np.array(list(map(Caller.delays_ms, speakers, scripts)))[:, _SETTLING_S * FRAME_RATE :]
    calm_ms, knocking_ms = np.array_split(delays_ms, 2, axis=1)
    refused = np.mean([newcomer.was_told_of_a_full_server() for newcomer in newcomers])
    name = f"{count} {kind.name}"
    yield Row(f"{name}: from sending a frame's last sound to reading it, median", np.median(delays_ms), "ms")
    yield Row(f"{name}: the same, p99", np.percentile(calm_ms, 99), "ms", "≤ 20")
    yield Row(f"{name}: the same while newcomers knock", np.percentile(knocking_ms, 99), "ms", "≤ 20")
    yield Row(f"{name}: newcomers told that the server is full", 100 * refused, "%", "100")
    yield Row(f"{name}: the server's share of its core", 100 * health.result()["load"], "%")


def rows() -> Iterator[Row]:
    model = rtinv.load()
    pool = StreamPool(model, 100, longest_lookahead_ms=LONGEST_LOOKAHEAD_MS)
    yield Row("engine state for each speaker", pool.bytes_per_place / 1e6, "MB", "≤ 1")
    for kind, count in ((APP, 50), (APP, 100), (PAGE, 50)):
        yield from lesson(model, kind, count)
