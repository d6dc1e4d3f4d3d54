import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from operator import mul
from socket import SO_SNDBUF, SOL_SOCKET
from types import SimpleNamespace
from urllib.request import Request, urlopen

import msgpack
import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets import ConnectionClosed
from websockets.sync.client import connect

from rtinv import Frames
from rtinv.basis import Basis, schematic_basis
from rtinv.web import line
from rtinv.web.access import Access
from rtinv.web.feed import Feed
from rtinv.web.sheets import Sheets
from rtinv.web.studio import to_pcm
from rtinv.wire import decode, encode
from tests.support import assert_same_frames
from tests.web.serving import eventually, serving, socket_link


@pytest.fixture(scope="module")
def link(model):
    with serving(model) as link:
        yield link


@pytest.fixture
def feed():
    return Feed(SimpleNamespace(name="script", rate=16000, device_part="none"), "id")


def get(link):
    with urlopen(link) as response:
        return json.load(response)


def frames_from(socket):
    return Frames.join([decode(message)[1] for message in socket])


def closing_of(socket):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            socket.recv(60)
    return closed.value.rcvd


def test_two_speakers_each_get_the_frames_of_their_own_sound(model, speech, link):
    sounds = {16000: (speech[:16000] * 2**15).astype("<i2"), 44100: speech[30_000:70_000]}
    with connect(socket_link(link), max_queue=None) as first, connect(socket_link(link), max_queue=None) as second:
        first.send(json.dumps({"rate": 16000, "format": "s16le", "lookahead_ms": 0}))
        second.send(json.dumps({"rate": 44100, "format": "f32le", "lookahead_ms": 40}))
        for start in range(0, 160_000, 1001):  # cut inside samples
            for socket, sound in zip((first, second), sounds.values(), strict=True):
                if piece := sound.tobytes()[start : start + 1001]:
                    socket.send(piece)
        for socket, (rate, sound), lookahead_ms in zip((first, second), sounds.items(), (0, 40), strict=True):
            socket.send(b"")
            assert_same_frames(frames_from(socket), model.invert(sound, rate=rate, lookahead_ms=lookahead_ms))


_VISITS = st.tuples(
    st.sampled_from([8000, 16000, 44100, 48000]), st.sampled_from([0, 20, 50, 200]), st.integers(0, 9), st.booleans()
)


@settings(max_examples=10)
@given(st.lists(_VISITS, min_size=3, max_size=8))
def test_speakers_who_come_and_go_do_not_change_each_others_frames(model, speech, link, visits):
    def visit(rate, lookahead_ms, late, stays):
        time.sleep(late / 300)
        sound = speech[4000 * late :][: rate // 4]
        with connect(socket_link(link), max_queue=None) as socket:
            socket.send(json.dumps({"rate": rate, "format": "f32le", "lookahead_ms": lookahead_ms}))
            for block in np.array_split(sound, 10 + 3 * late):
                socket.send(block.tobytes())
            if stays:
                socket.send(b"")
                assert_same_frames(frames_from(socket), model.invert(sound, rate=rate, lookahead_ms=lookahead_ms))

    with ThreadPoolExecutor(len(visits)) as visitors:
        list(visitors.map(visit, *zip(*visits, strict=True)))


def test_a_speaker_gets_weights_and_verdicts(model, speech):
    basis = schematic_basis(model)
    with serving(model, basis=basis) as link, connect(socket_link(link), max_queue=None) as socket:
        for message in (json.dumps({"format": "f32le", "target": "s"}), speech[:24000].tobytes(), b""):
            socket.send(message)
        frames = frames_from(socket)
    np.testing.assert_allclose(frames.weights, basis.tracker(model)(frames), atol=1e-4)
    assert frames.practice["hit"].any()


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        (["hello"], "JSON is malformed"),
        (['{"rate": 1}'], "sample rate"),
        (['{"rate": 191999}'], "usual sample rates"),
        ([json.dumps({"rate": 10**400})], "rate"),
        (['{"other": ' + "[" * 100_000], "nested too deeply"),
        (['{"format": "mp3"}'], "s16le"),
        (['{"lookahead_ms": 2000}'], "at most 200 ms"),
        ([json.dumps({"target": "é" * 200})], "there is no target"),
        ([b"\0\0"], "before any sound"),
        (["{}", "{}"], "binary sound alone"),
    ],
)
def test_a_bad_client_is_told_why_it_is_sent_away(link, messages, cause):
    with connect(socket_link(link)) as socket:
        for message in messages:
            socket.send(message)
        assert cause in closing_of(socket).reason


def test_an_oversized_message_is_refused(link):
    with connect(socket_link(link)) as socket, pytest.raises(ConnectionClosed):
        socket.send("{}")
        socket.send(bytes(2 << 20))
        socket.recv(60)


_FIELDS = st.sampled_from(["rate", "key", "label", "sound", "on", "aloud"])
_VALUES = (
    st.none() | st.booleans() | st.integers() | st.sampled_from([8000, "sound/s", "AAAA", ""]) | st.text(max_size=5)
)
_ORDERS = st.tuples(st.sampled_from(["follow", "speak", "rest", "aim", "playing"]), st.dictionaries(_FIELDS, _VALUES))


@given(st.lists(_ORDERS.map(lambda order: json.dumps({"do": order[0], **order[1]})) | st.binary(), max_size=4))
def test_no_input_breaks_the_pages_socket(link, messages):
    with connect(socket_link(link) + "page/socket") as socket:
        try:
            for message in ['{"do": "speak", "rate": 8000}', *messages, "the end"]:
                socket.send(message)
        except ConnectionClosed:
            pass
        assert closing_of(socket).code == 1008  # with a reason, as opposed to a crash


_ODD = _VALUES | st.floats() | st.sampled_from([10**400, "nan", "20", "u8", "\0", [], {}])
_GREETINGS = st.fixed_dictionaries(
    {},
    optional={
        "rate": st.sampled_from([8000, 11025, 192_000]),
        "format": st.sampled_from(["u8", "s32le", "f32le"]),
        "lookahead_ms": st.sampled_from([0, 200]),
        "target": st.just("s"),
    },
)
_FAULTS = st.just({}) | st.dictionaries(st.sampled_from(["rate", "format", "lookahead_ms", "target"]), _ODD, max_size=1)
_PCM = st.builds(mul, st.binary(min_size=1, max_size=9), st.integers(1, 900))


@given(_GREETINGS, _FAULTS, st.lists(_PCM, max_size=4))
def test_any_greeting_and_sound_give_finite_frames_or_a_reason(link, greeting, fault, sounds):
    with connect(socket_link(link), max_queue=None) as socket:
        try:
            for message in (json.dumps(greeting | fault), *sounds, b""):
                socket.send(message)
            frames = frames_from(socket)
        except ConnectionClosed:
            assert fault
            assert (socket.close_code, bool(socket.close_reason)) == (1008, True)
        else:
            assert frames.seq.tolist() == list(range(len(frames)))
            assert np.isfinite(frames.points).all()


def test_a_speaker_that_does_not_read_loses_its_place(model, monkeypatch):
    monkeypatch.setattr(line, "PATIENCE_S", 0.2)
    access = Access(port=0)
    access.socket.setsockopt(SOL_SOCKET, SO_SNDBUF, 4096)  # so that few frames fill it
    with serving(model, access=access) as link, connect(socket_link(link), max_queue=1, close_timeout=0) as socket:
        socket.send('{"rate": 8000, "format": "u8"}')
        eventually(lambda: get(link + "health")["speakers"] == 1)
        socket.send(bytes(1_000_000))
        eventually(lambda: get(link + "health")["clients"] == 0)


def test_a_long_message_reaches_the_page_whole(speech, link):
    with connect(socket_link(link) + "page/socket") as page:
        page.send(msgspec.json.encode({"do": "aim", "sound": to_pcm(speech[:48_000])}).decode())
        _, news = (msgpack.unpackb(page.recv(60)) for _ in range(2))
    assert len(news["target"]["sound"]) > 1 << 16


def test_a_full_server_refuses_newcomers_and_says_so(model, speech):
    with serving(model, capacity=2) as link, ExitStack() as stack:
        first, second = (stack.enter_context(connect(socket_link(link), max_queue=None)) for _ in range(2))
        first.send("{}")
        eventually(lambda: get(link + "health")["speakers"] == 1)
        assert get(link + "health").items() >= {"status": "full", "clients": 2, "capacity": 2}.items()
        with connect(socket_link(link)) as third:
            refusal = closing_of(third)
        assert (refusal.code, "all its 2 places" in refusal.reason) == (1013, True)

        first.send(to_pcm(speech[:8000]))
        assert decode(first.recv(60))[0].seq == 0
        second.close()
        eventually(lambda: get(link + "health")["status"] == "ok")
        eventually(lambda: get(link + "health")["load"] > 0)


def test_info_gives_what_does_not_change(model, link):
    assert get(link + "info") == json.loads(json.dumps(model.info()))


def test_a_stalled_follower_comes_back_to_the_present_and_holds_up_nobody(model, speech, feed):
    frames = model.invert(speech, rate=16000)[:300]
    with (
        serving(model, feed=feed) as link,
        connect(socket_link(link), max_queue=1) as stalled,  # it reads no further until it is asked
        connect(socket_link(link), max_queue=None) as prompt,
    ):
        eventually(lambda: get(link + "health")["clients"] == 2)
        for frame in frames:
            feed.send(frame)
            assert prompt.recv(60) == encode(frame, "id")[0]
            time.sleep(0.01)
        heard = [decode(stalled.recv(60))[0].seq]
        while heard[-1] < 299:
            heard.append(decode(stalled.recv(60))[0].seq)
    assert len(heard) < 100


def news_until_target(page):
    """All that comes before the answer to an order sent now."""
    page.send(json.dumps({"do": "aim"}))
    messages = iter(lambda: msgpack.unpackb(page.recv(60)), {"news": "target", "target": None})
    return [message.get("news", "frame") for message in messages]


def test_while_the_page_plays_sound_its_input_is_neither_scored_nor_kept(model, speech, feed):
    sound = np.r_[speech[:16000], np.zeros(16000, np.float32)].tobytes()
    with serving(model, feed=feed) as link, connect(socket_link(link) + "page/socket", max_queue=None) as page:
        for message in ({"do": "speak", "rate": 16000}, {"do": "playing", "on": True}):
            page.send(json.dumps(message))
        page.send(sound)
        assert news_until_target(page) == ["welcome"]
        assert feed.playing

        page.send(json.dumps({"do": "playing", "on": False}))
        page.send(sound)
        assert {"frame", "utterance"} <= set(news_until_target(page))
        assert not feed.playing


def test_a_replay_of_nothing_is_answered(link):
    with urlopen(Request(link + "page/replay", b'{"sound": "", "teacher": "AAAA"}')) as response:
        assert msgpack.unpackb(response.read())["matched"] == [0]


@given(st.tuples(*[st.integers(1, 9)] * 3), st.randoms())
def test_a_sheet_holds_each_voxel_where_the_page_looks_for_it(shape, random):
    levels = np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)
    sheets = Sheets(Basis(levels, 1.0, np.eye(4), ("a", "b")))
    (columns, rows), (x, y, z) = sheets.describe()["grid"], (random.randrange(size) for size in shape)
    sheet = np.frombuffer(sheets.data, np.uint8).reshape(2, rows * shape[1], columns * shape[0])[1]
    assert sheet[z // columns * shape[1] + y, z % columns * shape[0] + x] == levels[1, x, y, z]
