"""Where a stream's frames are, and how far the network has got with them: a row of MARKS integers."""

import numpy as np

from rtinv.compiled import kernel

MARKS = 9
(
    RING,  # the frames lie by their numbers in a ring of records, from this one on
    RING_SIZE,
    FIRST,  # the rest are frame numbers: the chunk is FIRST:LATER, and the lookahead LATER:END
    LATER,
    END,
    KNOWN,  # earlier frames were in the last window, so what depends on their past alone is done
    PREPARED,  # PREPARED:PREPARING get their half projection for forward2 in this step
    PREPARING,
    PRIMED,  # 1 on every other step, when the last has done the forward layers' first recurrent products
) = np.arange(MARKS)  # for each Python int that it is given, Numba would compile a kernel anew


@kernel
def record_of(window: np.ndarray, frame: int) -> int:
    return window[RING] + frame % window[RING_SIZE]


@kernel
def plan_chunk(window: np.ndarray, chunk: int) -> bool:
    """Mark the next step's work, and return whether there is any."""
    window[LATER] = min(window[FIRST] + chunk, window[END])
    if window[PREPARED] < window[LATER]:
        window[PREPARING] = window[END]  # with the lookahead done too, the next steps skip these weights
    return window[FIRST] < window[LATER]


@kernel
def slide(window: np.ndarray) -> None:
    """Move past the chunk that a step has finished."""
    window[FIRST], window[KNOWN], window[PREPARED] = window[LATER], window[END], window[PREPARING]
    window[PRIMED] ^= 1
