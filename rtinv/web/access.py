"""Who may reach the server. On loopback, this machine's own programs; anywhere else, those with the link."""

import errno
import ipaddress
import secrets
import socket
import ssl
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from rtinv.errors import RtinvError
from rtinv.outputs.keys import is_loopback, kept_secret
from rtinv.web import DEFAULT_PORT

_COOKIE = "__Host-rtinv"
_TOKEN_BYTES = 16
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src blob:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Access:
    """A bound socket, and the checks on each request. With no `port`, the default one, or any if that is taken."""

    def __init__(
        self,
        host: str | None = None,
        port: int | None = None,
        *,
        lan: bool = False,
        certificate: Path | None = None,
        private_key: Path | None = None,
        origins: Sequence[str] = (),
    ) -> None:
        host = host or ("0.0.0.0" if lan else "127.0.0.1")
        self._origins = {origin.rstrip("/") for origin in origins}
        self._names, self._public_name = ["localhost"], host
        self.tls: ssl.SSLContext | None = None
        self.token: str | None = None
        self.fingerprint: str | None = None  # of a certificate that rtinv made
        self.socket = _bound(host, port)
        try:
            if lan or certificate or not is_loopback(host):
                self._protect(host, certificate, private_key)
        except BaseException:
            self.socket.close()
            raise

    def _protect(self, host: str, certificate: Path | None, private_key: Path | None) -> None:
        from rtinv.web import tls  # cryptography is slow to import

        everywhere = ipaddress.ip_address(self.socket.getsockname()[0]).is_unspecified
        self._public_name = tls.lan_address() if everywhere else host
        path = certificate or tls.own_certificate(self._public_name)
        self.tls, names = tls.server_context(path, private_key), tls.names_in(path)
        self._names += [*names, host.lower()]
        if not certificate:
            self.fingerprint = tls.fingerprint(path)
        elif everywhere:
            self._public_name = next((name for name in names if "*" not in name), self._public_name)
        token = kept_secret("token", lambda: secrets.token_hex(_TOKEN_BYTES).encode(), _is_token)
        self.token = token.decode()

    @property
    def link(self) -> str:
        name = f"[{self._public_name}]" if ":" in self._public_name else self._public_name
        place = f"{name}:{self.socket.getsockname()[1]}"
        return f"https://{place}/?token={self.token}" if self.token else f"http://{place}/"

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # A site can point a name of its own at this machine; the browser then sends that name as Host.
        if not self._knows(request):
            raise web.HTTPForbidden(text="rtinv does not answer to that host name; use the link that it printed")
        origin = request.headers.get("Origin")
        if origin not in (None, f"{request.scheme}://{request.host}", *self._origins):
            raise web.HTTPForbidden(text="rtinv does not serve other sites' pages, unless --allow-origin names them")
        given = request.query.get("token") or request.cookies.get(_COOKIE, "")
        if self.token and not secrets.compare_digest(given.encode(errors="replace"), self.token.encode()):
            raise web.HTTPUnauthorized(text="Open the whole link that rtinv printed, with its token.")
        response = await handler(request)
        if not response.prepared:
            response.headers.update(_HEADERS)
            if origin in self._origins:
                response.headers["Access-Control-Allow-Origin"] = origin
            if self.token and "token" in request.query:
                response.set_cookie(_COOKIE, self.token, secure=True, httponly=True, samesite="Strict")
        return response

    def _knows(self, request: web.Request) -> bool:
        try:
            name = request.url.host or ""
            if any(fnmatch(name, known) for known in self._names):
                return True
            return ipaddress.ip_address(name).is_loopback or self.token is not None
        except ValueError:
            return False


def _is_token(secret: bytes) -> bool:
    return len(secret) == 2 * _TOKEN_BYTES and secret.isalnum()


def _bound(host: str, port: int | None) -> socket.socket:
    address = (host, DEFAULT_PORT if port is None else port)
    try:
        return socket.create_server(address, family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError, TypeError) as error:
        taken = getattr(error, "errno", None) == errno.EADDRINUSE
        if taken and port is None:
            return _bound(host, 0)
        cause = "it is taken; stop the other program or choose another --port" if taken else "no such address here"
        raise RtinvError(f"cannot serve on port {address[1]} of {host}: {cause}") from error
