"""Reads the sound of any audio or video file."""

import logging
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Self

import av
import numpy as np

from rtinv.audio.channels import MOST_CHANNELS, Mixer, channel_columns
from rtinv.audio.resample import checked_rate, resampled
from rtinv.errors import RtinvError
from rtinv.files import require_file

log = logging.getLogger(__name__)


class AudioFile:
    """An open file's first audio track, or one `channel` of it, from 1. Any fault raises `RtinvError`."""

    def __init__(self, path: Path, channel: int | None = None) -> None:
        require_file(path)
        self.path = path
        try:
            self._container = av.open(path, "r")  # a string could be taken for a URL
        except av.FFmpegError as error:
            cause = "is empty" if path.is_file() and not path.stat().st_size else "is not audio, or is cut short"
            raise RtinvError(f"{path} {cause}") from error
        try:
            self._frames = self._decoded()
            self._first = next(self._frames, None)
            if self._first is None:
                raise RtinvError(f"{path} holds no sound")
            self.rate, self._columns = self._checked(self._first, channel)
        except RtinvError:
            self.close()
            raise

    def _decoded(self) -> Iterator[av.AudioFrame]:
        """Like a player, it goes on past what it cannot decode: MP3s are often padded, tagged or joined."""
        if not self._container.streams.audio:
            raise RtinvError(f"{self.path} has no audio track")
        if not self._container.streams.audio[0].cctx:
            raise RtinvError(f"{self.path} has sound in an unknown encoding; convert it to WAV or FLAC")
        heard_s, whole = 0.0, True
        try:
            for packet in self._container.demux(audio=0):
                try:
                    for frame in packet.decode():
                        heard_s += frame.samples / max(frame.sample_rate, 1)
                        yield frame
                except av.InvalidDataError:
                    if whole and heard_s:
                        log.warning("%s is damaged or cut short at %.2f s; that part is left out", self.path, heard_s)
                        whole = False
        except av.FFmpegError as error:
            raise RtinvError(f"{self.path} is damaged or cut short: {error.strerror}") from error

    def _checked(self, frame: av.AudioFrame, channel: int | None) -> tuple[int, slice]:
        channels = frame.layout.nb_channels
        try:
            if channels > MOST_CHANNELS:
                raise RtinvError(f"it has {channels} channels, and the limit is {MOST_CHANNELS}")
            return checked_rate(frame.sample_rate), channel_columns(channel, channels)
        except RtinvError as error:
            raise RtinvError(f"{self.path}: {error}") from error

    def blocks(self, size: int) -> Iterator[np.ndarray]:
        """The sound, once through, as float32 (size, channels); the last block may be shorter."""
        converter = av.AudioResampler("flt", frame_size=size)
        for frame in chain([self._first], self._frames, [None]):
            try:
                blocks = converter.resample(frame)
            except (ValueError, av.FFmpegError) as error:
                raise RtinvError(f"{self.path} changes its rate or channels midway; convert it first") from error
            for block in blocks:
                yield block.to_ndarray().reshape(block.samples, -1)[:, self._columns]

    def close(self) -> None:
        self._container.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_audio(path: Path, channel: int | None = None) -> np.ndarray:
    """A whole file as mono 16 kHz float32, exactly as a stream's front end hears it."""
    with AudioFile(path, channel) as file:
        return resampled(np.concatenate(list(map(Mixer(file.rate).mono, file.blocks(file.rate)))), file.rate)
