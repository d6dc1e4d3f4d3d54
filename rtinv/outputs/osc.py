"""Sends frames as Open Sound Control messages over UDP. docs/api.md lists the addresses."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pythonosc.osc_message_builder import build_msg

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
            for address, arguments in self._messages(frames, i):
                with suppress(OSError):  # nobody listens yet, or the network is busy
                    self._socket.sendto(build_msg(f"/rtinv/{address}", arguments).dgram, self._address)

    def _messages(self, frames: Frames, i: int) -> Iterator[tuple[str, list[Any]]]:
        for name, points in frames.parts.items():
            yield f"part/{name}", points[i].ravel().tolist()
        for name, point in self._landmarks.items():
            yield f"landmark/{name}", frames.tongue[i, point].tolist()
        if frames.weights is not None:
            yield "weights", frames.weights[i].tolist()
        if frames.practice is not None:
            distance, hint, hit = frames.practice[i].item()
            yield "practice", [distance, hint, int(hit)]  # Pure Data has no booleans
        numbers = [column[i].item() for column in (frames.seq, frames.time, frames.level, frames.speech)]
        yield "frame", [*numbers, "" if frames.phone is None else str(frames.phone[i])]

    def close(self) -> None:
        self._socket.close()
