import json

import h5py
import numpy as np
import pytest
import soundfile

import rtinv
from rtinv.cli import main
from rtinv.model import BUNDLED_SAMPLE
from tests.support import messages_until_exit, plain_subscriber, running_rtinv
from tests.synth.support import FPS, PATIENT, speaker, write_dicom, write_video


def synth(*words):
    return main(["synth", *map(str, words)])


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """DICOM volumes and two videos, fitted once."""
    folder, frames = tmp_path_factory.mktemp("lab é"), speaker().movie
    for number, volume in enumerate(speaker().scan.volumes[:6]):
        pictures = 1000 * volume[::-1, ::-1].T
        write_dicom(folder / f"volumes/$v{number}", pictures, -3 * np.arange(len(pictures)), (3, 3))
    write_video(folder / "a.avi", frames[:100], "rawvideo")
    write_video(folder / "b.mp4", frames[100:], "h264")
    movies = ["--movie", folder / "a.avi", folder / "b.mp4", "--audio", BUNDLED_SAMPLE, BUNDLED_SAMPLE]
    outputs = ["-o", folder / "B.h5", "--report", folder / "R.json"]
    options = ["--offset", 0, 100_000 / FPS, "--pin", "$v2=107"]
    assert synth("fit", *movies, "--volumes", folder / "volumes", *outputs, *options) == 0
    return folder


def test_the_report_counts_frames_through_pooled_movies(lab):
    report = json.loads((lab / "R.json").read_text())
    assert len(set(report["key_frames"])) == 6 and report["key_frames"][2] == 107
    assert report["pairs"][2].items() >= {"volume": "$v2", "movie": "b.mp4", "frame": 7, "pinned": True}.items()
    assert len(report["accuracy"]["by_frame"]) == len(speaker().movie)
    assert (lab / "R.png").read_bytes().startswith(b"\x89PNG")


def test_no_patient_data_reaches_an_output(lab):
    assert synth("render", lab / "a.avi", "--basis", lab / "B.h5", "-o", lab / "m.nii", "--every", 50) == 0
    name = PATIENT.encode()
    assert name in next(lab.glob("volumes/*/*")).read_bytes()
    assert not any(name in (lab / output).read_bytes() for output in ("B.h5", "R.json", "R.png", "m.nii"))


def test_live_frames_carry_the_weights_that_render_gives(lab, speech, address, tmp_path):
    soundfile.write(sound := tmp_path / "s.wav", speech[:24_000], 16_000, "FLOAT")
    assert synth("render", sound, "--basis", lab / "B.h5", "-o", tmp_path / "m.h5") == 0
    words = ["live", "--input", sound, "--basis", lab / "B.h5", "--publish", address]
    with plain_subscriber(address) as receive, running_rtinv(*words) as process:
        messages = messages_until_exit(receive, process)
    assert len(messages) > 100
    with h5py.File(tmp_path / "m.h5") as file:
        weights = np.array([np.frombuffer(message["weights"], "<f4") for message in messages])
        np.testing.assert_allclose(weights, file["weights"][[message["seq"] for message in messages]], atol=1e-3)
        np.testing.assert_allclose(rtinv.load_basis(lab / "B.h5").blend(weights[-1]), file["volumes"][-1], atol=1)


def test_with_no_sound_the_basis_is_for_render_alone(lab, tmp_path, capsys):
    assert synth("fit", "--movie", lab / "b.mp4", "--volumes", lab / "volumes", "-o", tmp_path / "B.h5") == 0
    assert "`render` alone: the movie has no sound and no contours; give --audio" in capsys.readouterr().out
    assert synth("render", lab / "a.avi", "--basis", tmp_path / "B.h5", "-o", tmp_path / "a.h5", "--every", 50) == 0
    assert synth("render", BUNDLED_SAMPLE, "--basis", tmp_path / "B.h5", "-o", tmp_path / "b.h5") == 1
    assert "cannot follow speech" in capsys.readouterr().err


def test_with_no_basis_sound_renders_the_schematic_one_and_says_so(tmp_path, capsys):
    assert synth("render", BUNDLED_SAMPLE, "-o", tmp_path / "m.h5", "--every", 200) == 0
    assert "schematic" in capsys.readouterr().err
    with h5py.File(tmp_path / "m.h5") as file:
        assert file.attrs["schematic"]


@pytest.mark.parametrize(
    "words, cause",
    [
        (["-o", "B.h5"], "exists already"),
        (["--report", "R.txt"], "R.png exists already"),
        (["--report", "new.h5"], "different names"),
        (["--volumes", "absent"], "not a folder"),
        (["--movie", "R.json"], "R.json is not a movie"),
        (["--pin", "nobody=1"], "must name one volume"),
        (["--pin", "$v1=100"], "0 to 99"),
        (["--pin", "$v1=5", "$v2=5"], "two volumes one frame"),
        (["--fps", "nan"], "--fps"),
        (["--fps", "20", "30"], "one for each"),
        (["--audio", "R.json"], "R.json is not audio"),
        (["--midsagittal", "900"], "must cut the first volume"),
        (["--volume-contours", "v.npz"], "--contours is needed"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(lab, monkeypatch, capsys, words, cause):
    monkeypatch.chdir(lab)
    before = {path: path.stat().st_mtime_ns for path in lab.iterdir()}
    assert synth("fit", "--movie", "a.avi", "--volumes", "volumes", "-o", "new.h5", *words) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path: path.stat().st_mtime_ns for path in lab.iterdir()} == before


@pytest.mark.parametrize("output, cause", [("b.mp4", "exists already"), ("m.txt", "must end in")])
def test_render_keeps_its_input_and_names_its_formats(lab, capsys, output, cause):
    assert synth("render", lab / "b.mp4", "--basis", lab / "B.h5", "-o", lab / output) == 1
    assert cause in capsys.readouterr().err
