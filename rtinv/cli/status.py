"""The one line that shows how a live run is going."""

import statistics
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from rtinv.audio.source import DevicePart
from rtinv.clock import now
from rtinv.live import Meters

_REDRAW_S, _LOG_S = 0.25, 10.0
_STALE_S = 2.0
_DIGITAL_SILENCE_DB = -99.0
_SPANS = {
    DevicePart.REPORTED: "sound to socket, device as reported",
    DevicePart.UNKNOWN: "pipe to socket, device unknown",
    DevicePart.NONE: "sound to socket, no device",
}


def status_text(meters: Meters, device_part: DevicePart, period_s: float) -> str:
    """A warning comes first, where a narrow terminal does not cut it off."""
    if not (recent := meters.recent.copy()) or now() - meters.heard_at > _STALE_S:
        return "waiting for sound"
    level_db, delay_ms = max(level for level, _ in recent), 1000 * statistics.median(delay for _, delay in recent)
    text = (
        f"level {level_db:4.0f} dB | delay {delay_ms:4.1f} ms, {_SPANS[device_part]}"
        f" | load {meters.busy_s / meters.sound_s:5.1%} | lost {meters.lost_samples} samples"
    )
    if now() - meters.clipped_at < period_s + _STALE_S:
        return f"clipping: lower the gain | {text}"
    return f"only zeros: muted, or no permission? | {text}" if level_db < _DIGITAL_SILENCE_DB else text


@contextmanager
def status_line(meters: Meters, device_part: DevicePart) -> Iterator[None]:
    """Keep the line up to date from a thread, since a paused terminal must not stall the engine."""
    ended, terminal = Event(), sys.stderr.isatty()
    period_s = _REDRAW_S if terminal else _LOG_S

    def show(end: str) -> None:
        text = status_text(meters, device_part, period_s)
        # The codes turn wrapping off, erase the rest of the line, and turn wrapping on.
        print(f"\r\x1b[?7l{text}\x1b[K\x1b[?7h" if terminal else text, end=end, file=sys.stderr, flush=True)

    def keep_showing() -> None:
        while not ended.wait(period_s):
            show("" if terminal else "\n")

    thread = Thread(target=keep_showing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        show("\n")
