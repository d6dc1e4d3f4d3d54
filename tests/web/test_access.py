import json
import ssl
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from websockets import InvalidStatus
from websockets.sync.client import connect

from rtinv.web import tls
from rtinv.web.access import Access
from tests.support import running_rtinv
from tests.web.browser import link_of
from tests.web.serving import serving, socket_link


@pytest.fixture(autouse=True)
def keys(tmp_path, monkeypatch):
    monkeypatch.setenv("RTINV_KEYS", str(tmp_path / "keys"))
    return tmp_path / "keys"


def status_of(link, context=None, **headers):
    try:
        with urlopen(Request(link, headers=headers), context=context) as response:
            return response.status
    except HTTPError as error:
        return error.code


def test_by_default_only_this_machine_is_served():
    access = Access(port=0)
    with access.socket:
        assert (access.socket.getsockname()[0], access.token) == ("127.0.0.1", None)


@pytest.mark.parametrize("path", ["", "info", "health", "page/studio", "page/app.js"])
def test_another_site_gets_nothing(model, path):
    with serving(model) as link:
        assert status_of(link + path) == status_of(link + path, Host="localhost:1") == 200
        for host in ("site.example", "127.0.0.1.site.example", "10.0.0.1", "[", ""):
            assert status_of(link + path, Host=host) in (400, 403)
        for origin in ("https://site.example", "http://127.0.0.1:1", "null"):
            assert status_of(link + path, Origin=origin) == 403


@pytest.mark.parametrize("path", ["", "page/socket"])
def test_another_site_gets_a_socket_only_if_it_is_allowed(model, path):
    with serving(model, access=Access(port=0, origins=["https://friend.example/"])) as link:
        with pytest.raises(InvalidStatus, match="403"):
            connect(socket_link(link) + path, origin="https://site.example")
        for origin in (link.rstrip("/"), "https://friend.example"):
            with connect(socket_link(link) + path, origin=origin) as socket:
                assert socket.ping().wait(60)


def test_any_other_address_needs_tls_and_the_token(model, keys, monkeypatch):
    monkeypatch.setattr(tls, "lan_address", lambda: "127.0.0.1")  # so that the link leads through loopback
    with serving(model, access=Access("0.0.0.0", 0)) as link:
        trusting = ssl.create_default_context(cafile=keys / "certificate.pem")
        bare, token = link.split("?token=")
        assert status_of(link, trusting) == status_of(bare + "info", trusting, Cookie=f"__Host-rtinv={token}") == 200
        for wrong in ("", "health", "page/studio", "?token=", "?token=%C3%A9", f"?token={token[:-1]}"):
            assert status_of(bare + wrong, trusting) == 401
        assert status_of(link, trusting, Host="site.example") == status_of(link, trusting, Origin="null") == 403
        with pytest.raises(OSError):
            status_of(link.replace("https", "http"))
        with pytest.raises(InvalidStatus, match="401"):
            connect(socket_link(bare), ssl=trusting)
        with connect(socket_link(link), ssl=trusting) as socket:
            assert socket.ping().wait(60)
    assert {path.name: path.stat().st_mode & 0o077 for path in keys.iterdir()} == {"certificate.pem": 0, "token": 0}


def test_the_link_and_the_certificate_outlast_a_restart_until_the_keys_are_removed(keys):
    def secrets():
        access = Access("127.0.0.1", 0, lan=True)
        access.socket.close()
        return {access.token, access.fingerprint}

    first = secrets()
    assert secrets() == first
    for path in keys.iterdir():
        path.unlink()
    assert not secrets() & first


def test_serve_takes_a_certificate_and_prints_its_link_as_a_qr_code(tmp_path):
    certificate = tls.own_certificate("clinic.example").rename(tmp_path / "clinic.pem")
    with running_rtinv("serve", "--lan", "--host", "127.0.0.1", "--port", 0, "--cert", certificate) as serve:
        assert "█" in serve.stderr.readline().decode()
        health = link_of(serve).replace("?", "health?")
        trusting = ssl.create_default_context(cafile=certificate)
        with urlopen(Request(health, headers={"Host": "clinic.example"}), context=trusting) as response:
            assert json.load(response)["status"] == "ok"
        serve.terminate()
        assert serve.wait(60) == 0
