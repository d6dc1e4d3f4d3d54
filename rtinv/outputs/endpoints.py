"""Binds and connects ZeroMQ sockets, and refuses the addresses that ZeroMQ would quietly misuse."""

import errno
import socket as system
from pathlib import Path

import zmq

from rtinv.errors import RtinvError
from rtinv.wire import DEFAULT_ADDRESS

_EXAMPLE = f"an address is like {DEFAULT_ADDRESS}"


def bind(socket: zmq.Socket, address: str) -> None:
    try:
        _prepare(socket, address)
        if address.startswith("ipc://") and _is_taken(Path(address.removeprefix("ipc://"))):
            raise zmq.ZMQError(zmq.EADDRINUSE)
        socket.bind(address.replace("//localhost:", "//127.0.0.1:"))  # bind resolves no names
    except zmq.ZMQError as error:
        remedy = "stop the other program or choose another port" if error.errno == zmq.EADDRINUSE else _EXAMPLE
        raise RtinvError(f"cannot publish on {address}: {zmq.strerror(error.errno or 0)}; {remedy}") from error


def connect(socket: zmq.Socket, address: str) -> None:
    try:
        _prepare(socket, address)
        socket.connect(address)
    except zmq.ZMQError as error:
        raise RtinvError(f"cannot subscribe to {address}: {zmq.strerror(error.errno or 0)}; {_EXAMPLE}") from error


def _prepare(socket: zmq.Socket, address: str) -> None:
    if (port := address.rpartition(":")[2]).isdecimal() and int(port) > 65535:  # ZeroMQ would wrap it round
        raise zmq.ZMQError(errno.EINVAL)
    socket.ipv6 = "[" in address  # otherwise off, or a name might resolve to an address where nobody listens


def _is_taken(path: Path) -> bool:
    """ZeroMQ deletes whatever has this name, be it a file or a running engine's socket."""
    if not path.is_socket():
        return path.exists()
    with system.socket(system.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0
