import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls

from rtinv import RtinvError
from rtinv.basis.nnls import Solver


def assert_residuals_agree(columns, frames):
    weights = Solver(columns.T @ columns).solve(frames @ columns)
    assert weights.min() >= 0
    for x, frame in zip(weights, frames, strict=True):
        expected = nnls(columns, frame, maxiter=10_000)[1]
        assert abs(np.linalg.norm(columns @ x - frame) - expected) <= 1e-6 * np.linalg.norm(frame)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    count=st.integers(1, 40),
    pixels=st.sampled_from([8, 60, 500]),
    apart=st.sampled_from([0, 1e-12, 1e-9, 1e-7, 1e-6, 1e-5, 1e-3, 1]),
    scale=st.sampled_from([1e-6, 1, 4000]),
)
def test_residuals_are_scipys_with_duplicate_and_near_parallel_frames(seed, count, pixels, apart, scale):
    random = np.random.default_rng(seed)
    columns = random.random((pixels, 1)) + 0.3 * random.random((pixels, count))
    twins = random.integers(count, size=(2, count // 2))
    columns[:, twins[0]] = columns[:, twins[1]] * random.choice([1, 2], count // 2)
    columns[:, twins[0]] += apart * random.random((pixels, count // 2))
    mixed = (columns @ (random.random((count, 8)) * (random.random((count, 8)) < 0.4))).T
    frames = np.vstack([mixed, mixed + random.normal(0, 0.1, mixed.shape), columns.T[:8], -columns.T[:1]])
    assert_residuals_agree(scale * columns, scale * frames)


@given(seed=st.integers(0, 2**32), count=st.integers(1, 40))
def test_residuals_are_scipys_with_signed_and_empty_columns(seed, count):
    random = np.random.default_rng(seed)
    assert_residuals_agree(random.normal(size=(50, count)) * (random.random(count) < 0.9), random.normal(size=(20, 50)))


def test_a_frame_that_is_not_finite_repeats_the_last_and_harms_no_later_one():
    weights = Solver(np.eye(2)).solve([[1, 2], [np.nan, 0], [np.inf, 0], [3, -1]])
    np.testing.assert_allclose(weights, [[1, 2], [1, 2], [1, 2], [3, 0]])


@pytest.mark.parametrize("shape", [(3,), (1, 2), (1, 4), (1, 3, 1)])
def test_targets_of_another_shape_never_reach_the_kernel(shape):
    with pytest.raises(RtinvError, match="targets"):
        Solver(np.eye(3)).solve(np.ones(shape))
