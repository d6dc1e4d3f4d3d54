import json
import os
import resource
import signal
import subprocess
import time
from contextlib import closing

import h5py
import numpy as np
import pytest
import soundfile
from websockets.sync.client import connect

from rtinv.cli import main
from rtinv.model import BUNDLED_SAMPLE
from rtinv.outputs.zeromq import Publisher
from rtinv.practice import Coach, find_target
from tests.support import messages_until_exit, plain_subscriber, run_rtinv, running_rtinv, tongues_of
from tests.web.browser import link_of
from tests.web.serving import socket_link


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


def test_a_first_demo_says_that_it_is_compiling_and_ends_with_its_sample(model, address, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    words = ("demo", "--publish", address, "--port", 0)
    with plain_subscriber(address) as receive, running_rtinv(*words, env=environment) as demo:
        messages = messages_until_exit(receive, demo)
        said = demo.stderr.read().decode()
    assert demo.returncode == 0
    assert said.count("Compiling") == 1
    assert "The page is at http://127.0.0.1:" in said
    np.testing.assert_array_equal(tongues_of(messages), model.invert(BUNDLED_SAMPLE, lookahead_ms=20).tongue)
    assert len({message["weights"] for message in messages}) > 100
    assert "Compiling" not in run_rtinv("live", "--input", "-", "--publish", address, input="", env=environment).stderr


def test_a_target_puts_verdicts_on_the_wire(model, take, address):
    words = ("live", "--input", take, "--target", "s", "--publish", address)
    with plain_subscriber(address) as receive, running_rtinv(*words) as live:
        verdicts = [message["practice"] for message in messages_until_exit(receive, live)]
    expected = Coach(model, find_target(model, "s")).judge(model.invert(take, lookahead_ms=20))
    assert [(verdict["hint"], verdict["hit"]) for verdict in verdicts] == expected[["hint", "hit"]].tolist()
    np.testing.assert_allclose([verdict["distance"] for verdict in verdicts], expected["distance"], atol=1e-4)
    assert expected["hit"].any()  # the [s] of "closely"


def test_the_engine_hears_silence_while_a_page_plays_sound(speech, address):
    words = ("live", "--input", "-", "--format", "f32le", "--view", "--port", 0, "--publish", address)
    with (
        plain_subscriber(address) as receive,
        running_rtinv(*words, stdin=subprocess.PIPE, bufsize=0) as live,
        connect(socket_link(link_of(live)) + "page/socket") as page,
    ):
        loudest_db = []
        for playing in (True, False):
            page.send(json.dumps({"do": "playing", "on": playing}))
            page.send(json.dumps({"do": "aim"}))
            while b"target" not in page.recv(60):  # the answer shows that the order before it was taken
                pass
            live.stdin.write(speech[8000:9600].tobytes())
            loudest_db.append(max(receive()["level"] for _ in range(6 if playing else 10)))
    assert loudest_db[0] < -99 < -40 < loudest_db[1]


def test_a_recording_replays_as_the_same_frames(model, take, address, tmp_path):
    recording = tmp_path / "new folder/take.h5"
    assert main(["live", "--input", str(take), "--record", str(recording), "--publish", address]) == 0
    with (
        plain_subscriber(address) as receive,
        running_rtinv("live", "--input", recording, "--publish", address) as live,
    ):
        messages = messages_until_exit(receive, live)
    expected = model.invert(take, lookahead_ms=20)
    np.testing.assert_array_equal(tongues_of(messages), expected.tongue)
    with h5py.File(recording) as file:
        assert (file.attrs["model"], file.attrs["rate"]) == (model.identity, 16000)
        np.testing.assert_array_equal(file["audio"], soundfile.read(take, dtype="float32")[0])
        for name, values in {"time": expected.time, "speech": expected.speech, **expected.parts}.items():
            np.testing.assert_array_equal(file[name], values)
        assert file["phone"].asstr()[:].tolist() == expected.phone.tolist()


def test_a_killed_run_leaves_a_recording_that_lacks_at_most_a_second(address, tmp_path):
    words = ("live", "--input", BUNDLED_SAMPLE, "--record", tmp_path / "take.h5", "--publish", address)
    with plain_subscriber(address) as receive, running_rtinv(*words, start_new_session=True) as live:
        while (last := receive())["time"] < 3:
            pass
        os.killpg(live.pid, signal.SIGKILL)
        live.stderr.read()  # the writer holds this open until it has ended
    with h5py.File(tmp_path / "take.h5") as file:
        assert min(file["time"][-1], len(file["audio"]) / 16000) > last["time"] - 1
        assert len(file["tongue"]) == len(file["phone"]) == len(file["time"])


def test_a_disk_that_fails_is_reported_and_the_stream_goes_on(take, address, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    words = ("live", "--input", take, "--record", tmp_path / "take.h5", "--publish", address)
    with plain_subscriber(address) as receive, running_rtinv(*words, preexec_fn=limit_file_size) as live:
        assert len(messages_until_exit(receive, live)) == 151
        assert b"take.h5 ends early: File too large; the stream goes on" in live.stderr.read()
    assert live.returncode == 1
    with h5py.File(tmp_path / "take.h5") as file:
        assert len(file["tongue"][:] if "tongue" in file else ()) < 151


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["live", "--input", "missing.wav"], "missing.wav: no such file"),
        (["live", "--input", __file__], "is not audio"),
        (["live", "--input", "{take}", "--model", "{take}"], "take.wav is not an rtinv model"),
        (["live", "--input", "{take}", "--publish", "nowhere"], "cannot publish on nowhere"),
        (["live", "--input", "{take}", "--publish", "tcp://127.0.0.1:99999"], "cannot publish"),
        (["live", "--input", "{take}", "--publish", "{taken}"], "choose another port"),
        (["live", "--input", "{take}", "--publish", "inproc://x", "--lookahead", "15"], "multiple of 10"),
        (["live", "--input", "{take}", "--block", "0"], "block"),
        (["live", "--input", "{take}", "--record", "{take}"], "take.wav exists already"),
        (
            ["live", "--input", "{take}", "--publish", "inproc://x", "--target", "q"],
            "there is no target 'q'; choose from i,",
        ),
        (
            ["live", "--input", "{take}", "--publish", "inproc://x", "--targets", "{take}"],
            "is not a folder of recordings",
        ),
        (
            ["live", "--input", "{take}", "--publish", "inproc://x", "--basis", "{take}"],
            "take.wav is not an rtinv basis",
        ),
        (["live", "--input", "{take}", "--publish", "inproc://x", "--osc", "nowhere"], "give HOST:PORT"),
        (["serve", "--port", "{taken_port}"], "choose another --port"),
        (["serve", "--port", "0", "--cert", "{take}"], "take.wav is not a certificate"),
        (["serve", "--lookahead", "15"], "multiple of 10"),
        (["listen", "{taken}", "--key", "short"], "that is not a key"),
        (["listen", "tcp://127.0.0.1:99999"], "cannot subscribe"),
        (["listen", "{taken}", "--timeout", "nan"], "0 s or more"),
        (["listen", "nowhere"], "cannot subscribe to nowhere"),
        (["info", "{take}"], "take.wav is not an rtinv model"),
    ],
)
def test_bad_input_gets_one_line(take, address, capfd, words, cause):
    with closing(Publisher(address)):
        assert main([word.format(take=take, taken=address, taken_port=address.split(":")[-1]) for word in words]) == 1
    error = capfd.readouterr().err
    assert cause in error
    assert error.count("\n") == 1
