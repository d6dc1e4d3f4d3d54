import shutil
import socket
import subprocess
from contextlib import closing

import numpy as np
import pytest
from pythonosc.osc_message import OscMessage

from rtinv.outputs.osc import OscSender
from rtinv.practice import Coach, find_target
from tests.support import plain_subscriber, running_rtinv

LOOPBACK_ONLY = "[multicast]\nResolveScope = machine\n[ports]\nIPv6 = disable\n[lab]\nKnownPeers = {127.0.0.1}\n"


def test_osc_gives_each_frame_as_documented(model, speech):
    frames = model.invert(speech, rate=16000)[100:102]
    frames.weights, frames.practice = np.eye(2), Coach(model, find_target(model, "s")).judge(frames)
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        receiver.settimeout(60)
        with closing(OscSender(f"localhost:{receiver.getsockname()[1]}", model)) as sender:
            sender.send(frames)
        for i in range(2):
            got = {}
            while "/rtinv/frame" not in got:
                message = OscMessage(receiver.recv(1 << 16))
                got[message.address] = message.params
            assert got["/rtinv/frame"] == [
                100 + i,
                pytest.approx(frames.time[i]),
                frames.level[i],
                frames.speech[i],
                frames.phone[i],
            ]
            assert all(got[f"/rtinv/part/{name}"] == part[i].ravel().tolist() for name, part in frames.parts.items())
            assert got["/rtinv/landmark/tip"] == frames.tongue[i, model.description.landmarks["tip"]].tolist()
            assert (got["/rtinv/weights"][i], tuple(got["/rtinv/practice"])) == (1, frames.practice[i].item())


def test_lsl_gives_named_channels_stamped_with_the_time_of_their_sound(model, speech, address):
    pylsl = pytest.importorskip("pylsl")
    pylsl.set_config_content(LOOPBACK_ONLY)
    with running_rtinv(
        "live", "--input", "-", "--format", "f32le", "--lsl", "--publish", address, stdin=subprocess.PIPE
    ) as live:
        (found, *_) = pylsl.resolve_byprop("name", "rtinv", timeout=90)
        inlet = pylsl.StreamInlet(found, recover=False)
        inlet.open_stream(60)
        info, spoken_at = inlet.info(60), pylsl.local_clock()
        live.stdin.write(speech[8000:9600].tobytes())
        live.stdin.flush()
        samples, stamps = zip(*(inlet.pull_sample(60) for _ in range(6)), strict=True)
        received_at = pylsl.local_clock()

    expected = model.invert(speech[8000:9600], rate=16000, lookahead_ms=20)[:6]
    columns = dict(zip(info.get_channel_labels(), np.transpose(samples), strict=True))
    np.testing.assert_array_equal(columns["tongue_43_y"], expected.tongue[:, 43, 1])
    np.testing.assert_array_equal(columns["speech"], expected.speech)
    assert (info.get_channel_units()[0], info.nominal_srate()) == ("millimeters", 100)
    assert model.identity in info.source_id()
    # A pipe's sound ends when it is read, so this tenth of a second began that long before.
    assert spoken_at - 0.101 < stamps[0] < received_at - 0.099
    np.testing.assert_allclose(np.diff(stamps), 0.01, atol=1e-4)


@pytest.mark.skipif(not shutil.which("ss"), reason="needs Linux and iproute2")
def test_every_port_of_a_run_with_lsl_is_on_loopback(address):
    with (
        plain_subscriber(address) as receive,
        running_rtinv("live", "--input", "-", "--lsl", "--publish", address, stdin=subprocess.PIPE) as live,
    ):
        live.stdin.write(bytes(3200))
        live.stdin.flush()
        assert receive()
        sockets = subprocess.check_output(
            ["ss", "--listening", "--tcp", "--udp", "--numeric", "--processes"], text=True
        )
    places = [line.split()[4] for line in sockets.splitlines() if f"pid={live.pid}," in line]
    assert len(places) >= 3  # ZeroMQ's, and LSL's for data and for time
    assert all(place.startswith(("127.0.0.1", "0.0.0.0%lo")) for place in places), places
