import signal
import subprocess
import time
from contextlib import ExitStack

import numpy as np
import pytest

from rtinv.model import BUNDLED_SAMPLE
from tests.support import messages_until_exit, plain_subscriber, rms, run_rtinv, running_rtinv, tongues_of
from tests.virtual_microphone import AVAILABLE, virtual_microphone

pytestmark = pytest.mark.skipif(not AVAILABLE, reason="needs PortAudio and PulseAudio")


@pytest.fixture(scope="module")
def environment():
    with virtual_microphone() as environment:
        yield environment


def test_speech_at_a_real_device_reaches_a_plain_subscriber_as_contours(model, speech, address, environment):
    with plain_subscriber(address) as receive, running_rtinv("live", "--publish", address, env=environment) as live:
        assert receive()
        played = time.time()
        subprocess.run(["paplay", "--latency-msec=200", BUNDLED_SAMPLE], env=environment, check=True)
        time.sleep(0.5)
        live.send_signal(signal.SIGINT)
        messages = messages_until_exit(receive, live)
        assert live.returncode == 0

    expected, tongues = model.invert(speech, rate=16000, lookahead_ms=20), tongues_of(messages)
    speaking = np.flatnonzero(expected.speech > 0.5)
    errors = [
        rms(tongues[start + speaking] - expected.tongue[speaking]) for start in range(len(tongues) - speaking[-1])
    ]
    # The device's frames fall up to 5 ms beside the file's.
    assert min(errors) < 0.8 < 2.5 < expected.tongue[speaking].std(0).mean()
    assert abs(messages[np.argmin(errors)]["captured"] - played) < 1
    assert set(np.diff([message["seq"] for message in messages])) == {1}


def test_devices_lists_the_input(environment):
    assert "the default" in run_rtinv("devices", env=environment).stdout


@pytest.mark.parametrize("device", ["no such microphone", "99", "99999999999999"])
def test_an_unknown_device_gets_one_line(environment, device):
    result = run_rtinv("live", "--device", device, env=environment)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert device in result.stderr
    assert "rtinv devices" in result.stderr


def test_an_input_that_goes_away_ends_with_the_remedy(address):
    with ExitStack() as device, plain_subscriber(address) as receive:
        environment = device.enter_context(virtual_microphone())
        with running_rtinv("live", "--publish", address, env=environment) as live:
            assert receive()
            device.close()
            assert live.wait(30) == 1
            last_lines = live.stderr.read().decode().splitlines()[-2:]
    assert "no permission" in last_lines[0]  # it gave only zeros
    assert "plugged in" in last_lines[1]


def test_a_stopped_engine_keeps_time_with_the_device(address, environment):
    with plain_subscriber(address) as receive, running_rtinv("live", "--publish", address, env=environment) as live:
        before = [receive() for _ in range(150)]
        live.send_signal(signal.SIGSTOP)
        time.sleep(2)
        live.send_signal(signal.SIGCONT)
        after = [receive() for _ in range(350)]
    origins = [message["captured"] - message["time"] for message in (before[-1], after[-1])]
    assert abs(origins[1] - origins[0]) < 0.25
    assert np.diff([message["seq"] for message in before + after]).max() > 50
