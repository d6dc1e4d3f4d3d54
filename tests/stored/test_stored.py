"""Later releases must keep reading these files, and refuse damaged ones at once."""

import io
import json
from contextlib import closing

import h5py
import numpy as np
import pytest

import rtinv
from rtinv import RtinvError
from rtinv.audio.recorded import RecordedAudio
from rtinv.cli import main
from rtinv.files import FORMAT_VERSIONS
from rtinv.hdf5_files import open_hdf5
from rtinv_synth.performance import of_recording
from rtinv_trainer.corpus.file import Corpus
from tests.stored import FOLDER, PARTS, POINTS, SOUND, unpacked

OPENERS = {"recording": RecordedAudio, "corpus": Corpus, "basis": rtinv.load_basis}
LARGEST_ARRAY = {"recording": "audio", "corpus": "audio", "basis": "levels"}


def test_there_is_one_for_every_kind_and_version():
    known = {f"{kind}-{version}" for kind, last in FORMAT_VERSIONS.items() for version in range(1, last + 1)}
    assert {path.name.partition(".")[0] for path in FOLDER.glob("*.gz")} == known


def test_model_1(tmp_path):
    model = rtinv.load(unpacked("model-1", tmp_path))
    assert (model.identity, model.description.parts) == ("e6a0295e6afacbce", PARTS)
    assert model.anatomy["palate"].tolist() == [[0, 5], [-30, 12]]
    np.testing.assert_array_equal(model.shapes["sil"]["jaw"], POINTS[0, 3:])
    frames = model.invert(SOUND, rate=16_000, lookahead_ms=20)[[5, 15]]
    quiet = [[-39.77, -0.2], [-25.18, 3.23], [-10.49, -2.74], [-0.39, -14.9]]
    loud = [[-39.74, -0.34], [-25.28, 3.21], [-10.54, -2.89], [-0.5, -14.67]]
    np.testing.assert_allclose(frames.points, [quiet, loud], atol=0.05)
    np.testing.assert_allclose(frames.speech, 0.53, atol=0.01)
    assert frames.phone.tolist() == ["ɑ", "ɑ"]


def test_recording_1(tmp_path):
    with closing(RecordedAudio(path := unpacked("recording-1", tmp_path))) as sound:
        assert sound.rate == 16_000
        np.testing.assert_array_equal(np.concatenate(list(sound.blocks(1000))), SOUND)
    basis, model = rtinv.load_basis(unpacked("basis-1", tmp_path)), rtinv.load(unpacked("model-1", tmp_path))
    weights = np.array(list(of_recording(basis, model, path).weights))
    expected = basis.tracker(model).of_contours({"tongue": POINTS[:, :3], "jaw": POINTS[:, 3:]})
    np.testing.assert_array_equal(weights, expected)
    assert weights[0, 0] > 0.95 and weights[-1, 1] > 0.95


def test_corpus_1(tmp_path):
    with Corpus(unpacked("corpus-1", tmp_path)) as corpus:
        (take,) = corpus.takes
        excerpt = corpus.read(take.span)
    assert (corpus.parts, corpus.phones, corpus.anatomy) == (PARTS, ("sil", "ɑ"), {"palate": [(0, 5), (-30, 12)]})
    assert (take.name, take.sentences) == ("zoé/take", ((5, 20),))
    np.testing.assert_array_equal(excerpt.audio, SOUND)
    np.testing.assert_array_equal(excerpt.points, POINTS)
    assert excerpt.phone.tolist() == excerpt.speech.tolist() == [0] * 10 + [1] * 10


def test_basis_1(tmp_path):
    basis = rtinv.load_basis(unpacked("basis-1", tmp_path))
    assert (basis.names, basis.voxel_mm, basis.key_images.shape) == (("a.nii", "é.nii"), (1, 2, 3), (2, 16, 16))
    np.testing.assert_array_equal(basis.blend([0.5, 0.5]), 15 + np.arange(60).reshape(5, 4, 3) / 2)


def test_rendering_1(tmp_path, capsys):
    path = unpacked("rendering-1", tmp_path)
    assert main(["info", str(path), "--json"]) == 0
    info = json.loads(capsys.readouterr().out)
    assert (info["kind"], info["voxel_mm"], info["datasets"]["weights"]) == ("rendering", [1, 2, 3], [2, 2])
    with open_hdf5(path, "rendering") as file:
        np.testing.assert_array_equal(file["volumes"], np.arange(120).reshape(2, 5, 4, 3) / 2)
        assert file["time"][:].tolist() == [0.5, 0.54]


def test_info_prints_where_the_output_has_no_ipa(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.stdout", output := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    assert main(["info", str(unpacked("model-1", tmp_path))]) == 0
    assert rb"sil \u0251" in output.buffer.getvalue()


def virtual(file, name):
    layout = h5py.VirtualLayout((4,), "f4")
    layout[:] = h5py.VirtualSource("other.h5", name, (4,))
    file.create_virtual_dataset(name, layout)


DAMAGES = {
    "later version": (lambda file, _: file.attrs.update(version="2"), "upgrade rtinv"),
    "other kind": (lambda file, _: file.attrs.update(kind="rendering"), "is an rtinv rendering"),
    "no kind": (lambda file, _: file.attrs.update(kind=[1, 2]), "not an rtinv file"),
    "huge": (lambda file, name: file.create_dataset(name, (10**15,), "u1", chunks=(9,)), "more than the file can"),
    "overflowing": (lambda file, name: file.create_dataset(name, (2**32,) * 2, "u1", chunks=(9, 9)), "more than"),
    "external link": (lambda file, name: file.update({name: h5py.ExternalLink("other.h5", name)}), "is a link"),
    "soft link": (lambda file, name: file.update({name: h5py.SoftLink(f"/{name}")}), "is a link"),
    "external bytes": (lambda file, name: file.create_dataset(name, (4,), "u1", external="other.bin"), "another file"),
    "virtual": (virtual, "another file"),
    "text": (lambda file, name: file.create_dataset(name, data=["loud"]), "lacks the"),
    "group": (lambda file, name: file.create_group(name), "lacks the"),
}


@pytest.mark.parametrize("kind", OPENERS)
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_file_that_is_not_what_it_should_be_is_refused_by_name(tmp_path, kind, damage):
    spoil, cause = DAMAGES[damage]
    with h5py.File(path := unpacked(f"{kind}-1", tmp_path), "r+") as file:
        del file[LARGEST_ARRAY[kind]]
        spoil(file, LARGEST_ARRAY[kind])
    with pytest.raises(RtinvError, match=f"{path.name} .*{cause}"):
        OPENERS[kind](path)


@pytest.mark.parametrize("kind", FORMAT_VERSIONS)
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_file_that_is_cut_short_is_refused_by_name(tmp_path, capsys, kind, kept):
    content = (path := unpacked(f"{kind}-1", tmp_path)).read_bytes()
    path.write_bytes(content[: int(kept * len(content))])
    assert main(["info", str(path)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert path.name in line and "cut short" in line


@pytest.mark.parametrize("rate", [0, 10**12, "fast"])
def test_a_recording_with_an_impossible_rate_is_refused_by_name(tmp_path, rate):
    with h5py.File(path := unpacked("recording-1", tmp_path), "r+") as file:
        file.attrs["rate"] = rate
    with pytest.raises(RtinvError, match=r"recording-1\.h5 .*sample rate"):
        RecordedAudio(path)


@pytest.mark.parametrize(
    ("right", "wrong"), [(b"[[5,20]]", b"[]"), (b"[[5,20]]", b"[[5,21]]"), (b"[0,20]", b"[1,20]"), (b"jaw", b"time")]
)
def test_a_corpus_whose_contents_do_not_add_up_is_refused_by_name(tmp_path, right, wrong):
    with h5py.File(path := unpacked("corpus-1", tmp_path), "r+") as file:
        file["contents"][()] = file["contents"][()].replace(right, wrong)
    with pytest.raises(RtinvError, match=r"corpus-1\.h5 is a damaged corpus"):
        Corpus(path)
