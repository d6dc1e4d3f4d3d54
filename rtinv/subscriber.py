"""Frames from a running engine."""

import logging
from collections.abc import Iterator
from typing import Self

import zmq

from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.wire import DEFAULT_ADDRESS, LARGEST_MESSAGE_BYTES, MalformedMessage, Message, decode

log = logging.getLogger(__name__)


def subscribe(
    address: str = DEFAULT_ADDRESS, *, latest: bool = False, timeout_s: float | None = None, key: str | None = None
) -> "Subscription":
    """Connect, and iterate over frames, one at a time. The engine may start later, or restart.

    With `latest`, a slow reader gets the newest frame and skips the rest, as a display wants.
    With `timeout_s`, iteration ends after that long without a frame.
    An engine that publishes beyond its own machine encrypts, and prints the `key` that a subscriber needs.
    """
    return Subscription(address, latest, timeout_s, key)


class Subscription:
    def __init__(self, address: str, latest: bool, timeout_s: float | None, key: str | None) -> None:
        self._timeout_ms = None if timeout_s is None else round(1000 * timeout_s)
        self._warned = False
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._socket = socket
        socket.conflate, socket.linger, socket.maxmsgsize = latest, 0, LARGEST_MESSAGE_BYTES
        socket.subscribe(b"")
        try:
            if key is not None:
                socket.curve_serverkey = key.encode()
                socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
        except zmq.ZMQError as error:
            socket.close()
            raise RtinvError("that is not a key; it has 40 characters, as the engine printed them") from error
        try:
            socket.connect(address)
        except zmq.ZMQError as error:
            socket.close()
            cause = zmq.strerror(error.errno or 0)
            raise RtinvError(f"cannot subscribe to {address}: {cause}; an address is like {DEFAULT_ADDRESS}") from error

    def receive(self) -> tuple[Message, Frames] | None:
        """The next message and its frame, or None after the timeout. Malformed ones are skipped, with one warning."""
        while self._socket.poll(self._timeout_ms):
            try:
                return decode(self._socket.recv())
            except MalformedMessage as error:
                if not self._warned:
                    log.warning("%s; such messages are skipped", error)
                self._warned = True
        return None

    def __iter__(self) -> Iterator[Frames]:
        return self

    def __next__(self) -> Frames:
        if (received := self.receive()) is None:
            raise StopIteration
        return received[1]

    def close(self) -> None:
        self._socket.close()

    __del__ = close  # a plain `for` loop has no place to close it

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
