"""Publishes frames on a ZeroMQ PUB socket, which drops what a stalled subscriber cannot take and never blocks."""

import zmq
from zmq.utils import z85

from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.outputs.endpoints import bind
from rtinv.outputs.keys import is_loopback, kept_secret
from rtinv.wire import DEFAULT_ADDRESS, encode, new_stream_id

_LINGER_MS = 500  # for the last frames to leave
_LARGEST_SUBSCRIPTION_BYTES = 4096


class Publisher:
    """Beyond this machine it uses CURVE. The public key is never sent, so only those who were told it can subscribe."""

    def __init__(self, address: str = DEFAULT_ADDRESS, *, curve: bool = True) -> None:
        encrypted = curve and not _is_local(address)
        secret_key = kept_secret("curve.key", lambda: zmq.curve_keypair()[1], _is_key) if encrypted else None
        self.key = zmq.curve_public(secret_key).decode() if secret_key else None
        self.stream_id = new_stream_id()
        self._context = zmq.Context()  # its own, since only ending a context waits for the last frames
        self._socket = self._context.socket(zmq.PUB)
        self._socket.linger, self._socket.maxmsgsize = _LINGER_MS, _LARGEST_SUBSCRIPTION_BYTES
        if secret_key:
            self._socket.curve_server, self._socket.curve_secretkey = True, secret_key
        try:
            bind(self._socket, address)
        except RtinvError:
            self.close()
            raise
        self.address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    def send(self, frames: Frames) -> None:
        for message in encode(frames, self.stream_id):
            self._socket.send(message)

    def close(self) -> None:
        self._socket.close()
        self._context.term()


def _is_local(address: str) -> bool:
    transport, found, place = address.partition("://")
    return not found or transport in ("ipc", "inproc") or is_loopback(place.rpartition(":")[0])


def _is_key(secret: bytes) -> bool:
    return len(secret) == 40 and set(secret) <= set(z85.Z85CHARS)
