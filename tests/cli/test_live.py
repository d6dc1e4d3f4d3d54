import json
import os
import signal
import subprocess
import time
from contextlib import closing

import numpy as np
import pytest
import soundfile

from rtinv.cli import main
from rtinv.model import BUNDLED_SAMPLE
from rtinv.outputs.zeromq import Publisher
from tests.support import messages_until_exit, plain_subscriber, run_rtinv, running_rtinv, tongues_of


@pytest.fixture
def take(speech, tmp_path):
    soundfile.write(tmp_path / "take.wav", speech[:24000], 16000)
    return tmp_path / "take.wav"


def test_a_waiting_subscriber_gets_every_frame_of_a_file(model, take, address):
    with plain_subscriber(address) as receive, running_rtinv("live", "--input", take, "--publish", address) as live:
        messages = messages_until_exit(receive, live)
        status = live.stderr.read().decode().splitlines()[-1]
    assert live.returncode == 0
    assert [message["seq"] for message in messages] == list(range(151))
    np.testing.assert_array_equal(tongues_of(messages), model.invert(take, lookahead_ms=20).tongue)
    np.testing.assert_allclose(np.diff([message["captured"] for message in messages]), 0.01, atol=1e-5)
    assert all(word in status for word in ("level", "delay", "load", "lost 0"))


def test_pcm_on_standard_input_gives_the_same_frames(model, speech, address):
    samples = (np.c_[speech, speech] * 2**15).astype("<i2")
    words = ("live", "--input", "-", "--rate", 22050, "--channels", 2, "--lookahead", 0, "--publish", address)
    with plain_subscriber(address) as receive, running_rtinv(*words, stdin=subprocess.PIPE, bufsize=0) as live:
        for start in range(0, samples.nbytes, 1001):  # cut inside samples
            live.stdin.write(samples.tobytes()[start : start + 1001])
        live.stdin.close()
        messages = messages_until_exit(receive, live)
    np.testing.assert_array_equal(tongues_of(messages), model.invert(samples, rate=22050, lookahead_ms=0).tongue)


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_flushes_and_ends_cleanly_though_the_pipe_is_idle(address, interrupt):
    words = ("live", "--input", "-", "--publish", address)
    with plain_subscriber(address) as receive, running_rtinv(*words, stdin=subprocess.PIPE, bufsize=0) as live:
        live.stdin.write(bytes(3200))
        assert [receive()["seq"] for _ in range(6)] == list(range(6))
        live.send_signal(interrupt)
        assert [message["seq"] for message in messages_until_exit(receive, live)] == list(range(6, 11))
        assert live.returncode == 0
        assert b"Traceback" not in live.stderr.read()


def test_a_stopped_engine_returns_to_the_present(address):
    with (
        plain_subscriber(address) as receive,
        running_rtinv("live", "--input", BUNDLED_SAMPLE, "--publish", address) as live,
    ):
        first = receive()
        live.send_signal(signal.SIGSTOP)
        time.sleep(2)
        live.send_signal(signal.SIGCONT)
        messages = [first, *messages_until_exit(receive, live)]
    assert np.diff([message["seq"] for message in messages]).max() > 90
    assert np.ptp([message["captured"] - message["time"] for message in messages]) < 1e-5


def test_listen_prints_frames_as_json(model, take, address):
    with running_rtinv("listen", address, "--json") as listen:
        assert run_rtinv("live", "--input", take, "--publish", address).returncode == 0
        frame = json.loads(listen.stdout.readline())
    expected = model.invert(take, lookahead_ms=20)[frame["seq"]]
    np.testing.assert_allclose(frame["parts"]["tongue"], expected.tongue[0], atol=1e-3)


def test_a_first_demo_says_that_it_is_compiling_and_draws_a_moving_tongue(address, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "FORCE_COLOR": "1", "TERM": "xterm"}
    result = run_rtinv("demo", "--publish", address, env=environment)
    assert result.returncode == 0
    assert result.stderr.count("Compiling") == 1
    assert len({picture.partition(" s  ")[0][:-5] for picture in result.stdout.split("An estimate")}) > 20
    assert "Compiling" not in run_rtinv("live", "--input", "-", "--publish", address, input="", env=environment).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["live", "--input", "missing.wav"], "missing.wav: no such file"),
        (["live", "--input", __file__], "is not audio"),
        (["live", "--input", "{take}", "--model", "{take}"], "take.wav is not an rtinv model"),
        (["live", "--input", "{take}", "--publish", "nowhere"], "cannot publish on nowhere"),
        (["live", "--input", "{take}", "--publish", "tcp://127.0.0.1:99999"], "cannot publish"),
        (["live", "--input", "{take}", "--publish", "{taken}"], "choose another port"),
        (["live", "--input", "{take}", "--lookahead", "15"], "multiple of 10"),
        (["live", "--input", "{take}", "--block", "0"], "block"),
        (["listen", "nowhere"], "cannot subscribe to nowhere"),
        (["info", "{take}"], "take.wav is not an rtinv model"),
    ],
)
def test_bad_input_gets_one_line(take, address, capfd, words, cause):
    with closing(Publisher(address)):
        assert main([word.format(take=take, taken=address) for word in words]) == 1
    error = capfd.readouterr().err
    assert cause in error
    assert error.count("\n") == 1
