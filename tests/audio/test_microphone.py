import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile

from rtinv.model import BUNDLED_SAMPLE
from tests.support import messages_until_exit, plain_subscriber, rms, run_rtinv, running_rtinv, tongues_of
from tests.virtual_microphone import AVAILABLE, fussy_microphone, virtual_microphone

pytestmark = pytest.mark.skipif(not AVAILABLE, reason="needs PortAudio, PulseAudio and JACK")


@pytest.fixture
def microphone():
    with virtual_microphone() as microphone:
        yield microphone


@pytest.fixture
def engine(microphone, address):
    """`rtinv live` on the microphone, and the function that receives its frames."""
    with (
        plain_subscriber(address) as receive,
        running_rtinv("live", "--publish", address, env=microphone.environment) as live,
    ):
        assert receive()
        yield live, receive


def last_words(live):
    live.send_signal(signal.SIGINT)
    assert live.wait(30) == 0
    return live.stderr.read().decode()


def test_speech_at_a_real_device_reaches_a_plain_subscriber_as_contours(model, speech, microphone, engine):
    live, receive = engine
    played = time.time()
    microphone.play(BUNDLED_SAMPLE)
    time.sleep(0.5)
    said = last_words(live)
    messages = messages_until_exit(receive, live)
    assert "(44100 Hz)" in said  # what PortAudio gives as its own rate
    assert "sound to socket, device as reported" in said
    assert "clipping" not in said

    expected, tongues = model.invert(speech, rate=16000, lookahead_ms=20), tongues_of(messages)
    speaking = np.flatnonzero(expected.speech > 0.5)
    errors = [
        rms(tongues[start + speaking] - expected.tongue[speaking]) for start in range(len(tongues) - speaking[-1])
    ]
    # The device's frames fall up to 5 ms beside the file's.
    assert min(errors) < 0.8 < 2.5 < expected.tongue[speaking].std(0).mean()
    assert abs(messages[np.argmin(errors)]["captured"] - played) < 1
    assert set(np.diff([message["seq"] for message in messages])) == {1}


def test_an_input_that_refuses_16_khz_and_mono_is_opened_as_it_likes(address):
    with fussy_microphone() as environment:
        with plain_subscriber(address) as receive, running_rtinv("live", "--publish", address, env=environment) as live:
            assert receive()["seq"] < receive()["seq"]
            assert "(48000 Hz)" in last_words(live)
        forced = run_rtinv("live", "--rate", 16000, "--publish", address, env=environment)
        assert forced.returncode == 1
        assert forced.stderr.endswith("; try its own rate of 48000 Hz\n")


def test_devices_lists_the_input(microphone):
    assert "the default" in run_rtinv("devices", env=microphone.environment).stdout


@pytest.mark.parametrize("device", ["no such microphone", "99", "99999999999999"])
def test_an_unknown_device_gets_one_line(microphone, device):
    result = run_rtinv("live", "--device", device, env=microphone.environment)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert device in result.stderr
    assert "rtinv devices" in result.stderr


def test_without_portaudio_the_package_is_named():
    hidden = (
        "import ctypes.util; ctypes.util.find_library = lambda name: None; from rtinv.cli import main; exit(main())"
    )
    result = subprocess.run([sys.executable, "-c", hidden, "live"], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "install libportaudio2" in result.stderr


def test_an_input_that_clips_gets_the_remedy(speech, microphone, engine, tmp_path):
    soundfile.write(tmp_path / "loud.wav", np.clip(4 * speech[8000:24000] / abs(speech).max(), -1, 1), 16000)
    microphone.play(tmp_path / "loud.wav")
    assert "lower the gain" in last_words(engine[0])


def test_the_stream_keeps_time_through_every_interruption(microphone, engine):
    live, receive = engine

    def frames_up_to_now():
        present, messages = time.time(), [receive()]
        while messages[-1]["captured"] < present + 0.5:
            messages.append(receive())
        return messages

    interruptions = {
        "stopped": (lambda: live.send_signal(signal.SIGSTOP), 2, lambda: live.send_signal(signal.SIGCONT)),
        "unplugged": (microphone.unplug, 1.5, microphone.plug_in),
        "suspended": (
            lambda: microphone.control("suspend-sink", "microphone", "1"),
            1.5,
            lambda: microphone.control("suspend-sink", "microphone", "0"),
        ),
    }
    before = frames_up_to_now()[-1]
    for name, (begin, seconds, end) in interruptions.items():
        begin()
        time.sleep(seconds)
        end()
        after = frames_up_to_now()
        assert np.diff([message["seq"] for message in (before, *after)]).max() > 100, name
        assert after[-1]["time"] - before["time"] == pytest.approx(after[-1]["captured"] - before["captured"], abs=0.25)
        before = after[-1]
    said = last_words(live)
    assert said.count("plug it in again") == 1
    assert "no permission" in said  # it gave only zeros


def test_ctrl_c_ends_a_run_whose_driver_hangs(microphone, engine):
    microphone.server.send_signal(signal.SIGSTOP)
    assert "Traceback" not in last_words(engine[0])
