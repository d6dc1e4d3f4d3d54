"""Frames from a running engine."""

import logging
import math
import time
import uuid
from collections.abc import Iterator
from typing import Self

import zmq
from zmq.utils.monitor import recv_monitor_message

from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.outputs.endpoints import connect
from rtinv.wire import DEFAULT_ADDRESS, LARGEST_MESSAGE_BYTES, MalformedMessage, Message, decode

log = logging.getLogger(__name__)

_IDLE_S = 0.2  # a wait is cut into such pieces, which also lets Ctrl-C through on Windows
_KEEPALIVE_S = 2
_WATCHED = zmq.EVENT_CONNECTED | zmq.EVENT_DISCONNECTED | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL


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
        self._address, self._timeout_s = address, math.inf if timeout_s is None else timeout_s
        self._warned: set[str] = set()
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        self._events = _monitor(self._socket)
        self._hung_up = False
        try:
            if not self._timeout_s >= 0:
                raise RtinvError(f"the timeout must be 0 s or more, not {timeout_s}")
            _configure(self._socket, latest, key)
            connect(self._socket, address)
        except RtinvError:
            self.close()
            raise

    def receive(self) -> tuple[Message, Frames] | None:
        """The next message and its frame, or None after the timeout. Malformed ones are skipped, with one warning."""
        deadline = time.monotonic() + self._timeout_s
        while True:
            if self._socket.poll(round(1000 * min(max(deadline - time.monotonic(), 0), _IDLE_S))):
                try:
                    return decode(self._socket.recv())
                except MalformedMessage as error:
                    self._warn_once("malformed", f"{error}; such messages are skipped")
            else:
                self._mend_connection()
            if time.monotonic() >= deadline:
                return None

    def _mend_connection(self) -> None:
        """ZeroMQ redials a peer that went away, but never one that broke the protocol or sent too large a message."""
        events = []
        while self._events.poll(0):
            events.append(recv_monitor_message(self._events)["event"])
        if zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL in events:
            self._warn_once("refused", f"{self._address} refuses this subscriber; does it need a key, or none?")
        if self._hung_up and not events:
            self._socket.disconnect(self._address)
            connect(self._socket, self._address)
        self._hung_up = events[-1:] == [zmq.EVENT_DISCONNECTED]

    def _warn_once(self, kind: str, message: str) -> None:
        if kind not in self._warned:
            self._warned.add(kind)
            log.warning(message)

    def __iter__(self) -> Iterator[Frames]:
        return self

    def __next__(self) -> Frames:
        if (received := self.receive()) is None:
            raise StopIteration
        return received[1]

    def close(self) -> None:
        if not self._socket.closed:
            self._socket.monitor(None)
        self._socket.close()
        self._events.close()

    __del__ = close  # a plain `for` loop has no place to close it

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _monitor(socket: zmq.Socket) -> zmq.Socket:
    socket.monitor(address := f"inproc://{uuid.uuid4()}", _WATCHED)
    events = socket.context.socket(zmq.PAIR)
    events.rcvhwm = 0  # a full queue would block ZeroMQ's own thread, and with it every socket
    events.connect(address)
    return events


def _configure(socket: zmq.Socket, latest: bool, key: str | None) -> None:
    socket.conflate, socket.linger, socket.maxmsgsize = latest, 0, LARGEST_MESSAGE_BYTES
    # A subscriber never sends, so only this tells it that the engine's machine has lost power or restarted.
    socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, _KEEPALIVE_S, _KEEPALIVE_S
    socket.subscribe(b"")
    if key is not None:
        try:
            socket.curve_serverkey = key.encode()
        except zmq.ZMQError as error:
            raise RtinvError("that is not a key; it has 40 characters, as the engine printed them") from error
        socket.curve_publickey, socket.curve_secretkey = zmq.curve_keypair()
