"""`Stream.push` beside its peers: time for each 10 ms of sound, features included, on one thread."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from bench.peers import OnnxStream, TorchStream, check_onnx_step
from bench.report import Row, seconds, side_by_side
from bench.subjects import models, sound
from rtinv.model import Model
from rtinv.units import FRAME_RATE, HOP, RATE

ONNX = "ONNX Runtime int8"
Push = Callable[[np.ndarray], object]


def back_to_back(push: Push, rate: int = RATE, block: int = HOP, duration_s: float = 0.6) -> float:
    samples = sound(duration_s, rate)
    blocks = np.split(samples, range(block, len(samples), block))
    return 1e6 * seconds(lambda: [push(block) for block in blocks]) / (duration_s * FRAME_RATE)


def paced(push: Push) -> float:
    """Each hop waits for its time, and so finds the caches as a live stream does."""
    start, times = time.perf_counter(), []
    for hop, block in enumerate(sound(0.6).reshape(-1, HOP), 1):
        time.sleep(max(0, start + hop / FRAME_RATE - time.perf_counter()))
        times.append(seconds(partial(push, block)))
    return 1e6 * float(np.median(np.reshape(times, (-1, 6)).mean(1)))  # rtinv's steps repeat in sixes


def ours(model: Model, rate: int = RATE, lookahead: int = 2) -> Push:
    stream = model.stream(rate=rate, lookahead_ms=10 * lookahead)
    return lambda samples: stream.push(samples).tongue


def rows() -> Iterator[Row]:
    for name, model in models().items():
        check_onnx_step(model, sound(4))

        def beside_onnx(work, target, trial, rate=RATE, lookahead=2, name=name, model=model):
            pushes = ours(model, rate, lookahead), OnnxStream(model, rate, lookahead).push
            mine, theirs = side_by_side(*(partial(trial, push) for push in pushes), rounds=9 if trial is paced else 41)
            return Row(f"{name}: {work}", mine, "µs", target, ONNX, theirs)

        yield beside_onnx("hops back to back", "≥ 2.5x", back_to_back)
        yield beside_onnx("hops paced at real time", "≥ 2.5x", paced)
        for block in (128, 4096):
            yield beside_onnx(
                f"48 kHz, blocks of {block}", "≥ 2x", partial(back_to_back, rate=48_000, block=block), 48_000
            )
        for lookahead in (0, 5, 20):
            yield beside_onnx(f"{10 * lookahead} ms of lookahead", "≥ 1.5x", back_to_back, lookahead=lookahead)
        mine, theirs = side_by_side(*(partial(back_to_back, p) for p in (ours(model), TorchStream(model).push)))
        yield Row(f"{name}: hops back to back", mine, "µs", "", "torch and librosa", theirs)
        words = model.engine.network.weights.view(np.uint32)
        [reading] = side_by_side(partial(seconds, words.max), rounds=50)
        yield Row(f"{name}: reading its {words.nbytes / 1e6:.1f} MB of weights once from cache", 1e6 * reading, "µs")
