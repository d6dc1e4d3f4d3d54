"""A PortAudio input as a source. One that is unplugged is waited for."""

import logging
from collections.abc import Generator
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Event, Thread
from typing import Any

import numpy as np

from rtinv.audio.channels import channel_columns
from rtinv.audio.portaudio import Device, abandon, find_device, opening, portaudio, rescan
from rtinv.audio.resample import checked_rate
from rtinv.audio.source import Block, DevicePart, block_samples
from rtinv.clock import SampleClock, now
from rtinv.errors import RtinvError

log = logging.getLogger(__name__)

_POLL_S = 0.1
_PAUSE_S = 0.3  # without a block; the device has then dropped sound, whether or not it says so
_PATIENCE_S = 5.0  # a sound server may take seconds to wake a device
_RETRY_S = 0.5
_CLOSING_S = 2.0
_MOST_QUEUED = 2000


class Microphone:
    """An input by number or by part of its name, at its own rate unless one is given: many refuse 16 kHz."""

    lead_in_s = 0.0
    device_part = DevicePart.REPORTED

    def __init__(
        self,
        device: str | None = None,
        *,
        rate: int | None = None,
        block_ms: float | None = None,
        channel: int | None = None,
    ) -> None:
        found = find_device(device, "input")
        self.name, self.rate = found.name, checked_rate(found.rate if rate is None else rate)
        self._query = device if device and not device.isdecimal() else f"{found.name}, {found.system}"
        self._block = 0 if block_ms is None else block_samples(block_ms, self.rate)
        # Two, where there are two: some inputs refuse mono, and the microphone may be on either.
        self._channels = min(found.channels, max(2, channel or 0))
        self._columns = channel_columns(channel, self._channels)
        self._clock, self._position, self._interrupted = SampleClock(self.rate), 0, False
        self._blocks: Queue[Block] = Queue(_MOST_QUEUED)
        # A lost device can hang any call to PortAudio, so once it runs, only this thread makes them.
        self._keeper, self._closing = Thread(target=self._keep_open, daemon=True), Event()
        with opening(device, "input", None if self.rate == found.rate else f"try its own rate of {found.rate} Hz"):
            self._open(found)

    def blocks(self, stop: Event) -> Generator[Block, None, None]:
        with opening(self.name, "input"):
            self._stream.start()
        self._keeper.start()
        while not stop.is_set():
            with suppress(Empty):
                yield self._blocks.get(timeout=_POLL_S)

    def close(self) -> None:
        self._closing.set()
        if self._keeper.ident is None:
            self._stream.close()
            return
        self._keeper.join(_CLOSING_S)
        if self._keeper.is_alive():
            abandon()

    def _open(self, device: Device) -> None:
        self._stream = portaudio().InputStream(
            device=device.number,
            samplerate=self.rate,
            channels=self._channels,
            dtype="float32",
            blocksize=self._block,
            latency="low",
            callback=self._receive,
        )

    def _receive(self, samples: np.ndarray, count: int, times: Any, status: Any) -> None:
        # Some systems give a time of capture of zero or less, and only a fixed latency.
        dated = times.inputBufferAdcTime > 0
        reported_s = times.currentTime - times.inputBufferAdcTime if dated else self._stream.latency
        captured = now() - max(reported_s, count / self.rate)
        if self._position and (status.input_overflow or self._interrupted):  # nobody says how much was dropped
            missing = round((captured - self._clock.time_of(self._position)) * self.rate)
            self._position += missing if missing >= count else 0  # less is jitter, under a false alarm
        self._interrupted = False
        self._clock.observe(self._position, captured)
        with suppress(Full):  # the jump in position shows the loss
            block = Block(samples[:, self._columns].copy(), self._position, self._clock.time_of(self._position))
            self._blocks.put_nowait(block)
        self._position += count

    def _keep_open(self) -> None:
        lost_at = None
        while self._wait_for_loss():
            if self._position != lost_at:  # once, though it may open many times and still give nothing
                log.warning("the input %r gives no sound; plug it in again, and the stream goes on", self.name)
            lost_at = self._position
            self._stream.close()
            self._interrupted = True
            while not self._closing.wait(_RETRY_S) and not self._reopen():
                pass
        self._stream.close()

    def _wait_for_loss(self) -> bool:
        """False if the microphone is closed first. Polls are counted, so that a stopped process sees no loss."""
        position, idle_s = self._position, 0.0
        while not self._closing.wait(_POLL_S):
            position, idle_s = self._position, idle_s + _POLL_S if self._position == position else 0.0
            if idle_s > _PATIENCE_S or not self._stream.active:
                return True
            if idle_s > _PAUSE_S + self._block / self.rate:
                self._interrupted = True
        return False

    def _reopen(self) -> bool:
        rescan()
        try:
            self._open(find_device(self._query, "input"))
            self._stream.start()
        except (RtinvError, portaudio().PortAudioError):
            self._stream.close()
            return False
        return True
