import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rtinv.audio.resample import reach, resampled
from tests.support import rms


def tone(hz, rate):
    return np.sin(2 * np.pi * hz / rate * np.arange(rate // 2))


@given(st.integers(8000, 192_000), st.floats(0.1, 0.85))
@example(44_100, 0.85)
@example(48_000, 0.85)
@example(8000, 0.85)
def test_a_tone_keeps_its_size_and_timing(rate, share_of_band):
    hz = share_of_band * min(rate, 16000) / 2
    assert rms(resampled(tone(hz, rate), rate)[2000:7000] - resampled(tone(hz, 16000), 16000)[2000:7000]) < 0.003
    assert reach(rate) / rate <= 0.002


@pytest.mark.parametrize("rate", [22_050, 44_100, 48_000, 192_000])
@pytest.mark.parametrize("hz", [8700, 10_900])
def test_sound_above_the_band_does_not_fold_into_it(rate, hz):
    assert rms(resampled(tone(hz, rate), rate)[4000:7000]) < 1e-3


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_an_offset_changes_nothing(speech, rate):
    np.testing.assert_allclose(resampled(speech + 0.3, rate), resampled(speech, rate), atol=1e-6)
