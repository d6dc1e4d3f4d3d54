import tracemalloc
from itertools import repeat

import av
import h5py
import nibabel
import numpy as np
import pytest

from rtinv import RtinvError
from rtinv.audio.decode import read_audio
from rtinv.basis import Basis
from rtinv.basis.basis import TO_RAS
from rtinv.model import BUNDLED_SAMPLE
from rtinv.outputs.hdf5 import write_hdf5
from rtinv_synth.movies import open_movie
from rtinv_synth.performance import Performance, of_file, of_movie
from rtinv_synth.render import render
from tests.synth.support import FPS, speaker


def held(basis, frames):
    return Performance(repeat(np.ones(len(basis.names)), frames), 100, 0.0, None)


def test_a_key_frame_renders_as_its_own_volume(fitted, movie, tmp_path):
    basis = fitted.basis
    assert render(basis, of_movie(basis, movie), tmp_path / "m.h5") == len(speaker().movie)
    with h5py.File(tmp_path / "m.h5") as file:
        np.testing.assert_allclose(file["time"][:2], [0.5 / FPS, 1.5 / FPS])
        for volume, frame in zip(basis.volumes, fitted.report.key_frames, strict=True):
            np.testing.assert_allclose(file["volumes"][frame], volume, atol=1e-4)


def test_another_take_in_other_tones_and_another_place_gets_the_same_weights(fitted, movie, tmp_path):
    np.save(tmp_path / "m.npy", 0.5 * np.roll(speaker().movie, (2, 1), (1, 2)) + 10)
    same, other = (list(of_movie(fitted.basis, m).weights) for m in (movie, open_movie(tmp_path / "m.npy", fps=FPS)))
    assert np.abs(np.subtract(same, other)).sum(axis=1).mean() < 0.3


@pytest.mark.parametrize("name", ["m.nii", "m.NII.GZ"])
def test_nifti_holds_the_blends_where_the_scanner_had_them(fitted, movie, tmp_path, name):
    basis = fitted.basis
    count = render(basis, of_movie(basis, movie), tmp_path / name, every=100)
    image = nibabel.load(tmp_path / name)
    assert nibabel.aff2axcodes(image.affine) == tuple("RAS")
    assert image.header.get_zooms() == pytest.approx((3, 3, 3, 100 / FPS))
    np.testing.assert_allclose(image.affine @ TO_RAS, basis.affine, atol=1e-4)
    blends = [basis.blend(weights) for weights in list(of_movie(basis, movie).weights)[::100]]
    assert len(blends) == count > 1
    np.testing.assert_allclose(image.get_fdata().transpose(3, 1, 2, 0), blends, atol=1e-5)


def test_more_frames_than_nifti_1_can_count_are_written_in_flat_memory(tmp_path):
    basis = Basis(np.ones((30, 4, 4, 4), np.uint8), 1.0, TO_RAS, ("v",) * 30)
    render(basis, held(basis, 2), tmp_path / "short.nii")
    tracemalloc.start()
    render(basis, held(basis, 33_000), tmp_path / "long.nii")
    peak, _ = tracemalloc.get_traced_memory()[1], tracemalloc.stop()
    assert peak < 500_000
    image = nibabel.load(tmp_path / "long.nii")
    assert image.shape == (4, 4, 4, 33_000) and (image.dataobj[..., -1] == 30).all()


@pytest.mark.parametrize("offset_ms", [500, -500])
def test_an_mp4_moves_and_has_the_sound_in_step(fitted, speech, tmp_path, offset_ms):
    np.save(tmp_path / "m.npy", speaker().movie[:50])
    movie = open_movie(tmp_path / "m.npy", audio=BUNDLED_SAMPLE, fps=FPS, offset_ms=offset_ms)
    render(fitted.basis, of_movie(fitted.basis, movie), tmp_path / "m.mp4")
    with av.open(tmp_path / "m.mp4") as container:
        pictures = np.array([frame.to_ndarray(format="gray") for frame in container.decode(video=0)])
    assert len(pictures) == 50 and np.ptp(pictures, axis=0).max() > 100
    sound, expected = read_audio(tmp_path / "m.mp4"), np.pad(speech, (16_000, 0))[16 * (1000 + offset_ms) :]
    assert len(sound) == pytest.approx(32_000, abs=800)
    assert np.corrcoef(sound[:30_000], expected[:30_000])[0, 1] > 0.95


def test_a_recording_renders_as_its_sound_does_and_lost_frames_keep_the_time(fitted, model, tmp_path):
    frames = model.invert(BUNDLED_SAMPLE, lookahead_ms=model.description.lookahead_ms)
    write_hdf5(tmp_path / "r.h5", model, [frames[:200], frames[230:]])
    recorded, heard = (list(of_file(fitted.basis, path, model).weights) for path in (tmp_path / "r.h5", BUNDLED_SAMPLE))
    assert len(recorded) == len(heard)
    np.testing.assert_allclose(recorded[:200], heard[:200], atol=1e-5)
    np.testing.assert_allclose(recorded[400:], heard[400:], atol=0.01)


def test_too_small_a_disk_is_said_before_any_volume_is_written(tmp_path):
    huge = Basis(np.broadcast_to(np.uint8(1), (1, 1000, 1000, 1000)), 1.0, TO_RAS, ("v",))
    with pytest.raises(RtinvError, match=r"needs up to 200,000\.0 GB.*--every"):
        render(huge, held(huge, 50_000), tmp_path / "m.nii")
    assert not list(tmp_path.iterdir())
