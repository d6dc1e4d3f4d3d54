import dataclasses
import subprocess
import sys
from itertools import pairwise

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel.affines import apply_affine
from scipy import ndimage

import rtinv
from bench.synthesis_accuracy import flicker
from rtinv import RtinvError
from rtinv.basis import Basis, save_basis, schematic_basis
from rtinv.basis.basis import TO_RAS, quantised
from rtinv.basis.drive import features
from rtinv.model import Model


@pytest.fixture(scope="module")
def schematic(model):
    return schematic_basis(model)


@pytest.fixture(scope="module")
def frames(model, speech):
    return model.invert(speech[:64_000], rate=16_000, lookahead_ms=20)


@pytest.fixture
def stored(schematic, tmp_path):
    save_basis(schematic, tmp_path / "b.h5")
    return tmp_path / "b.h5"


def shifted(model, mm):
    return Model(model.description, model.tensors | {"contour_mean": model.tensors["contour_mean"] + mm})


@given(seed=st.integers(0, 2**32), count=st.integers(1, 12), shape=st.tuples(*[st.integers(5, 14)] * 3))
def test_a_blend_and_its_slices_are_the_weighted_sum(seed, count, shape):
    random = np.random.default_rng(seed)
    volumes = 900 * random.random((count, *shape))
    basis = Basis(*quantised(volumes), np.eye(4), ("v",) * count)
    weights = random.random(count) * (random.random(count) < 0.7)
    blend, exact = basis.blend(weights), np.tensordot(weights, volumes, 1)
    assert np.abs(blend - exact).max() <= 0.005 * np.ptp(exact)
    np.testing.assert_allclose(blend, np.tensordot(weights, basis.volumes, 1), rtol=1e-5)
    for axis, name in enumerate("xyz"):
        np.testing.assert_allclose(basis.blend(weights, **{name: 3}), blend.take(3, axis), rtol=1e-5)


@pytest.mark.parametrize("extra, options", [(1, {}), (-1, {}), (0, {"z": 999})])
def test_a_blend_refuses_what_does_not_fit(schematic, extra, options):
    with pytest.raises(RtinvError):
        schematic.blend(np.ones(len(schematic.names) + extra), **options)


def test_the_schematic_tongue_ends_where_the_models_does(schematic, model, frames):
    to_indices = np.linalg.solve(schematic.affine, TO_RAS)
    levels = []
    for weights, tongue in list(zip(schematic.tracker(model)(frames), frames.tongue, strict=True))[::10]:
        indices = apply_affine(to_indices, np.c_[tongue[5:40], np.zeros(35)])
        levels.append(ndimage.map_coordinates(schematic.blend(weights), indices.T, order=1))
    assert schematic.schematic
    assert np.abs(np.array(levels) - 0.5).mean() < 0.1  # 1.2 mm, on an edge 12 mm wide


@given(cuts=st.lists(st.integers(0, 400), max_size=6))
def test_any_chunking_gives_the_same_weights(schematic, model, frames, cuts):
    whole, tracker, ends = schematic.tracker(model)(frames), schematic.tracker(model), [0, *sorted(cuts), len(frames)]
    pieces = [tracker(frames[start:stop]) for start, stop in pairwise(ends)]
    np.testing.assert_allclose(np.concatenate(pieces), whole, atol=1e-5)
    assert whole.dtype == np.float32 and whole.min() >= 0
    np.testing.assert_allclose(whole.sum(axis=1), 1, atol=0.01)


def test_weights_do_not_flicker_in_a_held_vowel(schematic, model):
    assert flicker(schematic, model) < 2.5


def test_distances_are_to_the_nearest_point_and_unknown_for_a_lost_contour():
    contours = np.array([[[0, 0], [6, 0]], [[0, 0], [np.nan, 0]]])
    np.testing.assert_allclose(features(contours, np.array([[3, 4], [7, 0]])), [[5, 1], [np.nan, np.nan]])


def test_a_basis_that_does_not_suit_the_model_is_refused(schematic, model):
    from_a_tracker = dataclasses.replace(schematic.drive, model="")
    other_parts = dataclasses.replace(from_a_tracker, parts={"tongue": sum(from_a_tracker.parts.values())})
    for drive, other, cause in [
        (schematic.drive, shifted(model, 1), "fitted with the model"),
        (from_a_tracker, shifted(model, 40), "mm from the model's"),
        (other_parts, model, "the model gives"),
        (None, model, "cannot follow speech"),
    ]:
        with pytest.raises(RtinvError, match=cause):
            dataclasses.replace(schematic, drive=drive).tracker(other)
    dataclasses.replace(schematic, drive=from_a_tracker).tracker(shifted(model, 1))


def test_a_stored_basis_is_the_same(schematic, stored, model, frames):
    loaded = rtinv.load_basis(stored)
    assert (loaded.names, loaded.voxel_mm, loaded.schematic) == (schematic.names, (2, 2, 2), True)
    np.testing.assert_array_equal(loaded.volumes, schematic.volumes)
    np.testing.assert_array_equal(loaded.tracker(model)(frames), schematic.tracker(model)(frames))


def test_live_use_needs_nothing_from_the_extras(stored):
    code = f"import rtinv, sys; rtinv.load_basis({str(stored)!r}); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "h5py" in imported and not {"rtinv_synth", "nibabel", "scipy.optimize", "torch"} & set(imported)


@pytest.mark.parametrize(
    "name, replacement",
    [
        ("levels", {"shape": (24, 10**4, 10**4, 10**4), "dtype": "u1", "chunks": True}),
        ("levels", {"data": np.zeros((23, 4, 4, 4), "u1")}),
        ("levels", {"data": np.zeros((24, 4, 4, 4))}),
        ("gram", {"data": np.full((24, 24), np.nan)}),
        ("gram", {"data": np.ones((24, 3))}),
        ("anchors", {"data": np.ones((236, 1))}),
        ("slopes", {"data": "text"}),
        ("affine", {"data": np.zeros(4)}),
    ],
)
def test_a_damaged_basis_is_refused_by_name(stored, name, replacement):
    with h5py.File(stored, "r+") as file:
        del file[name]
        file.create_dataset(name, **replacement)
    with pytest.raises(RtinvError, match=r"b\.h5 is a damaged basis"):
        rtinv.load_basis(stored)


def test_a_basis_that_is_cut_short_is_refused(stored):
    stored.write_bytes(stored.read_bytes()[:5000])
    with pytest.raises(RtinvError, match="cut short"):
        rtinv.load_basis(stored)
