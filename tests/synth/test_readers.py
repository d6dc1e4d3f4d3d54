from itertools import permutations

import h5py
import nibabel
import numpy as np
import pytest
import scipy.io
from nibabel.affines import apply_affine
from pydicom.uid import EnhancedMRImageStorage

from rtinv import RtinvError
from rtinv.basis.basis import TO_RAS
from rtinv_synth.contours import read_contours, tracked_contours
from rtinv_synth.footage import pool
from rtinv_synth.movies import open_movie
from rtinv_synth.volumes import read_volumes
from rtinv_trainer.corpus.file import CorpusWriter, Excerpt, Span
from tests.synth.support import FPS, speaker, write_dicom, write_video

VOLUME = np.random.default_rng(0).integers(1, 999, (18, 17, 5)).astype(np.float32)  # forward, up, right
PICTURES = VOLUME[::-1, ::-1].T  # from left to right, each facing left


def frames_of(movie):
    return np.concatenate(list(movie.blocks()))


def test_nifti_in_any_axis_order_is_the_same_volume(tmp_path):
    image = nibabel.Nifti1Image(VOLUME, affine := TO_RAS @ np.diag([1, 2, 3, 1]))
    for number, order in enumerate(permutations(range(3))):
        turned = image.as_reoriented(np.c_[order, [(-1) ** (number >> bit) for bit in range(3)]])
        nibabel.save(turned, tmp_path / f"é {number}{['.nii', '.NII', '.nii.gz'][number % 3]}")
    volumes = read_volumes(tmp_path)
    assert len(volumes) == 6
    for volume in volumes.values():
        np.testing.assert_array_equal(volume.voxels, VOLUME)
        np.testing.assert_allclose(volume.affine, affine)


def test_one_image_in_four_axis_orders_is_read_alike(data):
    first, *others = read_volumes(data / "formats/volumes").values()
    assert len(others) == 3
    for other in others:
        np.testing.assert_array_equal(other.voxels, first.voxels)


def test_dicom_series_are_volumes_in_folders_of_their_own_or_mixed(tmp_path):
    for folder in ("a", "mixed", "mixed"):
        write_dicom(tmp_path / folder, PICTURES, -4 * np.arange(5))
    (tmp_path / "notes.txt").write_text("no image")
    volumes = read_volumes(tmp_path)
    assert [name[:8] for name in volumes] == ["a", "mixed/IM", "mixed/IM"]
    for volume in volumes.values():
        np.testing.assert_array_equal(volume.voxels, VOLUME)
        np.testing.assert_allclose(apply_affine(volume.affine, [[17, 16, 0], [16, 15, 1]]), [[0, 90, 90], [4, 87, 88]])


@pytest.mark.parametrize("lefts_mm, cause", [([0] * 5, "real-time movie"), ([0, 2, 4, 8, 10], "missing")])
def test_a_real_time_series_or_a_lost_slice_makes_no_volume(tmp_path, lefts_mm, cause):
    write_dicom(tmp_path / "a", PICTURES, lefts_mm)
    with pytest.raises(RtinvError, match=cause):
        read_volumes(tmp_path)


def test_usc_volumes_are_magnitudes_turned_upright(tmp_path):
    recon = PICTURES.transpose(1, 2, 0) * np.exp(0.7j)
    for name in "ab":
        scipy.io.savemat(tmp_path / f"{name}_recon.mat", {"other": 1, "recon": recon}, do_compression=name == "b")
    with h5py.File(tmp_path / "c_recon.mat", "w", userblock_size=512) as file:
        file["recon"] = np.rec.fromarrays([recon.real.T, recon.imag.T], names="real,imag")
    volumes = read_volumes(tmp_path)
    assert len(volumes) == 3
    for volume in volumes.values():
        np.testing.assert_allclose(volume.voxels, VOLUME, rtol=1e-6)
        np.testing.assert_allclose(volume.affine[:3, :3], 1.5625 * TO_RAS[:3, :3])


@pytest.mark.parametrize(
    "voxels, affine, cause",
    [
        (VOLUME, None, "which way is up"),
        (np.stack([VOLUME] * 2, axis=-1), np.eye(4), "three axes"),
        (0 * VOLUME, np.eye(4), "blank"),
    ],
)
def test_a_useless_volume_is_named(tmp_path, voxels, affine, cause):
    for name in "abc":
        nibabel.save(nibabel.Nifti1Image(voxels, affine), tmp_path / f"{name}.nii")
    with pytest.raises(RtinvError, match=rf"a\.nii .*{cause}"):
        read_volumes(tmp_path)


@pytest.mark.parametrize("name", ["x.nii", "x.nii.gz", "x_recon.mat", "x.dcm", "x.npy", "x.avi"])
@pytest.mark.parametrize("content", [b"", b"not what it says" * 40])
def test_a_broken_file_gets_one_line_that_names_it(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(RtinvError, match=name):
        frames_of(open_movie(tmp_path / name))
    with pytest.raises(RtinvError, match=name):
        read_contours(tmp_path / name, 3, "the movie")
    with pytest.raises(RtinvError, match=tmp_path.name):
        read_volumes(tmp_path)


@pytest.mark.parametrize("name, codec", [("m.avi", "rawvideo"), ("m.mp4", "h264")])
def test_a_video_gives_its_frames_and_rate(tmp_path, name, codec):
    write_video(tmp_path / name, frames := speaker().movie[:70], codec)
    movie = open_movie(tmp_path / name)
    assert (movie.fps, movie.audio, movie.pixel_mm) == (FPS, None, None)
    assert np.abs(frames_of(movie) - frames).mean() < 1.5


@pytest.mark.parametrize("slice_axis", [0, 2])
def test_a_nifti_movie_gives_its_frames_rate_and_pixel_size(tmp_path, slice_axis):
    image = nibabel.Nifti1Image(np.expand_dims(PICTURES.T, slice_axis), np.eye(4))
    image.header.set_zooms([*np.insert([3, 2], slice_axis, 6), 20])
    image.header.set_xyzt_units("mm", "msec")
    nibabel.save(image, tmp_path / "m.nii.gz")
    movie = open_movie(tmp_path / "m.nii.gz")
    assert (movie.fps, movie.pixel_mm) == (50, (2, 3))
    np.testing.assert_array_equal(frames_of(movie), PICTURES)


@pytest.mark.parametrize(
    "tags",
    [
        lambda _: {"FrameTime": 500},
        lambda n: {"TriggerTime": 500 * n},
        lambda n: {"TriggerTime": 0, "AcquisitionTime": ["105959", "105959.5", "110000", "110000.5", "110001"][n]},
    ],
)
def test_a_dicom_movie_gives_its_frames_rate_and_pixel_size(tmp_path, tags):
    write_dicom(tmp_path, PICTURES, [0] * 5, tags=tags)
    movie = open_movie(tmp_path)
    assert (movie.fps, movie.pixel_mm) == (2, (2, 3))
    np.testing.assert_array_equal(frames_of(movie), PICTURES)


def test_a_dicom_file_of_many_frames_is_a_movie_and_no_volume(tmp_path):
    tags = {"SOPClassUID": EnhancedMRImageStorage, "FrameTime": 20}
    write_dicom(tmp_path, [PICTURES], [0], tags=lambda _: tags)
    movie = open_movie(tmp_path)
    assert movie.fps == 50
    np.testing.assert_array_equal(frames_of(movie), PICTURES)
    with pytest.raises(RtinvError, match="real-time movie"):
        read_volumes(tmp_path)


def test_a_dicom_volume_is_no_movie(tmp_path):
    write_dicom(tmp_path, PICTURES, range(5))
    with pytest.raises(RtinvError, match="several slice positions"):
        open_movie(tmp_path)


def test_pooled_movies_lose_their_differences_of_tone_and_place_and_their_noisy_edge(tmp_path):
    frames = speaker().movie[:80]
    other = 0.6 * np.roll(frames, (2, -1), (1, 2)) + 9
    other[:, -2:] = np.random.default_rng(0).integers(0, 255, other[:, -2:].shape)
    np.save(tmp_path / "a.npy", frames)
    np.save(tmp_path / "b.npy", other)
    first, second = np.split(pool([open_movie(tmp_path / name) for name in ("a.npy", "b.npy")]).frames, 2)
    assert not second[:, -2:].any() and second[:, -3].any()
    assert np.abs(first - second)[:, 3:-5, 3:-3].mean() < 0.04 * first.mean()


def test_a_corpus_gives_the_take_named_like_the_movie_at_the_frames_times(tmp_path):
    np.save(tmp_path / "b.npy", speaker().movie[:10])
    clock = np.ones((100, 4, 2)) * np.arange(100)[:, None, None] / 100
    with h5py.File(tmp_path / "c.h5", "w") as file:
        writer = CorpusWriter(file)
        for name, points in (("s/a", 0 * clock), ("s/b", clock)):
            writer.add(name, Excerpt(np.zeros(16_000), points, np.zeros(100), np.ones(100, bool)), [Span(0, 100)])
        writer.finish({"tongue": 3, "jaw": 1}, ["sil"], {})
    movie = open_movie(tmp_path / "b.npy", fps=10, offset_ms=200)
    contours = tracked_contours(pool([movie]), [tmp_path / "c.h5"])
    np.testing.assert_allclose(contours["jaw"][:, 0, 0], [*np.arange(0.25, 1, 0.1), np.nan, np.nan], atol=1e-6)
