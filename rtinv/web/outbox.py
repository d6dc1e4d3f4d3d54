"""Sends to one client without ever making it, or anyone else, work through a backlog."""

from collections.abc import Callable

from rtinv.clock import now
from rtinv.web.line import Line

_ASK_EVERY_S, _STALLED_S = 0.1, 0.3
_MOST_UNSENT_BYTES = 2 << 20  # a few utterances


class Outbox:
    """Sockets buffer many seconds of frames, so a full one is no sign to go by. Instead the client is asked now and
    then to answer, and while an answer is overdue, only the newest frame is kept for it.
    """

    def __init__(self, line: Line, ask: Callable[[], None]) -> None:
        self._line, self._ask = line, ask
        self._asked_at, self._answered = 0.0, True
        self._newest: bytes | None = None

    def offer(self, frames: list[bytes]) -> None:
        since_asked_s = now() - self._asked_at
        if not self._answered and since_asked_s > _STALLED_S:
            self._newest = frames[-1]
            return
        self.tell(*frames)
        if self._answered and since_asked_s > _ASK_EVERY_S:
            self._asked_at, self._answered = now(), False
            self._ask()

    def tell(self, *news: bytes) -> None:
        """Unlike a frame, this waits for a stalled client, within bounds."""
        if self._line.unsent_bytes < _MOST_UNSENT_BYTES:
            self._line.send(news)

    def answered(self) -> None:
        self._answered, newest, self._newest = True, self._newest, None
        if newest:
            self.offer([newest])
