"""Sends to one client without ever making it, or anyone else, work through a backlog."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiohttp.web import WebSocketResponse

from rtinv.clock import now

_ASK_EVERY_S, _STALLED_S = 0.1, 0.3
_MOST_WAITING_NEWS = 8


class Outbox:
    """Sockets buffer many seconds of frames, so a full one is no sign to go by. Instead the client is asked now and
    then to answer, and while an answer is overdue, only the newest frame is kept for it.
    """

    def __init__(self, socket: WebSocketResponse, ask: Callable[[], Awaitable[None]]) -> None:
        self._socket, self._ask = socket, ask
        self._queue: asyncio.Queue[bytes | None] = asyncio.Queue()  # None stands for the question
        self._asked_at, self._answered = 0.0, True
        self._newest: bytes | None = None

    @property
    def _stalled(self) -> bool:
        return not self._answered and now() - self._asked_at > _STALLED_S

    def offer(self, frames: list[bytes]) -> None:
        if self._stalled:
            self._newest = frames[-1]
            return
        for frame in frames:
            self._queue.put_nowait(frame)
        if self._answered and now() - self._asked_at > _ASK_EVERY_S:
            self._asked_at, self._answered = now(), False
            self._queue.put_nowait(None)

    def tell(self, news: bytes) -> None:
        """Unlike a frame, this waits for a stalled client."""
        if not self._stalled or self._queue.qsize() < _MOST_WAITING_NEWS:
            self._queue.put_nowait(news)

    def answered(self) -> None:
        self._answered, newest, self._newest = True, self._newest, None
        if newest:
            self.offer([newest])

    async def run(self) -> None:
        with suppress(ConnectionError):
            while True:
                message = await self._queue.get()
                await (self._ask() if message is None else self._socket.send_bytes(message))
                self._queue.task_done()

    async def emptied(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._queue.join(), _STALLED_S)
