"""The sending side of a WebSocket, for callers that must not wait.

aiohttp sends only from a coroutine, and so at the cost of waking a task for each message. This writes the same bytes.
"""

import asyncio
import struct
from collections.abc import Iterable

from aiohttp import WSMsgType, web
from aiohttp.abc import AbstractStreamWriter

from rtinv.errors import RtinvError

_FINAL = 0x80
_MOST_UNSENT_BYTES = 1 << 16  # where asyncio's transports start to push back
PATIENCE_S = 10


class Line:
    def __init__(
        self, socket: web.WebSocketResponse, transport: asyncio.Transport, writer: AbstractStreamWriter
    ) -> None:
        self._socket, self._transport, self._writer = socket, transport, writer

    @property
    def unsent_bytes(self) -> int:
        return 0 if self._transport.is_closing() else self._transport.get_write_buffer_size()

    def send(self, messages: Iterable[bytes], kind: WSMsgType = WSMsgType.BINARY) -> None:
        if not (self._socket.closed or self._transport.is_closing()):
            self._transport.write(b"".join([_header(kind, len(message)) + message for message in messages]))

    async def drained(self) -> None:
        """Wait for a client that has fallen behind in its reading."""
        if self.unsent_bytes > _MOST_UNSENT_BYTES:
            try:
                await asyncio.wait_for(self._writer.drain(), PATIENCE_S)
            except TimeoutError:
                raise RtinvError(f"no frames were read for {PATIENCE_S} s") from None

    def hang_up(self) -> None:
        """A transport that is merely closed would wait for ever on a client that does not read."""
        if self._transport.get_write_buffer_size():
            asyncio.get_running_loop().call_later(PATIENCE_S, self._transport.abort)


def _header(kind: WSMsgType, length: int) -> bytes:
    """By section 5.2 of RFC 6455. A server's messages are not masked."""
    if length < 126:
        return struct.pack("!BB", _FINAL | kind, length)
    if length < 1 << 16:
        return struct.pack("!BBH", _FINAL | kind, 126, length)
    return struct.pack("!BBQ", _FINAL | kind, 127, length)
