"""Sends frames as Open Sound Control messages over UDP. docs/api.md lists the addresses."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from pythonosc.osc_message_builder import build_msg
from pythonosc.parsing.osc_types import write_string

from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.model import Model


class OscSender:
    def __init__(self, destination: str, model: Model) -> None:
        """`destination` is HOST:PORT, or a port of this machine."""
        host, _, port = destination.rpartition(":")
        if not port.isdecimal() or not 0 < int(port) < 65536:
            raise RtinvError(f"cannot send OSC to {destination}; give HOST:PORT, such as 127.0.0.1:9000")
        try:
            found = socket.getaddrinfo(host.strip("[]") or "127.0.0.1", int(port), type=socket.SOCK_DGRAM)
        except (OSError, UnicodeError) as error:
            raise RtinvError(f"cannot send OSC to {destination}: no such host") from error
        family, kind, _, _, address = min(found)  # IPv4 first, which is all that many receivers hear
        self._address: tuple[Any, ...] = address
        self._socket = socket.socket(family, kind)
        self._socket.setblocking(False)
        self._landmarks = model.description.landmarks

    def send(self, frames: Frames) -> None:
        for i in range(len(frames)):
            for datagram in self._datagrams(frames, i):
                with suppress(OSError):  # nobody listens yet, or the network is busy
                    self._socket.sendto(datagram, self._address)

    def _datagrams(self, frames: Frames, i: int) -> Iterator[bytes]:
        for name, points in frames.parts.items():
            yield _floats(f"/rtinv/part/{name}", points[i])
        for name, point in self._landmarks.items():
            yield _floats(f"/rtinv/landmark/{name}", frames.tongue[i, point])
        if frames.weights is not None:
            yield _floats("/rtinv/weights", frames.weights[i])
        if frames.practice is not None:
            distance, hint, hit = frames.practice[i].item()
            yield build_msg("/rtinv/practice", [distance, hint, int(hit)]).dgram  # Pure Data has no booleans
        numbers = [column[i].item() for column in (frames.seq, frames.time, frames.level, frames.speech)]
        yield build_msg("/rtinv/frame", [*numbers, "" if frames.phone is None else str(frames.phone[i])]).dgram

    def close(self) -> None:
        self._socket.close()


def _floats(address: str, values: np.ndarray) -> bytes:
    """`build_msg` packs and parses each number in Python, which for a contour takes longer than the network."""
    return write_string(address) + write_string("," + "f" * values.size) + values.astype(">f4").tobytes()
