"""A stream of the bundled model neither wanders nor holds on to what went wrong."""

import numpy as np
import pytest

from rtinv.audio.decode import read_audio
from rtinv.frames import SPEAKING
from rtinv.units import FRAME_RATE, HOP, RATE
from tests.support import rms

RECOVERED_MM = 0.5  # as for the same speech in another format


@pytest.fixture(scope="module")
def sentence(speech):
    """The bundled sample from its first word to its last, so that an event is followed by speech at once."""
    loud = np.flatnonzero(np.abs(speech) > speech.std()) // HOP
    return speech[HOP * loud[0] : HOP * loud[-1]]


def after(model, history, sentence):
    """The frames of the sentence's second and third seconds, on a stream that has heard this before."""
    stream = model.stream()
    stream.push(history)
    frames = stream.push(sentence)
    return frames[frames.seq >= len(history) // HOP + FRAME_RATE][: 2 * FRAME_RATE]


def assert_recovers(model, history, sentence):
    frames, undisturbed = after(model, history, sentence), after(model, sentence, sentence)
    spoken = undisturbed.speech > SPEAKING
    assert np.mean(frames.speech[spoken] > SPEAKING) > 0.95
    assert rms((frames.tongue - undisturbed.tongue)[spoken]) <= RECOVERED_MM


def test_minute_60_is_as_minute_2(model, sentence):
    minute, stream = np.resize(sentence, 60 * RATE), model.stream()
    _, second = stream.push(minute), stream.push(minute)
    for _ in range(58):
        last = stream.push(minute)
    assert last.time[0] - second.time[0] == pytest.approx(58 * 60)
    assert rms((last.tongue - second.tongue)[second.speech > SPEAKING]) <= 0.3


def test_it_recovers_from_a_muted_minute(model, sentence):
    assert_recovers(model, np.pad(sentence, (0, 60 * RATE)), sentence)


@pytest.mark.parametrize("ms", [20, 100, 500])
@pytest.mark.parametrize("louder_db", [10, 20, 30])
def test_it_recovers_from_a_bang(model, sentence, ms, louder_db):
    bang = np.random.default_rng(0).standard_normal(ms * RATE // 1000) * sentence.std() * 10 ** (louder_db / 20)
    assert_recovers(model, np.r_[sentence, bang], sentence)


@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf, 1e38])
def test_it_recovers_from_a_second_that_is_not_numbers(model, sentence, poison):
    sound = np.r_[sentence, np.full(RATE, poison)]
    assert np.isfinite(model.stream().push(sound).points).all()
    assert_recovers(model, sound, sentence)


@pytest.mark.parametrize("other", ["librispeech/121", "librispeech/61", "children/0001"])
@pytest.mark.parametrize("quieter_db", [-10, 0, 6])
def test_it_recovers_from_a_change_of_speaker(model, sentence, data, other, quieter_db):
    before = np.concatenate([read_audio(take) for take in sorted((data / "speech" / other).glob("*.opus"))[:3]])
    before = before[: len(before) // HOP * HOP]
    assert_recovers(model, before * sentence.std() / before.std() * 10 ** (quieter_db / 20), sentence)
