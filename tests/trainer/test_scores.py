import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtinv_trainer.corpus.file import Span
from rtinv_trainer.evaluation.scores import Tally


@given(st.integers(0, 1000), st.integers(1, 39))
def test_scores_are_those_of_the_whole_however_it_is_cut(seed, cut):
    rng = np.random.default_rng(seed)
    measured = 100 + rng.normal(0, 3, (40, 3, 2))
    predicted = measured + rng.normal(0, 2, measured.shape)
    measured[7, 1] = np.nan
    tally = Tally()
    tally.add(Span(0, cut), predicted[:cut], measured[:cut])
    tally.add(Span(cut, 40), predicted[cut:], measured[cut:])

    a, b = (np.delete(points, 7, axis=0).reshape(39, 6) for points in (predicted, measured))
    rmse, r = np.sqrt(np.square(a - b).mean(1)), np.diag(np.corrcoef(a.T, b.T), 6).mean()
    assert tally.score() == pytest.approx((rmse.mean(), rmse.std(), np.median(rmse), r))
    np.testing.assert_allclose(tally.by_point(), np.sqrt(np.square(a - b).reshape(39, 3, 2).mean((0, 2))))
    assert 7 not in tally.frames and len(tally.frames) == 39
