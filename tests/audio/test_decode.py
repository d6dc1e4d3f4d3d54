from pathlib import Path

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


def write_encoded(path, samples, rate, codec):
    with av.open(str(path), "w") as file:
        track = file.add_stream(codec, rate=rate, layout="mono", bit_rate=96_000)
        frame = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        file.mux([*track.encode(frame), *track.encode(None)])


def assert_same_tongue(model, path, speech):
    clean = model.invert(speech, rate=16000)
    assert rms((model.invert(path).tongue[: len(clean)] - clean.tongue)[clean.speech > 0.5]) < 0.5


@pytest.mark.parametrize(
    ("rate", "depth", "offset"),
    [
        (16_000, "PCM_U8", 0),
        (22_050, "PCM_16", 0),
        (47_999, "PCM_24", 0),
        (48_000, "PCM_32", 0.3),
        (96_000, "FLOAT", -2),
        (192_000, "DOUBLE", 0),
    ],
)
def test_any_rate_depth_and_offset_give_the_same_tongue(model, speech, tmp_path, rate, depth, offset):
    soundfile.write(tmp_path / "take.wav", soxr.resample(speech, 16000, rate) + offset, rate, depth)
    assert_same_tongue(model, tmp_path / "take.wav", speech)


@pytest.mark.parametrize(("name", "codec"), [("take.MP3", "mp3"), ("100%d.m4a", "aac")])
def test_compressed_speech_gives_the_same_tongue(model, speech, tmp_path, name, codec):
    write_encoded(tmp_path / name, soxr.resample(speech, 16000, 44_100), 44_100, codec)
    assert_same_tongue(model, tmp_path / name, speech)


def test_a_padded_or_joined_mp3_is_read_as_a_player_would(speech, tmp_path):
    write_encoded(path := tmp_path / "take.mp3", speech, 16000, "mp3")
    content, once = path.read_bytes(), read_audio(path)
    for more, times in ((bytes(5000), 1), (content, 2)):
        path.write_bytes(content + more)
        sound = read_audio(path)
        np.testing.assert_array_equal(sound[: len(once)], once)
        assert len(sound) == pytest.approx(times * len(once), rel=0.02)


def test_a_file_that_is_cut_short_gives_its_sound_so_far_and_says_so(speech, tmp_path, caplog):
    soundfile.write(path := tmp_path / "take.flac", speech, 16000)
    whole = read_audio(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    half = read_audio(path)
    assert 0.4 < len(half) / len(whole) < 0.6
    np.testing.assert_array_equal(half, whole[: len(half)])
    assert f"take.flac is damaged or cut short at {len(half) / 16000:.2f} s" in caplog.text


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_a_clip_of_5_ms_gives_a_frame(model, speech, tmp_path, rate):
    soundfile.write(tmp_path / "clip.wav", speech[16000:][: rate // 200], rate)
    tongue = model.invert(tmp_path / "clip.wav").tongue
    assert tongue.shape == (1, 50, 2) and np.isfinite(tongue).all()


@pytest.mark.parametrize(("rate", "channels", "limit"), [(7999, 1, 8000), (192_001, 1, 192_000), (16000, 65, 64)])
def test_sound_past_a_limit_is_refused_by_name(tmp_path, rate, channels, limit):
    soundfile.write(tmp_path / "take.wav", np.zeros((99, channels)), rate)
    with pytest.raises(RtinvError, match=f"take.wav: .*{limit}"):
        read_audio(tmp_path / "take.wav")


@pytest.mark.parametrize("gains", [(1, 1), (1, -1), (0, 1), (1, 0), (1, 0, 0, 0, 0, 0, 0, 0, 0, 0)], ids=str)
@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_channels_are_mixed_whatever_their_wiring(model, speech, tmp_path, gains, rate):
    soundfile.write(tmp_path / "ma prise é:1.WAV", soxr.resample(speech, 16000, rate)[:, None] * gains, rate, "PCM_24")
    assert_same_tongue(model, tmp_path / "ma prise é:1.WAV", speech)


@pytest.mark.parametrize("name", ["take:1.wav", "file:take.wav", "data:take.wav"])
def test_a_name_is_never_a_url_and_tags_need_not_be_utf_8(speech, tmp_path, monkeypatch, name):
    with soundfile.SoundFile(tmp_path / name, "w", 16000, 1, "FLOAT") as file:
        file.title = "cafe"
        file.write(speech)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(b"cafe", "café".encode("latin-1")))
    monkeypatch.chdir(tmp_path)
    assert len(read_audio(Path(name))) == len(speech)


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
        assert_same_tongue(model, tmp_path / "take.mp4", speech)
    else:
        with pytest.raises(RtinvError, match="no audio track"):
            model.invert(tmp_path / "take.mp4")
