import csv
import json

import av
import h5py
import numpy as np
import pytest
import soundfile
from praatio import textgrid

from rtinv.audio.decode import read_audio
from rtinv.cli import main
from rtinv.outputs.table import as_text_cell
from tests.support import run_rtinv


@pytest.fixture
def takes(speech, tmp_path):
    for number, name in enumerate(["a.wav", "a.flac", "deep/er/b.1.WAV"]):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / "in" / name, speech[8000 * number :][:16000], 16000)
    (tmp_path / "in/notes.txt").write_text("not sound")
    return tmp_path / "in"


def written(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_a_folder_is_mirrored_by_several_jobs(model, takes, tmp_path):
    assert run_rtinv("invert", takes, "-o", tmp_path / "out", "--jobs", 2).returncode == 0
    assert written(tmp_path / "out") == ["a.flac.h5", "a.wav.h5", "deep/er/b.1.h5"]
    expected = model.invert(takes / "a.flac")
    with h5py.File(tmp_path / "out/a.flac.h5") as file:
        assert file.attrs["model"] == model.identity
        for name, values in {"time": expected.time, "speech": expected.speech, **expected.parts}.items():
            np.testing.assert_array_equal(file[name], values)
        assert file["phone"].asstr()[:].tolist() == expected.phone.tolist()


def test_csv_has_a_column_for_each_coordinate(model, takes, tmp_path):
    assert main(["invert", str(takes / "a.wav"), "-o", str(tmp_path), "--format", "csv", "--lookahead", "20"]) == 0
    with (tmp_path / "a.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    expected = model.invert(takes / "a.wav", lookahead_ms=20)
    assert [row["phone"] for row in rows] == expected.phone.tolist()
    np.testing.assert_allclose([float(row["jaw_3_y"]) for row in rows], expected.parts["jaw"][:, 3, 1], atol=1e-3)
    assert as_text_cell("=1+1") == "'=1+1"


def test_a_textgrid_has_the_phones_in_their_places(model, takes, tmp_path):
    assert main(["invert", str(takes / "a.wav"), "-o", str(tmp_path), "--format", "TextGrid"]) == 0
    intervals = textgrid.openTextgrid(tmp_path / "a.TextGrid", includeEmptyIntervals=True).getTier("phones").entries
    frames = model.invert(takes / "a.wav")
    labels = [next(label for _, stop, label in intervals if time < stop) for time in frames.time]
    heard = np.where((frames.speech > 0.5) & (frames.phone != "sil"), frames.phone, "")
    assert np.mean(labels == heard) > 0.8
    assert (labels[0], intervals[-1].end) == ("", 1.005)
    assert min(stop - start for start, stop, _ in intervals[1:]) > 0.029


def test_a_movie_has_the_moving_head_and_the_sound_in_step(takes, tmp_path):
    assert main(["invert", str(takes / "a.wav"), "-o", str(tmp_path), "--format", "mp4"]) == 0
    with av.open(tmp_path / "a.mp4") as movie:
        pictures = [(frame.time, frame.to_ndarray(format="gray").astype(int)) for frame in movie.decode(video=0)]
    np.testing.assert_allclose([time for time, _ in pictures], np.arange(51) / 50, atol=1e-3)
    assert max(np.mean(abs(picture - pictures[0][1]) > 40) for _, picture in pictures) > 0.01
    assert np.corrcoef(read_audio(tmp_path / "a.mp4")[:16000], read_audio(takes / "a.wav"))[0, 1] > 0.95


def test_a_bad_file_is_listed_and_the_rest_are_done(takes, tmp_path, capsys):
    (takes / "0-broken.wav").write_bytes(b"RIFF")
    assert main(["invert", str(takes), "-o", str(tmp_path / "out"), "--jobs", "1"]) == 1
    assert "0-broken.wav" in capsys.readouterr().err.splitlines()[-1]
    assert len(written(tmp_path / "out")) == 3


def test_an_earlier_result_is_kept_unless_asked(takes, tmp_path):
    words, result = ["invert", str(takes / "a.wav"), "-o", str(tmp_path)], tmp_path / "a.h5"
    result.write_text("earlier")
    assert main(words) == 0
    assert result.read_text() == "earlier"
    assert main([*words, "--overwrite"]) == 0
    assert h5py.is_hdf5(result)


def test_two_inputs_never_share_an_output(takes, tmp_path, capsys):
    (takes / "deep/a.wav").write_bytes((takes / "a.wav").read_bytes())
    assert main(["invert", str(takes / "a.wav"), str(takes / "deep/a.wav"), "-o", str(tmp_path / "out")]) == 1
    assert "would both become" in capsys.readouterr().err


def test_info_describes_models_and_recordings(model, takes, tmp_path, capsys):
    main(["invert", str(takes / "a.wav"), "-o", str(tmp_path)])
    for words in ([], [str(tmp_path / "a.h5")]):
        assert main(["info", *words, "--json"]) == main(["info", *words]) == 0
    lines = capsys.readouterr().out.splitlines()
    bundled, recording = (json.loads(line) for line in lines if line.startswith("{"))
    assert list(bundled["parts"]) == ["tongue", "upper_lip", "lower_lip", "jaw", "velum"]
    assert bundled["anatomy"].keys() >= {"palate", "teeth", "pharynx"}
    assert bundled["landmarks"].keys() == {"tip", "blade", "dorsum", "root"}
    assert (recording["model"], recording["datasets"]["tongue"]) == (model.identity, [101, 50, 2])
