"""The one line that shows how a live run is going."""

import statistics
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from rtinv.live import Meters

_REDRAW_S, _LOG_S = 0.25, 10.0
_DIGITAL_SILENCE_DB, _CLIPPING_DB = -99.0, -3.0


def status_text(meters: Meters) -> str:
    if not (recent := meters.recent.copy()):
        return "waiting for sound"
    level_db, delay_ms = max(level for level, _ in recent), 1000 * statistics.median(delay for _, delay in recent)
    text = (
        f"level {level_db:4.0f} dB | delay {delay_ms:4.1f} ms, sound to socket"
        f" | load {meters.busy_s / meters.sound_s:5.1%} | lost {meters.lost_samples} samples"
    )
    if level_db < _DIGITAL_SILENCE_DB:
        return f"{text} | only zeros: muted, or no permission?"
    return f"{text} | too loud: lower the gain" if level_db > _CLIPPING_DB else text


@contextmanager
def status_line(meters: Meters) -> Iterator[None]:
    """Keep the line up to date from a thread, since a paused terminal must not stall the engine."""
    ended, terminal = Event(), sys.stderr.isatty()

    def show(end: str) -> None:
        # The codes turn wrapping off, erase the rest of the line, and turn wrapping on.
        text = f"\r\x1b[?7l{status_text(meters)}\x1b[K\x1b[?7h" if terminal else status_text(meters)
        print(text, end=end, file=sys.stderr, flush=True)

    def keep_showing() -> None:
        while not ended.wait(_REDRAW_S if terminal else _LOG_S):
            show("" if terminal else "\n")

    thread = Thread(target=keep_showing, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
        show("\n")
