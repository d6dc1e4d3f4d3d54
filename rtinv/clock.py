"""Unix time that is fine enough on every system, and the time at which a sample was sound."""

import math
import time

# Anchored once: time.time() steps by 15.6 ms on Windows before Python 3.13, and jumps when the clock is set.
_EPOCH = time.time() - time.perf_counter()
_TRACKING_S = 1.0


def now() -> float:
    return _EPOCH + time.perf_counter()


class SampleClock:
    """Dates samples by counting them, from the promptest block of the last second or two.

    A block can be late but never early, so this ignores scheduling jitter and still follows the device's drift.
    """

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._origin = self._last_origin = math.inf  # the time of sample 0, by this period's blocks and the last's
        self._period = 0

    def observe(self, position: int, latest_time: float) -> None:
        """Note that sample `position` was sound no later than `latest_time`."""
        period = int(position / self._rate / _TRACKING_S)
        if period != self._period:
            self._period, self._last_origin, self._origin = period, self._origin, math.inf
        self._origin = min(self._origin, latest_time - position / self._rate)

    def time_of(self, position: int) -> float:
        return min(self._origin, self._last_origin) + position / self._rate
