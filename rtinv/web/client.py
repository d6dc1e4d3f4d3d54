"""One WebSocket, and what an app says over it. docs/api.md specifies that."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import WSCloseCode, WSMessage, WSMsgType
from aiohttp.web import WebSocketResponse

from rtinv.clock import now
from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.practice import Coach, Target, find_target
from rtinv.web.classroom import Classroom
from rtinv.web.feed import Feed, Sound
from rtinv.web.line import PATIENCE_S, Line
from rtinv.web.outbox import Outbox
from rtinv.web.studio import Studio
from rtinv.web.voice import Greeting, Voice
from rtinv.wire import encode

_QUESTION = b"there?"
_LONGEST_REASON_BYTES = 123  # by the WebSocket standard
# A flood of small messages must not hold up the others, so each is allotted some time, and a client can run only so
# far ahead of its allotments.
_TEXT_S, _OTHER_S, _BURST_S = 0.01, 0.00025, 0.05


def parsed(text: str | bytes, kind: Any, *, strict: bool = True) -> Any:
    """JSON from a client, as this type."""
    try:
        return msgspec.json.decode(text, type=kind, strict=strict)
    except msgspec.DecodeError as error:
        raise RtinvError(str(error)) from error
    except RecursionError:
        raise RtinvError("the JSON is nested too deeply") from None


async def refuse(socket: WebSocketResponse, code: WSCloseCode, reason: str) -> None:
    message = reason.encode(errors="replace")[:_LONGEST_REASON_BYTES].decode(errors="ignore").encode()
    await socket.close(code=code, message=message, drain=False)


class Client(ABC):
    def __init__(
        self, socket: WebSocketResponse, line: Line, studio: Studio, classroom: Classroom, feed: Feed | None
    ) -> None:
        self.socket, self.line, self.studio, self.classroom, self.feed = socket, line, studio, classroom, feed
        self.outbox = Outbox(line, self.ask)
        self.voice: Voice | None = None
        self.coach: Coach | None = None

    async def serve(self) -> None:
        """Until the client leaves, or is sent away with the reason."""
        try:
            with suppress(ConnectionError):
                await self.converse()
        except RtinvError as error:
            await refuse(self.socket, WSCloseCode.POLICY_VIOLATION, str(error))
        finally:
            self.drop_input()
            self.line.hang_up()

    async def converse(self) -> None:
        allotted_until = 0.0
        async for message in self.socket:
            arrived = now()
            await self._take(message)
            allotted_until = max(allotted_until, arrived) + (_TEXT_S if message.type is WSMsgType.TEXT else _OTHER_S)
            if allotted_until - arrived > _BURST_S:
                await asyncio.sleep(_BURST_S / 5)

    async def _take(self, message: WSMessage) -> None:
        if message.type is WSMsgType.BINARY:
            if self.voice is None:
                raise RtinvError('before any sound, send a text message such as {"rate": 16000, "format": "s16le"}')
            await self.hear(self.voice, message.data)
        elif message.type is WSMsgType.TEXT:
            await self.obey(message.data)
        elif message.type is WSMsgType.PING:
            await self.line.drained()
            self.line.send([message.data], WSMsgType.PONG)
        elif message.type is WSMsgType.PONG and message.data == _QUESTION:
            self.outbox.answered()

    def aim_at(self, target: Target | None) -> None:
        self.coach = None if target is None else Coach(self.studio.model, target)

    def drop_input(self) -> None:
        if self.feed:
            self.feed.leave(self)
        if self.voice:
            self.voice.close()
            self.voice = None

    @abstractmethod
    def ask(self) -> None:
        """Send what the client answers once it has read this far."""

    @abstractmethod
    async def obey(self, text: str) -> None: ...

    @abstractmethod
    async def hear(self, voice: Voice, data: bytes) -> None: ...

    @abstractmethod
    def follow(self, frames: Frames, sound: Sound) -> None: ...


class App(Client):
    """Gets the engine's frames, if there is an engine, until it greets; from then on, the frames of its own sound."""

    async def converse(self) -> None:
        if self.feed:
            self.feed.join(self)
        try:
            async with asyncio.timeout(None if self.feed else PATIENCE_S) as self._patience:
                await super().converse()
        except TimeoutError:
            raise RtinvError(f"no greeting came within {PATIENCE_S} s") from None

    def ask(self) -> None:
        self.line.send([_QUESTION], WSMsgType.PING)

    def follow(self, frames: Frames, sound: Sound) -> None:
        assert self.feed
        self.outbox.offer(encode(frames, self.feed.stream_id))

    async def obey(self, text: str) -> None:
        if self.voice:
            raise RtinvError("after the greeting, send binary sound alone")
        greeting, studio = parsed(text, Greeting, strict=False), self.studio
        self._patience.reschedule(None)
        self.drop_input()
        self.voice, target = Voice(studio, self.classroom, greeting, self._show), studio.target
        if greeting.target is not None:
            target = find_target(studio.model, greeting.target, list(studio.targets.values()))
        self.aim_at(target)

    async def hear(self, voice: Voice, data: bytes) -> None:
        """It gets every frame of its own sound, so one that does not read is made to wait. No data ends the sound."""
        for piece in voice.turns(data):
            await self.line.drained()
            await voice.hear(piece)
        if not data:
            await voice.end()
            await self.socket.close(drain=False)

    def _show(self, frames: Frames, _: Sound, stream_id: str) -> None:
        if len(frames):
            frames.practice = self.coach.judge(frames) if self.coach else None
            self.line.send(encode(frames, stream_id))
