"""A movie of three slices through the volume, with its sound, as an MP4."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from rtinv.audio.channels import Mixer
from rtinv.audio.decode import AudioFile
from rtinv.basis import Basis
from rtinv.basis.blend import weighted_sum
from rtinv.outputs.hdf5 import RecordedAudio
from rtinv_synth.performance import Performance

_HEIGHT, _GAP, _CAPTION_HEIGHT = 400, 8, 24  # pixels
_AUDIO_RATE = 48_000
_SCHEMATIC_WINDOW = (118, 148)  # grey levels about its surface, which sharpen its soft edges


def write_mp4(path: Path, basis: Basis, performance: Performance, _count: int) -> None:
    panels = _panels(basis)
    black, white = _SCHEMATIC_WINDOW if basis.schematic else (0, max(np.percentile(panels[0], 99.5), 1))
    caption = "Schematic: nobody's anatomy" if basis.schematic else "Synthesised from static volumes"
    canvas = Image.new("L", (panels.shape[2], _HEIGHT + _CAPTION_HEIGHT))
    ImageDraw.Draw(canvas).text((_GAP, _HEIGHT + 4), f"{caption}. Sagittal, coronal, axial.", 200, font_size=14)
    picture = np.array(canvas)

    with ExitStack() as stack:
        movie = stack.enter_context(av.open(str(path.absolute()), "w", "mp4"))
        fps = Fraction(performance.fps).limit_denominator(1000)
        video = movie.add_stream("h264", fps, {"preset": "veryfast"}, width=canvas.width, height=canvas.height)
        assert isinstance(video, av.VideoStream)
        sound: Iterator[av.AudioFrame] = iter(())
        if performance.sound:
            audio = movie.add_stream("aac", _AUDIO_RATE, layout="mono")
            # A frame is on show from half a frame before its time.
            sound = _sound(stack.enter_context(closing(performance.sound())), performance.start_s - 0.5 / fps)
        heard_s = 0.0
        for number, weights in enumerate(performance.weights):
            while heard_s < (number + 1) / fps and (block := next(sound, None)):
                heard_s += block.samples / block.sample_rate
                movie.mux(audio.encode(block))
            picture[:_HEIGHT] = 255 * np.clip((weighted_sum(panels, weights) - black) / (white - black), 0, 1)
            frame = av.VideoFrame.from_ndarray(picture, "gray")
            frame.pts = number
            movie.mux(video.encode(frame))
        movie.mux(video.encode() + (audio.encode() if performance.sound else []))


def _panels(basis: Basis) -> np.ndarray:
    """Each volume's picture, (volumes, rows, columns): the cuts cross where the midsagittal slices differ most."""
    levels, (forward_mm, up_mm, right_mm), z = basis.levels, basis.voxel_mm, basis.shape[2] // 2
    change = ndimage.gaussian_filter(levels[..., z].std(axis=0), 10 / np.array([forward_mm, up_mm]))
    x, y = np.unravel_index(change.argmax(), change.shape)
    cuts = (
        (levels[..., z].mT, up_mm, forward_mm),
        (levels[:, x], up_mm, right_mm),
        (levels[:, :, y], forward_mm, right_mm),
    )
    return np.concatenate([[_scaled(image, tall, wide) for image in cut] for cut, tall, wide in cuts], axis=2)


def _scaled(image: np.ndarray, tall_mm: float, wide_mm: float) -> np.ndarray:
    width = np.clip(_HEIGHT * image.shape[1] * wide_mm / (len(image) * tall_mm), 2, 2 * _HEIGHT)
    size = (2 * round(width / 2), _HEIGHT)  # H.264 needs even sizes
    return np.pad(np.array(Image.fromarray(image[::-1]).resize(size)), ((0, 0), (0, _GAP)))


def _sound(file: AudioFile | RecordedAudio, start_s: float) -> Iterator[av.AudioFrame]:
    """From this time on, which may be before the sound begins."""
    size, start, mixer = file.rate // 50, round(start_s * file.rate), Mixer(file.rate)
    silence = (np.zeros(min(size, -at), np.float32) for at in range(start, 0, size))
    skipped, position = max(start, 0), 0
    for block in chain(silence, map(mixer.mono, file.blocks(size))):
        samples, skipped = block[skipped:], max(skipped - len(block), 0)
        if len(samples):
            frame = av.AudioFrame.from_ndarray(np.nan_to_num(samples).clip(-1, 1)[None], "flt", "mono")
            frame.sample_rate, frame.time_base, frame.pts = file.rate, Fraction(1, file.rate), position
            position += len(samples)
            yield frame
