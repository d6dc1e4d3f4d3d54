import av
import numpy as np
import pytest
import soundfile
import soxr

from rtinv import RtinvError
from rtinv.audio.decode import read_audio
from tests.support import rms


def test_every_sample_format_opens(model, data):
    paths = sorted((data / "formats/audio").iterdir())
    assert len(paths) > 15
    for path in paths:
        frames = model.invert(path)
        assert len(frames) == 1 + len(read_audio(path)) // 160, path
        assert np.isfinite(frames.tongue).all(), path


@pytest.mark.parametrize("sound", ["123_1pcle", "123_2alaw", "bobby"])
def test_one_sound_in_several_forms_gives_one_tongue(model, data, sound):
    first, *others = (model.invert(path) for path in sorted((data / "formats/audio").glob(f"{sound}*")))
    assert others
    for other in others:
        count = min(len(first), len(other))
        assert rms((other.tongue[:count] - first.tongue[:count])[first.speech[:count] > 0.5]) < 0.5


def test_a_broken_file_gives_frames_or_its_name(model, data):
    outcomes = []
    for path in sorted((data / "formats/audio-broken").iterdir()):
        try:
            outcomes.append(len(model.invert(path)) > 0)
        except RtinvError as error:
            outcomes.append(path.name in str(error))
    assert outcomes == [True] * 4


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (0, 1), (1, 0), (1, 0, 0, 0, 0, 0, 0, 0, 0, 0)], ids=str)
@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_channels_are_mixed_whatever_their_wiring(model, speech, tmp_path, gains, rate):
    soundfile.write(tmp_path / "ma prise é:1.WAV", soxr.resample(speech, 16000, rate)[:, None] * gains, rate, "PCM_24")
    mixed, mono = model.invert(tmp_path / "ma prise é:1.WAV"), model.invert(speech, rate=16000)
    assert rms((mixed.tongue - mono.tongue)[mono.speech > 0.5]) < 0.5


def test_one_channel_can_be_picked(speech, tmp_path):
    soundfile.write(tmp_path / "mono.wav", speech, 16000)
    soundfile.write(tmp_path / "with-egg.wav", np.c_[np.sin(np.arange(len(speech))), speech], 16000)
    np.testing.assert_array_equal(read_audio(tmp_path / "with-egg.wav", channel=2), read_audio(tmp_path / "mono.wav"))
    with pytest.raises(RtinvError, match="no channel 3"):
        read_audio(tmp_path / "with-egg.wav", channel=3)


@pytest.mark.parametrize("with_sound", [True, False])
def test_a_movie_gives_its_sound(model, speech, tmp_path, with_sound):
    with av.open(str(tmp_path / "take.mp4"), "w") as movie:
        pictures = movie.add_stream("mpeg4", rate=10, width=16, height=16)
        if with_sound:
            sound = movie.add_stream("aac", rate=16000, layout="mono", bit_rate=96_000)
            frame = av.AudioFrame.from_ndarray(speech[None], "fltp", "mono")
            frame.sample_rate, frame.pts = 16000, 0
            movie.mux([*sound.encode(frame), *sound.encode(None)])
        movie.mux([*pictures.encode(av.VideoFrame(16, 16, "yuv420p")), *pictures.encode(None)])
    if with_sound:
        clean = model.invert(speech, rate=16000)
        assert rms((model.invert(tmp_path / "take.mp4").tongue[: len(clean)] - clean.tongue)[clean.speech > 0.5]) < 0.5
    else:
        with pytest.raises(RtinvError, match="no audio track"):
            model.invert(tmp_path / "take.mp4")
