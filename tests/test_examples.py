import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from itertools import cycle
from pathlib import Path
from threading import Event, Thread

import pytest
import soundfile

from rtinv.outputs.hdf5 import write_hdf5
from rtinv.outputs.zeromq import Publisher
from tests.web.serving import serving, socket_link

EXAMPLES = Path(__file__).parents[1] / "examples"
HAS_NODE = shutil.which("node") and (EXAMPLES / "node/node_modules").exists()


@pytest.fixture(scope="module")
def frames(model, speech):
    return model.invert(speech, rate=16000, lookahead_ms=20)


@contextmanager
def publishing(frames, address):
    """Again and again, until the block ends."""
    done = Event()

    def publish():
        for start in cycle(range(0, len(frames), 50)):
            publisher.send(frames[start : start + 50])
            if done.wait(0.1):
                return

    with closing(Publisher(address)) as publisher:
        (thread := Thread(target=publish)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def output_of(example, *words):
    command = [sys.executable, "-X", "utf8", EXAMPLES / example, *words]
    return subprocess.check_output(command, encoding="utf-8", timeout=120)


@pytest.mark.parametrize(
    "command",
    [
        (sys.executable, EXAMPLES / "subscriber.py"),
        pytest.param(
            ("node", EXAMPLES / "node/subscriber.mjs"),
            marks=pytest.mark.skipif(not HAS_NODE, reason="needs Node, and: npm install --prefix examples/node"),
        ),
    ],
)
def test_a_subscriber_prints_the_tip(model, frames, address, command):
    with publishing(frames, address), subprocess.Popen([*command, address], stdout=subprocess.PIPE, text=True) as run:
        line = run.stdout.readline()
        run.kill()
    frame = frames[round(100 * float(line.split()[0]))]
    x, y = frame.tongue[0, model.description.landmarks["tip"]]
    assert line.endswith(f"the tip is at ({x:.1f}, {y:.1f}) mm\n")


def test_the_game_is_won_by_saying_its_sounds(frames, address):
    with publishing(frames, address):
        output = output_of("game.py", "s", "i", "--address", address)
    assert output.count("★") == 2
    assert output.endswith("You got them all!\n")


def test_the_analysis_finds_the_tongue_high_for_i(model, frames, tmp_path):
    write_hdf5(tmp_path / "take.h5", model, [frames])
    rows = [line.split() for line in output_of("analyse_recording.py", tmp_path / "take.h5").splitlines()[1:]]
    heights = {phone: float(height) for phone, _, height in rows}
    assert heights["IY"] > heights["AY"] + 3


def test_the_websocket_client_gets_every_frame(model, speech, tmp_path):
    soundfile.write(tmp_path / "take.wav", speech[:16000], 16000)
    with serving(model) as link:
        lines = output_of("websocket_client.py", tmp_path / "take.wav", socket_link(link)).splitlines()
    heights = model.invert(tmp_path / "take.wav", lookahead_ms=20).tongue[..., 1].max(1)
    assert [line.split()[-3] for line in lines] == [f"{height:.1f}" for height in heights]
