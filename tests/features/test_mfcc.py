import librosa
import numpy as np
import pytest

from rtinv.features.mfcc import DCT, features_of, front_end
from rtinv_trainer.hearing import mel_filters


def librosa_mel(samples):
    return librosa.feature.melspectrogram(y=samples, sr=16000, n_fft=512, win_length=400, hop_length=160, n_mels=40)


def librosa_features(samples, cepstra=13):
    mel = librosa_mel(samples)
    mfcc = librosa.feature.mfcc(S=librosa.power_to_db(mel, top_db=None), n_mfcc=cepstra)
    return np.vstack([mfcc, *(librosa.feature.delta(mfcc, width=3, order=order, mode="nearest") for order in (1, 2))]).T


@pytest.mark.parametrize(("context", "length"), [*((n, 40_000 + 33 * n) for n in range(1, 12)), (11, 640), (1, 8199)])
def test_features_match_librosa(speech, context, length):
    sound = speech[6000:][:length] if length < 10_000 else speech[:length]
    single = librosa_features(sound)
    around = np.clip(np.arange(len(single))[:, None] + np.arange(context) - context // 2, 0, len(single) - 1)
    features = features_of(front_end(mel_filters(), context=context), sound).reshape(-1, context, 39)
    assert (np.abs(features - single[around]) / single.std(0)).max() < 1e-3


def test_more_cepstra_match_librosa_too(speech):
    expected = librosa_features(speech, 30)
    assert (np.abs(features_of(front_end(mel_filters(), cepstra=30), speech) - expected) / expected.std(0)).max() < 2e-3


def test_features_are_standardised(speech):
    raw = features_of(front_end(mel_filters()), speech)
    standardised = features_of(front_end(mel_filters(), raw.mean(0), raw.std(0)), speech)
    np.testing.assert_allclose(standardised, (raw - raw.mean(0)) / raw.std(0), atol=1e-4)


def test_relative_features_do_not_depend_on_gain(speech):
    front, sound = front_end(mel_filters(), relative_level=True), speech[6000:]
    np.testing.assert_allclose(features_of(front, sound / 100), features_of(front, sound), atol=0.01)


def test_relative_level_is_as_stored_models_expect():
    """A model's file does not hold these numbers, so other ones need a new version of the format."""
    harmonics = np.arange(1, 30)[:, None]
    steady = (np.sin(2 * np.pi * 100 * harmonics * np.arange(16_000) / 16_000) / harmonics**2).sum(0)
    mel = librosa_mel(steady)[:, 50]
    expected = librosa.feature.mfcc(S=10 * np.log10(mel / mel[1:].sum() + 10**-5.7)[:, None], n_mfcc=13)[:, 0]
    features = features_of(front_end(mel_filters(), relative_level=True), np.pad(steady, (0, 32_000)))
    np.testing.assert_allclose(features[50, :13], expected, atol=0.02)
    floor_db = features[:, 0] / 40**0.5
    np.testing.assert_allclose([floor_db[120] - floor_db[220], floor_db[290]], [10, -72], atol=0.02)


@pytest.mark.parametrize("start", [96_000, 97_700, 99_900])
def test_a_bang_is_forgotten_within_a_second(speech, start):
    front, talk = front_end(mel_filters(), cepstra=40, relative_level=True), np.tile(speech[:96_000], 2)
    banged = talk.copy()
    banged[start:][:8000] += 30 * talk.std() * np.random.default_rng(0).standard_normal(8000)
    # By the loudest band, since the floor would hide the change in weak ones.
    after_bang, calm = ((features_of(front, sound)[:, :40] @ DCT).max(1) for sound in (banged, talk))
    level_change_db = np.abs(after_bang - calm)[(start + 8000) // 160 :]
    assert level_change_db[10] > 10 and level_change_db[100:].max() < 4  # the spread of the voice's own peaks


def test_a_louder_voice_is_forgotten_after_half_a_minute(speech):
    front, talk = front_end(mel_filters(), relative_level=True), np.tile(speech[:96_000], 7)
    after_shout, after_talk = (features_of(front, np.r_[gain * speech[:48_000], talk]) for gain in (30, 1))
    assert np.abs(after_shout - after_talk)[400:3000, 0].mean() > 50
    np.testing.assert_allclose(after_shout[3400:], after_talk[3400:], atol=0.01)


def test_a_louder_voice_leaves_the_next_ones_weak_bands_uncovered(speech):
    front, talk = front_end(mel_filters(), relative_level=True), speech[6000:46_000]
    after_louder, after_same = (features_of(front, np.r_[gain * talk, talk])[350:] for gain in (2, 1))
    assert (after_same - after_louder)[:, 0].min() > 30
    assert np.abs(after_same - after_louder)[:, 1:].mean() < 0.01


def test_the_level_is_in_db_of_full_scale(model):
    tone = 0.1 * np.sqrt(2) * np.sin(2 * np.pi * 440 / 16000 * np.arange(8000))
    np.testing.assert_allclose(model.invert(tone, rate=16000).level[5:-5], -20, atol=0.05)
