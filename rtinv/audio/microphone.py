"""A PortAudio input as a source."""

from collections.abc import Generator
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Event
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from rtinv.audio.channels import channel_columns
from rtinv.audio.resample import checked_rate
from rtinv.audio.source import Block, block_samples
from rtinv.clock import SampleClock, now
from rtinv.errors import RtinvError

_PATIENCE_S = 5.0  # a sound server may take seconds to wake a device
_POLL_S = 0.1
_MOST_QUEUED = 2000


class Device(NamedTuple):
    number: int
    name: str
    system: str
    rate: int
    channels: int
    default: bool


def input_devices() -> list[Device]:
    portaudio = _portaudio()
    return [
        Device(
            device["index"],
            device["name"],
            portaudio.query_hostapis(device["hostapi"])["name"],
            round(device["default_samplerate"]),
            device["max_input_channels"],
            device["index"] == portaudio.default.device[0],
        )
        for device in portaudio.query_devices()
        if device["max_input_channels"]
    ]


class Microphone:
    """An input by number or by part of its name, at its own rate, since many refuse 16 kHz."""

    lead_in_s = 0.0

    def __init__(self, device: str | None = None, *, block_ms: float | None = None, channel: int | None = None) -> None:
        self._portaudio = portaudio = _portaudio()
        wanted = "the default input" if device is None else f"the input {device!r}"
        try:
            found = portaudio.query_devices(int(device) if device and device.isdecimal() else device, "input")
            self.name, self.rate = found["name"], checked_rate(round(found["default_samplerate"]))
            # Two, where there are two: some inputs refuse mono, and the microphone may be on either.
            channels = min(found["max_input_channels"], max(2, channel or 0))
            self._columns = channel_columns(channel, channels)
            self._stream = portaudio.InputStream(
                device=found["index"],
                samplerate=self.rate,
                channels=channels,
                dtype="float32",
                blocksize=0 if block_ms is None else block_samples(block_ms, self.rate),
                latency="low",
                callback=self._receive,
            )
        except (ValueError, OverflowError, portaudio.PortAudioError) as error:
            cause = " ".join(str(error).split())
            raise RtinvError(f"cannot open {wanted} ({cause}); `rtinv devices` lists the inputs") from error
        self._clock, self._position = SampleClock(self.rate), 0
        self._blocks: Queue[Block] = Queue(_MOST_QUEUED)

    def _receive(self, samples: np.ndarray, count: int, times: Any, status: Any) -> None:
        # Some systems give no time of capture, only a fixed latency.
        reported_s = times.currentTime - times.inputBufferAdcTime if times.inputBufferAdcTime else self._stream.latency
        captured = now() - max(reported_s, count / self.rate)
        if status.input_overflow and self._position:  # PortAudio does not say how much it dropped
            self._position += max(0, round((captured - self._clock.time_of(self._position)) * self.rate))
        self._clock.observe(self._position, captured)
        with suppress(Full):  # the jump in position shows the loss
            block = Block(samples[:, self._columns].copy(), self._position, self._clock.time_of(self._position))
            self._blocks.put_nowait(block)
        self._position += count

    def blocks(self, stop: Event) -> Generator[Block, None, None]:
        try:
            self._stream.start()
        except self._portaudio.PortAudioError as error:
            raise RtinvError(f"cannot start the input {self.name!r} ({error})") from error
        idle_polls = 0
        while not stop.is_set():
            try:
                yield self._blocks.get(timeout=_POLL_S)
                idle_polls = 0
            except Empty:
                idle_polls += 1
                if idle_polls * _POLL_S > _PATIENCE_S or not self._stream.active:
                    raise RtinvError(f"the input {self.name!r} gives no sound; check that it is plugged in") from None

    def close(self) -> None:
        self._stream.close()


def _portaudio() -> ModuleType:
    try:
        import sounddevice
    except OSError as error:
        raise RtinvError("a microphone needs PortAudio: install libportaudio2 (Debian, Ubuntu) or portaudio") from error
    return sounddevice
