"""What a live run needs of its sound."""

from collections.abc import Generator, Iterator
from enum import StrEnum
from threading import Event
from typing import NamedTuple, Protocol

import numpy as np

from rtinv.errors import RtinvError

BLOCK_MS = 2.5  # divides the 12.5 ms of half a window, so that no frame waits for the rest of a block
LONGEST_BLOCK_MS = 500


class DevicePart(StrEnum):
    """How a delay knows the time that sound spent in a device."""

    MEASURED = "measured"
    REPORTED = "reported"
    UNKNOWN = "unknown"
    NONE = "none"  # a file has no device


class Block(NamedTuple):
    samples: np.ndarray  # (n,) or (n, channels)
    position: int  # of the first sample, from the source's start; a jump means lost samples
    captured: float  # the Unix time at which that sample was sound


class Sound(Protocol):
    """Stored sound, such as an audio file's or a recording's."""

    rate: int

    def blocks(self, size: int) -> Iterator[np.ndarray]: ...

    def close(self) -> None: ...


class Source(Protocol):
    name: str
    rate: int
    lead_in_s: float  # how long subscribers get to connect first; none where sound does not wait
    device_part: DevicePart  # of the blocks' `captured`

    def blocks(self, stop: Event) -> Generator[Block, None, None]:
        """Blocks as they come, until the sound ends or `stop` is set."""

    def close(self) -> None: ...


def block_samples(block_ms: float, rate: int) -> int:
    if not 0 < block_ms <= LONGEST_BLOCK_MS:
        raise RtinvError(f"the block must be above 0 and at most {LONGEST_BLOCK_MS} ms, not {block_ms:g}")
    return max(1, round(block_ms * rate / 1000))
