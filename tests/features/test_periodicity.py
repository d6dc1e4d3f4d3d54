import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import butter, sosfilt

from rtinv.features.mfcc import features_of, front_end
from rtinv_trainer.hearing import mel_filters

FILTERS = mel_filters()
CENTRES_HZ = librosa.mel_frequencies(42, fmax=8000)[1:-1]


def periodicities(sound, relative_level=True):
    return features_of(front_end(FILTERS, relative_level=relative_level, periodicity=True), sound)[:, 39:]


def buzz(period):
    return (np.arange(8000) % period == 0).astype(np.float32)


def test_periodicities_are_as_stored_models_expect(speech):
    """A model's file does not hold these numbers, so other ones need a new version of the format."""
    sound, periods = np.pad(speech[6000:22_000].astype(float), (440, 400)), np.arange(32, 240)
    windows, emphasised = (sliding_window_view(x, 400) for x in (sound, sound - 0.7 * np.roll(sound, 1)))
    expected = []
    for start in range(400, 16_000, 160):  # a frame has those of the next
        now, past = emphasised[start, ::2], emphasised[start - periods, ::2]
        correlations = past @ now / np.sqrt(np.square(past).sum(1) * (now @ now) + 1e-60)
        period = periods[np.argmax(correlations - 4e-4 * periods)]
        x, y = np.fft.rfft(windows[[start, start - period]] * np.hanning(401)[:-1], 512)
        cross = FILTERS @ (x * y.conj()).real
        power = np.sqrt((FILTERS @ abs(x) ** 2 + 1e-9) * (FILTERS @ abs(y) ** 2 + 1e-9))
        overall = cross.sum() / power.sum()
        expected.append([*cross / power, overall, overall * np.log(period / 128)])
    np.testing.assert_allclose(periodicities(speech[6000:22_000], False)[: len(expected)], expected, atol=2e-3)


def test_they_leave_the_cepstra_as_they_are(speech):
    plain, both = (features_of(front_end(FILTERS, relative_level=True, periodicity=p), speech) for p in (False, True))
    np.testing.assert_allclose(both[:, :39], plain, atol=0.01)


@given(st.integers(16, 119))
def test_the_pitch_is_found_and_no_multiple_of_its_period(half_period):
    voice = sosfilt(butter(2, 1000, fs=16_000, output="sos"), buzz(2 * half_period))
    overall, pitch = periodicities(voice)[10:-5, -2:].T
    assert overall.min() > 0.95
    np.testing.assert_allclose(128 * np.exp(pitch / overall), 2 * half_period, atol=0.01)


def test_a_voices_bands_are_coherent_and_those_of_noise_are_not():
    low, high = (butter(12, 2000, kind, fs=16_000, output="sos") for kind in ("low", "high"))
    sound = sosfilt(low, buzz(160)) + 0.01 * sosfilt(high, np.random.default_rng(0).standard_normal(8000))
    coherence = periodicities(sound)[10:-5, :40].mean(0)
    assert coherence[CENTRES_HZ < 1500].min() > 0.9 and np.abs(coherence[CENTRES_HZ > 3000]).max() < 0.2


@pytest.mark.parametrize("gain", [1e-2, 1e8])
def test_gain_does_not_matter(speech, gain):
    change = np.abs(periodicities(gain * speech[6000:]) - periodicities(speech[6000:]))
    assert np.mean(change.max(1) < 0.01) > 0.99  # two periods may be all but tied


def test_silence_has_none(speech):
    assert not periodicities(np.zeros(1600)).any()
    assert np.abs(periodicities(np.r_[speech[:32_000], 1e-5 * buzz(100)])[210:]).max() < 0.01
