import nibabel
import numpy as np
import pytest
from scipy import ndimage

from bench import synthesis_accuracy as studies
from rtinv import RtinvError
from rtinv.basis.basis import TO_RAS
from rtinv.model import BUNDLED_SAMPLE
from rtinv_synth.alignment import Plane, align
from rtinv_synth.fit import Options, fit
from rtinv_synth.movies import open_movie
from rtinv_synth.pairing import assign, tanimoto
from rtinv_synth.performance import of_movie, of_sound
from rtinv_synth.reconstruction import Reduced
from rtinv_synth.registration import deviation, register
from rtinv_synth.volumes import Volume
from tests.synth.support import FPS, contours_of, speaker


def explained(basis, weights):
    return speaker().scan.explained(basis, np.array([basis.blend(x) for x in weights[::5]]), speaker().postures[::5])


def write_volumes(folder, volumes):
    for number, volume in enumerate(volumes):
        nibabel.save(nibabel.Nifti1Image(volume, TO_RAS @ speaker().scan.grid), folder / f"{number}.nii")


def test_the_synthesis_has_the_phantoms_motion_off_the_midline_too(fitted, movie):
    assert min(explained(fitted.basis, list(of_movie(fitted.basis, movie).weights))) > 60


def test_speech_alone_gives_that_motion(fitted, model):
    weights = list(of_sound(fitted.basis, model, BUNDLED_SAMPLE).weights)[2 :: 100 // FPS]
    assert fitted.report.live.follows_speech and fitted.report.live.recovered_percent > 70
    assert min(explained(fitted.basis, weights)) > 60


def test_fitted_weights_do_not_flicker_in_a_held_vowel(fitted, model):
    assert studies.flicker(fitted.basis, model) < 2.5


def test_the_plane_and_the_heads_movement_are_found(fitted):
    basis = fitted.basis
    assert np.abs(speaker().scan.points_of(basis)[..., basis.shape[2] // 2, 2]).max() < 0.5
    assert fitted.report.pairs[1].moved_mm == pytest.approx(2, abs=0.4)
    skull = basis.volumes[:, 5:-5, 44:-5, 8:-8]
    assert skull.std(axis=0).mean() < 0.02


def test_a_given_plane_is_used_and_another_grid_or_gain_does_not_matter():
    voxels, affine = speaker().scan.volumes[0], TO_RAS @ speaker().scan.grid
    elsewhere = affine @ [[1, 0, 0, 30], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    aligned = align([Volume(voxels, affine), Volume(3 * voxels[2:], elsewhere)], Plane(6))
    np.testing.assert_allclose(aligned.volumes[0, ..., :-2], voxels[..., 2:], atol=1e-5)
    assert np.abs(aligned.volumes[1] - aligned.volumes[0])[3:].mean() < 0.005


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("slices", [1, 5])
def test_a_thin_slab_keeps_its_middle_slice(slices):
    middle = speaker().scan.volumes[0][..., 23:24]
    aligned = align([Volume(middle.repeat(slices, axis=2), TO_RAS)] * 2)
    np.testing.assert_allclose(aligned.volumes[1, ..., slices // 2], middle[..., 0], atol=1e-3)


@pytest.mark.parametrize(
    "disguise, given, pixel_mm, facing",
    [
        (lambda frames: frames[..., ::-1], None, 3, "right"),
        (lambda frames: ndimage.zoom(frames.mT, (1, 1.5, 1.5), order=1), None, 2, "up"),
        (lambda frames: ndimage.zoom(frames, (1, 1, 2), order=1), (3, 1.5), 2.12, "left"),
    ],
)
def test_pixel_size_and_handedness_are_worked_out(fitted, disguise, given, pixel_mm, facing):
    frames, basis = disguise(speaker().movie[::4]), fitted.basis
    middle = basis.volumes[..., basis.shape[2] // 2].mean(axis=0)
    found = register(frames.mean(axis=0), deviation(frames), middle, basis.voxel_mm, given)
    assert (found.pixel_mm, found.facing) == (pytest.approx(pixel_mm, rel=0.05), facing)


def test_the_report_holds_the_published_figures_and_their_baselines(fitted):
    report, frames = fitted.report, speaker().movie
    weights = Reduced.of(frames, keys := frames[report.key_frames]).weights()
    errors, energies = np.square(frames - np.tensordot(weights, keys, 1)), np.square(frames)
    assert report.accuracy.overall == pytest.approx(100 - 100 * errors.sum() / energies.sum())
    np.testing.assert_allclose(report.accuracy.by_frame, 100 - 100 * errors.sum((1, 2)) / energies.sum((1, 2)), 1e-4)
    assert report.accuracy.mean_frame == pytest.approx(100 - 100 * frames.var(axis=0).sum() / energies.mean(0).sum())
    assert report.accuracy.overall > report.accuracy.mean_frame > report.accuracy.permuted.best
    assert report.jaccard.overall > max(report.jaccard.shuffled_volumes.best, report.jaccard.permuted.best)


def test_each_volume_gets_a_frame_of_its_own_and_a_pin_holds():
    similarities = tanimoto(np.array([[1.0, 0], [1, 0.1]]), np.array([[0, 1], [1, 0], [1, 0.5], [np.nan, 0]]))
    np.testing.assert_allclose(similarities[0, :3], [0, 1, 0.8])
    assert assign(similarities, {}).tolist() == [1, 2]
    assert assign(similarities, {1: 1}).tolist() == [2, 1]


def test_with_contours_on_both_sides_pairs_go_by_contour(scans, tmp_path):
    tracked, drawn = contours_of(speaker().postures), contours_of(speaker().scan.postures)
    tracked["tongue"][::9] = np.nan
    np.savez(tmp_path / "movie.npz", **tracked)
    np.savez(tmp_path / "volumes.npz", **{name: points * [-0.5, 0.5] + 70 for name, points in drawn.items()})
    options = Options(contours=[tmp_path / "movie.npz"], volume_contours=tmp_path / "volumes.npz")
    report = fit([open_movie(scans / "movie.npy")], scans / "volumes", options).report
    assert report.matched_by == "contour" and all(frame % 9 for frame in report.key_frames)
    assert len(report.contour_correlations) == 3 and min(report.contour_correlations.values()) > 0.6
    assert report.live.recovered_percent > 80
    assert "the model gives" in report.live.advice


def test_sound_that_is_out_of_step_gives_a_basis_for_render_alone(scans):
    late = open_movie(scans / "movie.npy", audio=BUNDLED_SAMPLE, fps=FPS, offset_ms=1370)
    basis, report, *_ = fit([late], scans / "volumes")
    assert basis.drive is None and report.live.recovered_percent < 30 and "--offset" in report.live.advice


def test_volumes_that_differ_by_noise_alone_are_no_better_than_chance(movie, tmp_path):
    random, volume = np.random.default_rng(0), speaker().scan.volumes[0]
    write_volumes(tmp_path, [volume + random.normal(0, 0.03, volume.shape) for _ in range(6)])
    with pytest.raises(RtinvError, match="no better than chance"):
        fit([movie], tmp_path)


def test_volumes_of_something_else_fail_to_register(movie, tmp_path):
    clouds = ndimage.gaussian_filter(np.random.default_rng(0).random((3, 50, 50, 12)) ** 4, (0, 2, 2, 2))
    write_volumes(tmp_path, clouds)
    with pytest.raises(RtinvError, match=r"could not be registered.*--pixel-mm"):
        fit([movie], tmp_path)


def test_the_authors_pairs_are_found_again(data, tmp_path):
    assert studies.authors_pairs_found(data, tmp_path, mirrored=True) >= 28


@pytest.mark.parametrize("name", ["rainbow", "vcv1"])
def test_a_real_movie_is_reconstructed_as_published(data, tmp_path, name):
    report = studies.with_volumes_from_another_stretch(next(data.glob(f"mri/usc-75/*{name}*.mp4")), tmp_path).report
    assert report.accuracy.overall >= 97
    assert report.jaccard.overall > 1.5 * max(report.jaccard.permuted.best, report.jaccard.shuffled_volumes.best)


def test_a_trackers_contours_recover_most_of_the_gain(data):
    assert np.mean([studies.contour_driven_gain(data, name) for name in ("F1", "M1")]) >= 70
