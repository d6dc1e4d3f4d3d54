"""`Model.invert` with full context, beside the faster of ONNX Runtime int8 and torch, features included."""

from collections.abc import Iterator
from functools import partial

from bench.peers import WholeSound
from bench.report import Row, seconds, side_by_side
from bench.subjects import models, sound
from rtinv.units import FRAME_RATE, RATE


def rows() -> Iterator[Row]:
    for name, model in models().items():
        for duration_s, rounds in ((3, 15), (120, 2)):
            samples, peers = sound(duration_s), WholeSound(model, duration_s * FRAME_RATE)
            inverters = partial(model.invert, rate=RATE), peers.by_onnx, peers.by_torch
            mine, onnx, torch = side_by_side(*(partial(seconds, partial(f, samples)) for f in inverters), rounds=rounds)
            best, peer = min((onnx, "ONNX Runtime int8"), (torch, "torch"))
            yield Row(
                f"{name}: invert {duration_s} s with full context", 1000 * mine, "ms", "≥ 1.3x", peer, 1000 * best
            )
