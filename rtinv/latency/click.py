"""Plays clicks, and finds how much later the input dates them than the output says that they sounded."""

from typing import Any, NamedTuple

import numpy as np

from rtinv.audio.channels import Mixer
from rtinv.audio.portaudio import find_device, opening, portaudio
from rtinv.audio.source import Block
from rtinv.clock import now

_MOST_CLICKS = 10
_PERIOD_S = 1.0
_EARLIEST_S, _LATEST_S = -0.1, 0.8  # Bluetooth takes up to half a second
_LENGTH_S, _LOW_HZ, _HIGH_HZ = 0.02, 500, 3500  # within what a headset and an 8 kHz input pass
_LEAST_LIKENESS = 0.5
_AGREEMENT_MS = 20


class Echo(NamedTuple):
    output: str
    played: int
    heard: int
    unreported_ms: float | None  # the median, of both devices and the air; None if too few clicks were heard


def click(rate: int) -> np.ndarray:
    """A sweep so short that it sounds as a tick. It carries further than an impulse of the same peak."""
    time = np.arange(round(_LENGTH_S * rate)) / rate
    cycles = _LOW_HZ * time + (_HIGH_HZ - _LOW_HZ) * time**2 / (2 * _LENGTH_S)
    return 0.5 * np.hanning(len(time)) ** 0.5 * np.sin(2 * np.pi * cycles)


def find_click(sound: np.ndarray, rate: int) -> int | None:
    """The sample at which the click begins, at any gain and polarity; None if nothing is like it."""
    template = click(rate) / np.linalg.norm(click(rate))
    if len(sound) < len(template):
        return None
    sound = sound.astype(float) - sound.mean()
    match = np.abs(np.correlate(sound, template))
    best = int(match.argmax())
    return best if match[best] > _LEAST_LIKENESS * np.linalg.norm(sound[best : best + len(template)]) else None


class Clicker:
    """Clicks once a second, as soon as it hears the input. What it hears stays in memory."""

    def __init__(self, device: str | None, input_rate: int) -> None:
        found = find_device(device, "output")
        self._name, self._rate, self._input_rate = found.name, found.rate, input_rate
        self._starts = np.arange(1, 1 + _MOST_CLICKS) * round(_PERIOD_S * self._rate)
        self._track = np.zeros(self._starts[-1] + self._rate, np.float32)
        for start in self._starts:
            self._track[start:][: round(_LENGTH_S * self._rate)] = click(self._rate)
        self._position = 0
        self._played_at: list[float] = []
        self._blocks: list[Block] = []
        with opening(device, "output"):
            self._stream = portaudio().OutputStream(
                device=found.number,
                samplerate=self._rate,
                channels=min(found.channels, 2),
                dtype="float32",
                latency="high",  # only its time matters, and a dropout would spoil a click
                callback=self._play,
            )

    def _play(self, out: np.ndarray, count: int, times: Any, _status: Any) -> None:
        out[:] = 0
        first, self._position = self._position, self._position + count
        due = self._track[first : self._position]
        out[: len(due)] = due[:, None]
        reported_s = times.outputBufferDacTime - times.currentTime if times.currentTime else self._stream.latency
        for start in self._starts[(first <= self._starts) & (self._starts < self._position)]:
            self._played_at.append(now() + reported_s + (start - first) / self._rate)

    def hear(self, block: Block) -> None:
        if not self._blocks:
            with opening(self._name, "output"):
                self._stream.start()
        if len(self._played_at) < _MOST_CLICKS or block.captured < self._played_at[-1] + _LATEST_S:
            self._blocks.append(block)

    def echo(self) -> Echo:
        rate, mixer = self._input_rate, Mixer(self._input_rate)
        sound = np.concatenate([mixer.mono(block.samples) for block in self._blocks])
        times = np.concatenate([block.captured + np.arange(len(block.samples)) / rate for block in self._blocks])
        played = [at for at in self._played_at if at + _LATEST_S < times[-1] + _LENGTH_S]
        delays_ms = []
        for at in played:
            near = (times > at + _EARLIEST_S) & (times < at + _LATEST_S)
            if (start := find_click(sound[near], rate)) is not None:
                delays_ms.append(1000 * (times[near][start] - at))
        median_ms = float(np.median(delays_ms)) if delays_ms else 0.0
        heard = sum(bool(abs(delay_ms - median_ms) < _AGREEMENT_MS) for delay_ms in delays_ms)
        return Echo(self._name, len(played), heard, median_ms if heard > max(1, len(played) / 2) else None)

    def close(self) -> None:
        self._stream.close()
