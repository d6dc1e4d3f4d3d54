"""How nearly each band repeats at the pitch of the loudest voice, which tells its bands from those of a crowd."""

import math
from typing import Any

import numpy as np

from rtinv.compiled import Float, kernel
from rtinv.features.spectrum import BANDS, BINS, WINDOW
from rtinv.units import HOP

PERIODICITIES = BANDS + 2  # the coherence of each band, that of them all, and the pitch
SHORTEST_PERIOD, MIDDLE_PERIOD, LONGEST_PERIOD = 32, 128, 239  # samples: 500, 125 and 67 Hz
PAST = LONGEST_PERIOD + 1  # the samples before a window that its period depends on
EMPHASIS = np.float32(0.7)  # or the first harmonics, and any rumble, would decide alone
STRIDE = 2  # every other sample finds a voice's period as well as all do
PERIOD_COST = np.float32(4e-4)  # of correlation, for each sample, so that a multiple of the period loses to it
LEAST_ENERGY = np.float32(1e-30)
FLOOR_RATIO = np.float32(10)  # to the cepstra's floor: noise reaches a band's coherence before its level
_CANDIDATES = LONGEST_PERIOD - SHORTEST_PERIOD + 1  # the longest first
_BLOCK = math.gcd(WINDOW, HOP)  # samples; each one's sums serve several windows
_BLOCKS, _NEW_BLOCKS = WINDOW // _BLOCK, HOP // _BLOCK
_UNROLLED = 8
_REWARDS = PERIOD_COST * np.arange(_CANDIDATES, dtype=np.float32)

PERIODICITY = np.dtype(
    [
        ("emphasised", np.float32, LONGEST_PERIOD + _BLOCK),
        ("partial", np.float32, LONGEST_PERIOD + _BLOCK),
        ("products", np.float32, (_BLOCKS, _CANDIDATES)),
        ("energies", np.float32, (_BLOCKS, _CANDIDATES)),
        ("own_energies", np.float32, _BLOCKS),
        ("scores", np.float32, _CANDIDATES),
        # A window's cross-spectrum with that a period before it, and the earlier one's power: by bin and by band.
        ("spectra", np.float32, (2, BINS)),
        ("mels", np.float32, (2, BANDS)),
    ],
    align=True,
)


@kernel
def pitch_period(state: Any, frame: int, samples: np.ndarray) -> int:
    """The lag at which a frame's window correlates best with its past. `samples` begin PAST before it."""
    for block in range(_BLOCKS - _NEW_BLOCKS if frame else 0, _BLOCKS):
        row, sound, source = (frame * _NEW_BLOCKS + block) % _BLOCKS, state.emphasised, samples[block * _BLOCK :]
        for i in range(LONGEST_PERIOD + _BLOCK):
            sound[i] = source[i + 1] - EMPHASIS * source[i]
        state.own_energies[row] = _correlate(sound, state.partial, state.products[row], state.energies[row])

    scores, own_energy = state.scores, LEAST_ENERGY
    for row in range(_BLOCKS):
        own_energy += state.own_energies[row]
    for candidate in range(_CANDIDATES):
        product, energy = np.float32(0), LEAST_ENERGY
        for row in range(_BLOCKS):
            product, energy = product + state.products[row, candidate], energy + state.energies[row, candidate]
        scores[candidate] = product / (math.sqrt(energy) * math.sqrt(own_energy)) + _REWARDS[candidate]
    best, highest = 0, scores[0]
    for candidate in range(_CANDIDATES):
        if scores[candidate] > highest:
            best, highest = candidate, scores[candidate]
    return LONGEST_PERIOD - best


@kernel
def _correlate(sound: np.ndarray, partial: np.ndarray, products: np.ndarray, energies: np.ndarray) -> Float:
    """For each candidate, the product of the sound's last block with an earlier one, and that one's energy.

    Returns the last block's own energy. `partial` is scratch, as long as the sound.
    """
    for start in range(len(sound) - STRIDE * (_UNROLLED - 1)):  # neighbouring candidates share these sums
        energy = np.float32(0)
        for i in range(_UNROLLED):
            energy += sound[start + STRIDE * i] * sound[start + STRIDE * i]
        partial[start] = energy
    own_energy = np.float32(0)
    for candidate in range(_CANDIDATES):
        products[candidate] = energies[candidate] = 0
    for first in range(0, _BLOCK, STRIDE * _UNROLLED):
        past, now = sound[first:], sound[LONGEST_PERIOD + first :]
        factors = now[0], now[2], now[4], now[6], now[8], now[10], now[12], now[14]  # in registers
        for candidate in range(_CANDIDATES):  # the loop that vectorises
            product = products[candidate]
            for i in range(_UNROLLED):
                product += factors[i] * past[candidate + STRIDE * i]
            products[candidate], energies[candidate] = product, energies[candidate] + partial[first:][candidate]
        own_energy += partial[LONGEST_PERIOD + first]
    return own_energy


@kernel
def periodicities(state: Any, mel: np.ndarray, period: int, floor: Float, out: np.ndarray) -> None:
    """Fill `out` (PERIODICITIES,), given the window's own mel spectrum. All fade to 0 near the cepstra's `floor`."""
    cross, earlier, floor = state.mels[0], state.mels[1], FLOOR_RATIO * floor
    for band in range(BANDS):
        earlier[band] = math.sqrt(mel[band] + floor) * math.sqrt(earlier[band] + floor)
        out[band] = cross[band] / earlier[band]
    all_cross = all_power = np.float32(0)
    for band in range(BANDS):
        all_cross, all_power = all_cross + cross[band], all_power + earlier[band]
    out[BANDS] = all_cross / all_power
    out[BANDS + 1] = out[BANDS] * math.log(np.float32(period / MIDDLE_PERIOD))
