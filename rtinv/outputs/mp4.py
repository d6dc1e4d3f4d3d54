"""Writes pictures and their sound as an MP4: H.264 and AAC."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from PIL import Image

from rtinv.audio.channels import Mixer
from rtinv.audio.source import Sound

_AUDIO_RATE = 48_000
_BLOCKS_A_SECOND = 50


def write_pictures(
    path: Path,
    pictures: Iterable[Image.Image],
    size: tuple[int, int],
    fps: float,
    sound: Sound | None,
    start_s: float = 0,
) -> None:
    """The first picture goes with the time `start_s` of the sound, which may be before the sound begins."""
    with av.open(path, "w", "mp4") as movie:
        rate = Fraction(fps).limit_denominator(1000)
        video = movie.add_stream("h264", rate, {"preset": "veryfast", "crf": "20"}, width=size[0], height=size[1])
        assert isinstance(video, av.VideoStream)
        blocks: Iterator[av.AudioFrame] = iter(())
        if sound:
            audio, blocks = movie.add_stream("aac", _AUDIO_RATE, layout="mono"), _blocks(sound, start_s)
        heard_s = 0.0
        for number, picture in enumerate(pictures):
            while heard_s < (number + 1) / fps and (block := next(blocks, None)):
                heard_s += block.samples / block.sample_rate
                movie.mux(audio.encode(block))
            frame = av.VideoFrame.from_image(picture)
            frame.pts = number
            movie.mux(video.encode(frame))
        movie.mux(video.encode() + (audio.encode() if sound else []))


def _blocks(sound: Sound, start_s: float) -> Iterator[av.AudioFrame]:
    size, start, mixer = sound.rate // _BLOCKS_A_SECOND, round(start_s * sound.rate), Mixer(sound.rate)
    silence = (np.zeros(min(size, -at), np.float32) for at in range(start, 0, size))
    skipped, position = max(start, 0), 0
    for block in chain(silence, map(mixer.mono, sound.blocks(size))):
        samples, skipped = block[skipped:], max(skipped - len(block), 0)
        if len(samples):
            frame = av.AudioFrame.from_ndarray(np.nan_to_num(samples).clip(-1, 1)[None], "flt", "mono")
            frame.sample_rate, frame.time_base, frame.pts = sound.rate, Fraction(1, sound.rate), position
            position += len(samples)
            yield frame
