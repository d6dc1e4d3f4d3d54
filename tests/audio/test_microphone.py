import signal
import subprocess
import time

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
