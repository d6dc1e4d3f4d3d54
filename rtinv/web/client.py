"""One WebSocket, and what an app says over it. docs/api.md specifies that."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress

import msgspec
from aiohttp import WSCloseCode, WSMsgType
from aiohttp.web import WebSocketResponse

from rtinv.errors import RtinvError
from rtinv.frames import Frames
from rtinv.practice import Coach, Target, find_target
from rtinv.web.feed import Feed, Sound
from rtinv.web.outbox import Outbox
from rtinv.web.studio import Studio
from rtinv.web.voice import Greeting, Voice
from rtinv.wire import encode

_QUESTION = b"there?"
_LONGEST_REASON_BYTES = 123  # by the WebSocket standard
_GREETING_S = 10


async def refuse(socket: WebSocketResponse, code: WSCloseCode, reason: str) -> None:
    await socket.close(code=code, message=reason.encode()[:_LONGEST_REASON_BYTES].decode(errors="ignore").encode())


class Client(ABC):
    def __init__(self, socket: WebSocketResponse, studio: Studio, feed: Feed | None) -> None:
        self.socket, self.studio, self.feed = socket, studio, feed
        self.outbox = Outbox(socket, self.ask)
        self.voice: Voice | None = None
        self.coach: Coach | None = None

    async def serve(self) -> None:
        """Until the client leaves, or is sent away with the reason."""
        sending = asyncio.create_task(self.outbox.run())
        try:
            with suppress(ConnectionError):
                await self.converse()
        except (RtinvError, msgspec.DecodeError) as error:
            await refuse(self.socket, WSCloseCode.POLICY_VIOLATION, str(error))
        finally:
            sending.cancel()
            self.leave_feed()

    async def converse(self) -> None:
        async for message in self.socket:
            if message.type is WSMsgType.TEXT:
                await self.obey(message.data)
            elif message.type is WSMsgType.BINARY:
                if self.voice is None:
                    raise RtinvError('before any sound, send a text message such as {"rate": 16000, "format": "s16le"}')
                await self.hear(self.voice, message.data)
            elif message.type is WSMsgType.PING:
                await self.socket.pong(message.data)
            elif message.type is WSMsgType.PONG and message.data == _QUESTION:
                self.outbox.answered()

    async def ask(self) -> None:
        await self.socket.ping(_QUESTION)

    def aim_at(self, target: Target | None) -> None:
        self.coach = None if target is None else Coach(self.studio.model, target)

    def leave_feed(self) -> None:
        if self.feed:
            self.feed.leave(self)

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
            async with asyncio.timeout(None if self.feed else _GREETING_S) as self._patience:
                await super().converse()
        except TimeoutError:
            raise RtinvError(f"no greeting came within {_GREETING_S} s") from None

    def follow(self, frames: Frames, sound: Sound) -> None:
        assert self.feed
        self.outbox.offer(encode(frames, self.feed.stream_id))

    async def obey(self, text: str) -> None:
        if self.voice:
            raise RtinvError("after the greeting, send binary sound alone")
        greeting, studio = msgspec.json.decode(text, type=Greeting, strict=False), self.studio
        self._patience.reschedule(None)
        self.leave_feed()
        self.voice, target = Voice(studio, greeting), studio.target
        if greeting.target is not None:
            target = find_target(studio.model, greeting.target, list(studio.targets.values()))
        self.aim_at(target)

    async def hear(self, voice: Voice, data: bytes) -> None:
        """It gets every frame of its own sound, so one that does not read is made to wait. No data ends the sound."""
        async for samples in voice.blocks(data):
            await self._send(voice, voice.push(samples))
        if not data:
            await self._send(voice, voice.flush())
            await self.socket.close()

    async def _send(self, voice: Voice, frames: Frames) -> None:
        if self.coach and len(frames):
            frames.practice = self.coach.judge(frames)
        for message in encode(frames, voice.stream_id):
            await self.socket.send_bytes(message)
