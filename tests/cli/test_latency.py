import json

import numpy as np
import pytest
from PIL import Image

from rtinv.cli import main
from rtinv.latency.click import click, find_click
from rtinv.model import BUNDLED_SAMPLE
from tests.support import run_rtinv
from tests.virtual_microphone import AVAILABLE, virtual_microphone

STAGES = ["window", "lookahead", "resampling", "device", "compute", "transport"]
needs_device = pytest.mark.skipif(not AVAILABLE, reason="needs PortAudio and PulseAudio")


def test_a_file_is_timed_stage_by_stage(model, tmp_path, capsys):
    words = ["latency", "--input", str(BUNDLED_SAMPLE), "--seconds", "2", "--chunk", "20", "-o", str(tmp_path)]
    assert main(words) == 0
    assert "no device" in capsys.readouterr().out

    summary = json.loads((tmp_path / "latency.json").read_text())
    frames = np.genfromtxt(tmp_path / "frames.csv", delimiter=",", names=True)
    assert (list(summary["stages"]), summary["device_part"]) == ([*STAGES, "total"], "none")
    assert summary["frames"] == len(frames) > 20
    waits = frames["window_ms"] + frames["lookahead_ms"] + frames["resampling_ms"]
    assert set(waits) == {(longest := model.stream(chunk_ms=20).delay_ms), longest - 10}
    np.testing.assert_allclose(sum(frames[f"{name}_ms"] for name in STAGES), frames["total_ms"], atol=0.01)
    assert min(frames["compute_ms"].min(), frames["transport_ms"].min()) > 0
    for name, stage in summary["stages"].items():
        figures = [stage["p50_ms"], stage["p99_ms"], stage["max_ms"]]
        np.testing.assert_allclose(figures, np.percentile(frames[f"{name}_ms"], [50, 99, 100]), atol=0.01)
    with Image.open(tmp_path / "latency.png") as picture:
        assert (0x00, 0x72, 0xB2) in [colour for count, colour in picture.getcolors(1 << 16) if count > 1000]

    assert main(words) == 1
    assert "exists already" in capsys.readouterr().err


@pytest.mark.parametrize("rate", [8000, 44100])
def test_a_click_is_found_in_a_room_and_not_in_speech(speech, rate):
    room = np.random.default_rng(0).normal(0, 0.002, rate)
    for start, gain in ((1234, -0.02), (1234 + rate // 200, 0.01), (1234 + rate // 30, 0.012)):
        room[start : start + len(click(rate))] += gain * click(rate)
    assert find_click(room, rate) == 1234
    assert find_click(room[rate // 2 :], rate) is find_click(0 * room, rate) is None
    assert find_click(speech, 16000) is None


@needs_device
def test_a_click_measures_a_delay_that_no_device_reports(tmp_path):
    with virtual_microphone() as microphone:
        microphone.plug_in("loudspeaker")
        microphone.control("set-default-sink", "loudspeaker")
        microphone.control("set-default-source", "microphone.monitor")
        words = ("latency", "--click", "--rate", 48000, "--json", "-o")
        unheard = run_rtinv(*words, tmp_path / "apart", "--seconds", 3, env=microphone.environment)
        air = "source=loudspeaker.monitor sink=microphone latency_msec=300 adjust_time=0"
        microphone.control("load-module", "module-loopback", air)
        heard = run_rtinv(*words, tmp_path / "joined", "--seconds", 5, env=microphone.environment)

    assert (unheard.returncode, json.loads(unheard.stdout)["device_part"]) == (1, "reported")
    assert "turn it up" in unheard.stderr
    summary = json.loads(heard.stdout)
    assert (heard.returncode, summary["device_part"]) == (0, "measured")
    assert summary["click"]["unreported_ms"] == pytest.approx(300, abs=60)
    assert summary["stages"]["device"]["p50_ms"] > summary["click"]["unreported_ms"]
    assert summary["stages"]["resampling"]["max_ms"] == 2
