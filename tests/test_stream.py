from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from rtinv import Frames, RtinvError
from rtinv.model_file import Description
from rtinv.network.shape import Shape
from tests.support import assert_same_frames, rms, untrained_model

RATES = st.sampled_from([8000, 11025, 16000, 16001, 22050, 44100, 48000, 96000, 192000])
LOOKAHEADS, CHUNKS = st.sampled_from([0, 10, 20, 70, 500]), st.sampled_from([10, 20, 130, 3000])


@pytest.fixture(scope="module")
def wide_context(speech):
    return untrained_model(Description({"tongue": 5}, Shape(16, 16, 16, (16,)), context=11), speech)


@given(RATES, LOOKAHEADS, CHUNKS, st.lists(st.floats(0, 1), max_size=30), st.integers(1, 2), st.booleans())
def test_any_cutting_gives_the_frames_of_invert(
    model, wide_context, speech, rate, lookahead, chunk, cuts, channels, wide
):
    model = wide_context if wide else model
    sound = soxr.resample(speech[4000:20000], 16000, rate)[:, None] * [1, -0.5][:channels]
    stream = model.stream(rate=rate, lookahead_ms=lookahead, chunk_ms=chunk)
    pieces = np.split(sound, sorted(int(cut * len(sound)) for cut in cuts))
    streamed = Frames.join([*map(stream.push, pieces), stream.flush()])
    assert_same_frames(streamed, model.invert(sound, rate=rate, lookahead_ms=lookahead, chunk_ms=chunk))


@given(st.integers(0, 3000), RATES)
def test_any_length_gives_one_frame_for_each_hop_and_one_more(model, count, rate):
    frames = model.invert(np.ones(count), rate=rate)
    assert frames.seq.tolist() == list(range(1 + -(-count * 16000 // rate) // 160))
    assert np.isfinite(frames.tongue).all()


@pytest.mark.parametrize(
    ("wide", "settings", "delay_ms"),
    [
        (False, {}, 42.5),
        (False, {"lookahead_ms": 0}, 22.5),
        (False, {"lookahead_ms": 50, "chunk_ms": 30}, 92.5),
        (False, {"rate": 48_000}, 44.5),
        (False, {"rate": 8000}, 44.5),
        (True, {"lookahead_ms": 20}, 92.5),
    ],
)
def test_a_frame_leaves_once_the_sound_of_its_delay_has_arrived(model, wide_context, speech, wide, settings, delay_ms):
    stream = (wide_context if wide else model).stream(**settings)
    assert stream.delay_ms == delay_ms
    waits_ms = []
    for arrived, sample in enumerate(speech[: stream.rate // 3], 1):
        if len(frames := stream.push(sample[None])):
            waits_ms.append(1000 * (arrived / stream.rate - frames.time[0]))
    assert len(waits_ms) > 5
    assert delay_ms - 0.1 <= min(waits_ms) <= max(waits_ms) <= delay_ms + 1e-9


@given(st.integers(30, 90), LOOKAHEADS, RATES)
def test_no_frame_depends_on_sound_beyond_its_delay(model, speech, frame, lookahead, rate):
    sound = soxr.resample(speech[:32000], 16000, rate)
    heard = int(np.ceil((frame * 10 + model.stream(rate=rate, lookahead_ms=lookahead).delay_ms) * rate / 1000))
    changed = np.r_[sound[:heard], -3 * sound[heard:][::-1] + 0.1]
    ours, theirs = (model.invert(samples, rate=rate, lookahead_ms=lookahead) for samples in (sound, changed))
    assert_same_frames(theirs[: frame + 1], ours[: frame + 1])
    assert (theirs.tongue[frame + 2] != ours.tongue[frame + 2]).any()


@pytest.mark.parametrize(
    ("dtype", "scale", "zero"), [("<i2", 2**15, 0), (">i2", 2**15, 0), ("i4", 2**31, 0), ("u1", 128, 128)]
)
def test_integers_span_their_range(model, speech, dtype, scale, zero):
    rounded = np.round(speech * 128) / 128
    assert_same_frames(
        model.invert((rounded * scale + zero).astype(dtype), rate=16000), model.invert(rounded, rate=16000)
    )


def test_strided_and_read_only_samples_are_read_as_they_are(model, speech):
    spread = np.repeat(speech, 2)[::2]
    frozen = np.frombuffer(speech.tobytes(), np.float32)
    for samples in (spread, frozen, speech.tolist()):
        assert_same_frames(model.invert(samples, rate=16000), model.invert(speech, rate=16000))


@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf, 1e38])
@pytest.mark.parametrize("channels", [1, 2])
def test_samples_that_are_not_numbers_do_no_lasting_harm(model, speech, poison, channels):
    sound = np.repeat(speech[:, None], channels, 1)
    sound[16000:16100] = poison
    frames, clean = (model.invert(samples, rate=16000, lookahead_ms=20) for samples in (sound, speech))
    assert np.isfinite(frames.tongue).all()
    assert rms(frames.tongue[210:] - clean.tongue[210:]) < 0.3


@pytest.mark.parametrize(
    "settings",
    [
        *({"rate": rate} for rate in (0, 7999, 192_001, 16000.5, "16000", None, np.nan)),
        *({"lookahead_ms": ms} for ms in (-10, 15, 2010, np.inf, "20")),
        *({"chunk_ms": ms} for ms in (0, 5, 30_010, None)),
    ],
    ids=str,
)
def test_bad_settings_are_refused_by_name(model, settings):
    with pytest.raises(RtinvError, match=next(iter(settings)).removesuffix("_ms")):
        model.stream(**settings)


@pytest.mark.parametrize(
    "samples", [np.zeros((2, 1000)), np.zeros((4, 2, 2)), np.zeros((9, 0)), np.zeros(9, complex), b"abc", [1, 2], 0.5]
)
def test_bad_samples_are_refused_and_the_stream_goes_on(model, speech, samples):
    stream = model.stream()
    with pytest.raises(RtinvError, match="samples"):
        stream.push(samples)
    streamed = Frames.join([stream.push(speech), stream.flush()])
    assert_same_frames(streamed, model.invert(speech, rate=16000, lookahead_ms=20))


def test_a_flushed_stream_is_over(model, speech):
    stream = model.stream()
    assert len(stream.push(speech[:1600])) + len(stream.flush()) == 11
    assert len(stream.flush()) == 0
    with pytest.raises(RtinvError, match="flushed"):
        stream.push(speech)


def test_threads_share_a_model(model, speech):
    sounds = [np.roll(speech, 1000 * shift) for shift in range(6)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda sound: model.invert(sound, rate=16000, lookahead_ms=20), sounds))
    for frames, sound in zip(together, sounds, strict=True):
        assert_same_frames(frames, model.invert(sound, rate=16000, lookahead_ms=20))


def test_a_model_with_no_heads_takes_speech_from_the_level(wide_context, speech):
    room = np.random.default_rng(0).normal(0, 0.002, 16000 + len(speech))
    frames = wide_context.invert(room + np.r_[np.zeros(16000), speech], rate=16000)
    assert frames.phone is None
    assert frames.speech[:95].max() < 0.5
    assert (frames.speech[frames.level > -30] > 0.5).all()
