"""Makes up for what a linear teacher lacks: full-sized movements, and closures that close."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, grey_dilation

from rtinv.network.walls import ROOF, WALL_GRID
from rtinv_trainer.postures import articulation as model
from rtinv_trainer.postures.targets import PHONES
from rtinv_trainer.textgrids import Interval

_GAINS = np.array([1.7, 1.4, 1.7, 1.6, 1.7, 1.6, 1.25, 1.25, 1.25, 1.2, 1.0])
_TIP_FOLLOWS_BODY = 0.28  # the targets move each point alone, but a body that rises takes the blade along
_NARROWEST_MM = 1.5  # how near the palate a tongue comes with no closure
# How far beyond contact each closure aims, so that a network in doubt still makes it.
_PRESSURES_MM = np.array([4.0, 5.5, 6.0, 3.0])
_APEX_SHARE = 0.8  # of a closure at the ridge; the blade behind it does the rest
_ONSET_FRAMES = 2.5
_SURE = 0.5

_APEX = (model.BEHIND_TIP_MM >= 0) & (model.BEHIND_TIP_MM <= 3)
_TIP = (model.BEHIND_TIP_MM >= 0) & (model.BEHIND_TIP_MM <= 12)
_BODY = (model.BEHIND_TIP_MM >= 22) & (model.BEHIND_TIP_MM <= 38)
_DORSUM = (model.BEHIND_TIP_MM >= 40) & (model.BEHIND_TIP_MM <= 62)
# The columns of a closure array, with the phones that make each.
CLOSURES = {"tip": ("T", "D", "N"), "dorsum": ("K", "G", "NG"), "lips": ("P", "B", "M"), "velum": ("M", "N", "NG")}
_BURSTS = ("P", "T", "K")


def closures_from_transcript(phones: list[Interval], frames: int) -> np.ndarray:
    """(frames, closures): whether each is made."""
    closed = np.zeros((frames, len(CLOSURES)), bool)
    for start, stop, phone in phones:
        length = stop - start
        release = start + round(length * (0.6 if phone in _BURSTS else 0.8))
        closed[start + length // 5 : max(release, start + 1)] |= [phone in makers for makers in CLOSURES.values()]
    return closed


def closures_from_sound(phone_probabilities: np.ndarray) -> np.ndarray:
    """As `closures_from_transcript`, for speakers whose transcript gives what was meant."""
    makers = np.array([[phone in makers for makers in CLOSURES.values()] for phone in PHONES])
    return gaussian_filter1d(phone_probabilities @ makers, 1.5, axis=0) > _SURE


def full_sized(postures: np.ndarray) -> np.ndarray:
    """The teacher's postures at the size of real movements, yet clear of the palate."""
    postures = postures * _GAINS
    postures[:, model.TIP_Y] += _TIP_FOLLOWS_BODY * postures[:, model.BODY_Y]
    for region, height, narrowest_mm in (
        (_DORSUM, model.DORSUM_Y, _NARROWEST_MM),
        (_BODY, model.BODY_Y, _NARROWEST_MM),
        (_TIP, model.TIP_Y, 0.0),
    ):
        postures[:, height] -= np.logaddexp(0, narrowest_mm - _gap_mm(postures, region))
    return postures


def with_closures(postures: np.ndarray, closed: np.ndarray) -> np.ndarray:
    """Press each articulator home where `closed` says, easing in and out."""
    easing = -0.5 * (np.arange(-8, 9) / _ONSET_FRAMES)[:, None] ** 2
    effort = np.exp(grey_dilation(np.where(closed, 0.0, -50.0), structure=easing, mode="nearest"))
    gaps_mm = [
        _gap_mm(postures, _APEX),
        _gap_mm(postures, _DORSUM),
        model.LIPS_CLOSED_MM - postures[:, model.LOWER_LIP_Y],
        model.VELUM_LOWERED_MM - postures[:, model.VELUM],
    ]
    tip, dorsum, lips, velum = (effort * np.maximum(np.column_stack(gaps_mm) + _PRESSURES_MM, 0)).T
    postures = postures.copy()
    postures[:, [model.APEX_Y, model.TIP_Y]] += tip[:, None] * [_APEX_SHARE, 1 - _APEX_SHARE]
    postures[:, [model.DORSUM_Y, model.BODY_Y]] += dorsum[:, None] * [1, 0.4]
    postures[:, [model.LOWER_LIP_Y, model.VELUM]] += np.c_[lips, velum]
    return postures


def _gap_mm(postures: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The least height between a region of the tongue and the roof of the mouth; negative beyond it."""
    points = np.flatnonzero(region)
    x, y = (model.NEUTRAL[points, axis] + postures @ model.MOTION[points, axis].T for axis in (0, 1))
    return (np.interp(x, WALL_GRID, model.WALLS.profiles[ROOF]) - y).min(1)
