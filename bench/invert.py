"""`Model.invert` with full context, beside the faster of ONNX Runtime int8 and torch, features included."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from bench.peers import WholeSound
from bench.report import Row, seconds, side_by_side
from bench.subjects import models, sound
from rtinv.model import Model
from rtinv.units import FRAME_RATE, RATE

_CLIP_S, _TRIAL_S, _HOUR_S = 3, 60, 3600
_TARGET = "≥ 1.3x"

Inverter = Callable[[np.ndarray], object]


def timed(inverter: Inverter, duration_s: int) -> Callable[[], float]:
    return partial(seconds, partial(inverter, sound(duration_s)))


def faster_peer(model: Model, duration_s: int, rounds: int) -> tuple[str, Inverter]:
    whole = WholeSound(model, duration_s * FRAME_RATE)
    peers = ("ONNX Runtime int8", whole.by_onnx), ("torch", whole.by_torch)
    return peers[np.argmin(side_by_side(*(timed(peer, duration_s) for _, peer in peers), rounds=rounds))]


def rows() -> Iterator[Row]:
    for name, model in models().items():
        ours = partial(model.invert, rate=RATE)
        peer_name, peer = faster_peer(model, _CLIP_S, rounds=3)
        mine, theirs = side_by_side(timed(ours, _CLIP_S), timed(peer, _CLIP_S), rounds=31)
        yield Row(f"{name}: invert {_CLIP_S} s with full context", 1000 * mine, "ms", _TARGET, peer_name, 1000 * theirs)

        peer_name, peer = faster_peer(model, _TRIAL_S, rounds=1)  # it takes an hour in the same pieces as a minute
        mine, theirs = timed(ours, _HOUR_S)(), timed(peer, _HOUR_S)()
        yield Row(f"{name}: invert an hour with full context", mine, "s", _TARGET, peer_name, theirs)
