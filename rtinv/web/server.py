"""The web server: the page, its sockets, and what it tells of itself. It runs on a thread of its own."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

import msgpack
import msgspec
from aiohttp import WSCloseCode, web

from rtinv.clock import now
from rtinv.errors import RtinvError
from rtinv.web import DEFAULT_CAPACITY
from rtinv.web.access import Access
from rtinv.web.classroom import Classroom
from rtinv.web.client import App, Client, parsed, refuse
from rtinv.web.feed import Feed
from rtinv.web.line import Line
from rtinv.web.pupil import Pupil
from rtinv.web.studio import Studio, from_pcm
from rtinv.wire import LARGEST_MESSAGE_BYTES

_PAGE = Path(__file__).with_name("page")
# Not `mimetypes`: Windows often has the wrong one for scripts.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEARTBEAT_S = 30  # a client that has vanished gives up its place
_GOODBYE_S = 1
_LOAD_S = 1


class _Replay(msgspec.Struct):
    sound: bytes
    teacher: bytes | None = None


class Server:
    """Serves from when it is made until `close`. With a `feed`, clients can follow that live run."""

    def __init__(
        self, studio: Studio, access: Access, feed: Feed | None = None, capacity: int = DEFAULT_CAPACITY
    ) -> None:
        self._studio, self._access, self._feed, self._capacity = studio, access, feed, capacity
        self._clients: set[Client] = set()
        self._classroom = Classroom(studio, capacity)
        self._replays, self._analyst = 0, ThreadPoolExecutor(1)
        self._load = 0.0
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        self._analyst.shutdown(cancel_futures=True)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        app = web.Application(middlewares=[self._access.guard], client_max_size=2 * LARGEST_MESSAGE_BYTES)
        app.router.add_get("/", self._front_door)
        app.router.add_get("/health", self._health)
        app.router.add_get("/info", self._info)
        app.router.add_get("/page/socket", partial(self._connect, Pupil))
        app.router.add_get("/page/studio", self._describe)
        app.router.add_get("/page/volumes", self._volumes)
        app.router.add_post("/page/replay", self._replay)
        for path in _PAGE.glob("*.*"):
            app.router.add_get(f"/page/{path.name}", partial(_send_file, path))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=_GOODBYE_S)
        await runner.setup()
        await web.SockSite(runner, self._access.socket, ssl_context=self._access.tls).start()
        measuring = asyncio.create_task(self._measure_load())
        await self._closing.wait()
        measuring.cancel()
        farewell = partial(refuse, code=WSCloseCode.GOING_AWAY, reason="rtinv has stopped")
        if goodbyes := [asyncio.create_task(farewell(client.socket)) for client in self._clients]:
            await asyncio.wait(goodbyes, timeout=_GOODBYE_S)
        await runner.cleanup()

    async def _front_door(self, request: web.Request) -> web.StreamResponse:
        if request.headers.get("Upgrade", "").lower() == "websocket":
            return await self._connect(App, request)
        return await _send_file(_PAGE / "index.html", request)

    async def _connect(self, kind: type[App | Pupil], request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(
            timeout=_GOODBYE_S,
            autoping=False,
            heartbeat=_HEARTBEAT_S,
            compress=False,
            max_msg_size=LARGEST_MESSAGE_BYTES,
        )
        if request.transport is None or request.transport.is_closing():
            raise web.HTTPBadRequest  # it has gone already, which aiohttp would log as a fault
        line = Line(socket, request.transport, request.writer)
        await socket.prepare(request)
        if len(self._clients) >= self._capacity:
            reason = f"the server is full: all its {self._capacity} places are taken; try again later"
            await refuse(socket, WSCloseCode.TRY_AGAIN_LATER, reason)
            return socket
        self._clients.add(client := kind(socket, line, self._studio, self._classroom, self._feed))
        try:
            await client.serve()
        finally:
            self._clients.discard(client)
        return socket

    async def _health(self, _: web.Request) -> web.Response:
        clients, speakers = len(self._clients), sum(client.voice is not None for client in self._clients)
        status = "full" if clients >= self._capacity else "ok"
        counts = {"clients": clients, "speakers": speakers, "capacity": self._capacity}
        return web.json_response({"status": status, **counts, "load": round(self._load, 3)})

    async def _measure_load(self) -> None:
        while True:
            started, worked = now(), time.thread_time()
            await asyncio.sleep(_LOAD_S)
            self._load = (time.thread_time() - worked) / (now() - started)

    async def _info(self, _: web.Request) -> web.Response:
        return web.json_response(self._studio.model.info())

    async def _describe(self, _: web.Request) -> web.Response:
        engine = self._feed and {"name": self._feed.name, "device_part": self._feed.device_part}
        return _packed(self._studio.describe() | {"engine": engine})

    async def _volumes(self, _: web.Request) -> web.Response:
        if (sheets := self._studio.sheets) is None:
            raise web.HTTPNotFound(text="this server has no basis")
        return web.Response(body=await asyncio.to_thread(lambda: sheets.data))

    async def _replay(self, request: web.Request) -> web.Response:
        try:
            order = parsed(await request.read(), _Replay)
        except RtinvError as error:
            raise web.HTTPBadRequest(text=str(error)) from error
        if self._replays >= self._capacity:
            raise web.HTTPServiceUnavailable(text="The server is busy; try again in a moment.")
        self._replays += 1
        try:
            sounds = from_pcm(order.sound), from_pcm(order.teacher) if order.teacher else None
            return _packed(await self._loop.run_in_executor(self._analyst, self._studio.replay, *sounds))
        finally:
            self._replays -= 1


async def _send_file(path: Path, _: web.Request) -> web.Response:
    return web.Response(body=path.read_bytes(), content_type=_TYPES[path.suffix], charset="utf-8")


def _packed(fields: dict[str, Any]) -> web.Response:
    return web.Response(body=msgpack.packb(fields), content_type="application/msgpack")
