import socket
import time
from contextlib import closing
from select import select

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

import rtinv
from rtinv import Frames, RtinvError
from rtinv.outputs.zeromq import Publisher
from rtinv.practice import Coach, find_target
from rtinv.wire import LARGEST_MESSAGE_BYTES, MalformedMessage, decode, encode
from tests.support import assert_same_frames, free_port, plain_subscriber, running_rtinv


@pytest.fixture
def frames(model, speech):
    frames = model.invert(speech[:16000], rate=16000)
    frames.captured = 1.8e9 + frames.time
    frames.weights = np.random.default_rng(0).random((len(frames), 3), np.float32)
    frames.practice = Coach(model, find_target(model, "s")).judge(frames)
    return frames


def test_frames_survive_the_wire(frames):
    received = Frames.join([decode(message)[1] for message in encode(frames, "id")])
    assert_same_frames(received, frames)
    np.testing.assert_array_equal(received.captured, frames.captured)
    np.testing.assert_array_equal(received.weights, frames.weights)
    np.testing.assert_array_equal(received.practice, frames.practice)


def test_a_message_is_as_specified(frames):
    message = msgpack.unpackb(encode(frames, "id")[7])
    assert (message["v"], message["stream"], message["seq"], message["time"]) == (1, "id", 7, 0.07)
    assert (message["captured"], message["phone"]) == (1.8e9 + 0.07, frames.phone[7])
    assert message["parts"]["jaw"] == frames.parts["jaw"][7].astype("<f4").tobytes()


def test_unknown_keys_are_ignored_and_a_later_version_is_refused(frames):
    message = msgpack.unpackb(encode(frames, "id")[0])
    assert_same_frames(decode(msgpack.packb(message | {"new": 1}))[1], frames[0])
    with pytest.raises(RtinvError, match="upgrade"):
        decode(msgpack.packb(message | {"v": 2}))


@pytest.mark.parametrize(
    "change", [{"v": "1"}, {"v": 0}, {"seq": -1}, {"parts": {}}, {"parts": {"a": b"123"}}, {"level": []}]
)
def test_a_wrong_field_is_malformed(frames, change):
    with pytest.raises(MalformedMessage):
        decode(msgpack.packb(msgpack.unpackb(encode(frames, "id")[0]) | change))


@given(st.binary())
def test_random_bytes_are_malformed(data):
    with pytest.raises(MalformedMessage):
        decode(data)


def joined(subscription, send):
    """Send until the subscription hears, since what is sent before it joins is lost."""
    for _ in range(100):
        send()
        if list(subscription):
            return
    pytest.fail("the subscription never joined")


def test_a_subscriber_gets_every_frame_and_outlives_a_restart(frames, address):
    with rtinv.subscribe(address, timeout_s=0.2) as subscription:
        for _ in range(2):
            with closing(Publisher(address)) as publisher:
                joined(subscription, lambda: publisher.send(frames[0]))
                publisher.send(frames)
            assert_same_frames(Frames.join(list(subscription)), frames)


def test_a_display_gets_the_newest_frame_alone(frames, address):
    with closing(Publisher(address)) as publisher, rtinv.subscribe(address, latest=True, timeout_s=0.2) as subscription:
        joined(subscription, lambda: publisher.send(frames[0]))
        publisher.send(frames)
        time.sleep(0.5)
        assert [frame.seq[0] for frame in subscription] == [len(frames) - 1]


def test_beyond_loopback_only_a_subscriber_with_the_key_hears(frames, address, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("RTINV_KEYS", str(tmp_path))
    everywhere = address.replace("127.0.0.1", "*")
    with closing(Publisher(everywhere)) as earlier:
        key = earlier.key  # it outlasts a restart
    with (
        closing(Publisher(everywhere)) as publisher,
        rtinv.subscribe(address, timeout_s=0.2) as keyless,
        rtinv.subscribe(address, timeout_s=0.2, key=zmq.curve_keypair()[0].decode()) as guessing,
        rtinv.subscribe(address, timeout_s=0.2, key=key) as trusted,
    ):
        joined(trusted, lambda: publisher.send(frames[0]))
        publisher.send(frames)
        assert (len(list(trusted)), list(keyless), list(guessing)) == (len(frames), [], [])
        for _ in range(50):  # a try gives no reason if the publisher is the first to hang up
            if "does it need a key" not in caplog.text:
                with rtinv.subscribe(address, timeout_s=0.3) as again:
                    assert not list(again)
    assert "does it need a key" in caplog.text
    assert (tmp_path / "curve.key").stat().st_mode & 0o077 == 0

    with closing(Publisher(everywhere, curve=False)) as publisher, rtinv.subscribe(address, timeout_s=0.2) as keyless:
        joined(keyless, lambda: publisher.send(frames[0]))


def test_a_subscriber_that_stalls_or_dies_costs_a_later_one_nothing(frames, address):
    with closing(Publisher(address)) as publisher, plain_subscriber(address) as stalled:
        with running_rtinv("listen", address, "--json") as doomed:
            while not select([doomed.stdout], [], [], 0.1)[0]:
                publisher.send(frames[0])
            for _ in range(200):  # far more than the queues and the kernel hold
                publisher.send(frames)
        with rtinv.subscribe(address, timeout_s=0.2) as late:
            joined(late, lambda: publisher.send(frames[0]))
            publisher.send(frames)
            assert_same_frames(Frames.join(list(late)), frames)
        assert 0 < len(list(iter(lambda: stalled(0.2), None))) < 200 * len(frames)


@pytest.fixture
def stranger(address):
    """A plain publisher, and a subscription that has joined it."""
    with (
        zmq.Context() as context,
        context.socket(zmq.PUB) as publisher,
        rtinv.subscribe(address, timeout_s=0.2) as subscription,
    ):
        publisher.linger = 0
        publisher.bind(address)
        yield publisher, subscription


def test_a_malformed_message_is_skipped(frames, stranger, caplog):
    (publisher, subscription), (first, second) = stranger, encode(frames[:2], "id")
    joined(subscription, lambda: publisher.send(first))
    for parts in ([b"junk"], [b""], [b"two", b"parts"], [second]):
        publisher.send_multipart(parts)
    assert [frame.seq[0] for frame in subscription] == [1]
    assert len(caplog.records) == 1


def test_a_subscriber_outlives_a_message_that_is_too_large(frames, stranger):
    (publisher, subscription), (message,) = stranger, encode(frames[0], "id")
    joined(subscription, lambda: publisher.send(message))
    publisher.send(bytes(LARGEST_MESSAGE_BYTES + 1))
    joined(subscription, lambda: publisher.send(message))


def test_a_subscriber_is_told_of_a_later_version(stranger):
    publisher, subscription = stranger
    with pytest.raises(RtinvError, match="upgrade"):
        joined(subscription, lambda: publisher.send(msgpack.packb({"v": 2})))


def test_ipv6_loopback_works_and_needs_no_key(frames):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6")
    address = f"tcp://[::1]:{free_port()}"
    with closing(Publisher(address)) as publisher, rtinv.subscribe(address, timeout_s=0.2) as subscription:
        joined(subscription, lambda: publisher.send(frames[0]))


@pytest.mark.skipif(not zmq.has("ipc"), reason="needs ipc://")
def test_an_ipc_address_displaces_no_file_and_no_engine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "take.wav").write_text("sound")
    with socket.socket(socket.AF_UNIX) as killed:
        killed.bind("engine")
    with closing(Publisher("ipc://engine")):
        for name in ("engine", "take.wav"):
            with pytest.raises(RtinvError, match="in use"):
                Publisher(f"ipc://{name}")
    assert (tmp_path / "take.wav").read_text() == "sound"
