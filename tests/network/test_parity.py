"""The int8 engine against the float torch network, on every kernel path that this processor can run."""

import os
import subprocess
import sys

import llvmlite.binding
import numpy as np
import pytest
import torch

from rtinv.audio.decode import read_audio
from rtinv.audio.resample import resampled
from rtinv.features.mfcc import features_of
from rtinv.model import BUNDLED_SAMPLE
from rtinv.model_file import Description
from rtinv.network.products import PATH, PATHS
from rtinv.network.shape import Shape
from rtinv_trainer.network import Chunking, Network
from tests.reference import float_contours
from tests.support import rms, untrained_model

CHUNKINGS = [Chunking(1, 2), Chunking(1, 0), Chunking(7, 11), Chunking(3000, 200)]
DESCRIPTIONS = {
    "published": Description({"tongue": 50}, context=11),
    "heads-and-decoder": Description(
        {"tongue": 50}, Shape(40, 48, 32, (30, 30), (16, 64), True), phones=("a", "b", "c")
    ),
    "odd-widths": Description({"tongue": 3, "lip": 1}, Shape(37, 51, 9, (33,), (7,)), context=2, phones=("a", "b")),
    "no-dense": Description({"tongue": 3}, Shape(9, 20, 70, (), speech_head=True), cepstra=30, relative_level=True),
    "stem": Description({"tongue": 3}, Shape(18, 16, 16, (16,), stem=(50, 23)), context=3, periodicity=True),
}


def engine_contours(model, sound, chunking):
    frames = model.invert(sound, rate=16000, chunk_ms=10 * chunking.chunk, lookahead_ms=10 * chunking.lookahead)
    return frames.points


@pytest.mark.parametrize("chunking", CHUNKINGS, ids=str)
def test_the_bundled_model_is_within_a_tenth_of_a_millimetre(model, speech, chunking):
    assert (
        rms((engine_contours(model, speech, chunking) - float_contours(model, speech, 16000, chunking))[:, :50]) < 0.1
    )


def test_so_it_is_on_real_speakers(model, data):
    for path in sorted(data.glob("measured/*/*/*.flac"))[::20]:
        sound, chunking = read_audio(path), CHUNKINGS[0]
        assert (
            rms((engine_contours(model, sound, chunking) - float_contours(model, sound, 16000, chunking))[:, :50]) < 0.1
        )


@pytest.mark.parametrize("name", DESCRIPTIONS)
def test_any_shape_of_network_follows_torch(speech, name):
    model, sound = untrained_model(DESCRIPTIONS[name], speech), speech[4000:24000]
    for chunking in CHUNKINGS:
        expected = float_contours(model, sound, 16000, chunking)
        assert rms(engine_contours(model, sound, chunking) - expected) < min(
            0.1, 0.1 * rms(expected - expected.mean(0))
        )


def test_the_heads_follow_torch(model, speech):
    features = torch.tensor(features_of(model.engine.front, resampled(speech, 16000)))
    expected, frames = (
        Network.of(model)(features[None], CHUNKINGS[0]),
        model.invert(speech, rate=16000, lookahead_ms=20),
    )
    assert rms(frames.speech - expected.speech[0].sigmoid().detach().numpy()) < 0.02
    assert np.mean(frames.phone == np.array(model.description.phones)[expected.phone[0].argmax(1)]) > 0.95


_X86_FEATURES = {"avx-vnni": "+avx2,+fma,+avxvnni", "avx2": "+avx2,+fma", "plain": ""}
_HOST = llvmlite.binding.get_host_cpu_features().flatten().split(",")
LESSER_PATHS = [path.name for path in PATHS if path != PATH and path.needs in (None, *_HOST)]


@pytest.mark.parametrize("path", LESSER_PATHS)
def test_a_lesser_path_is_within_a_tenth_of_a_millimetre(model, tmp_path, path):
    program = (
        "import sys, numpy, rtinv; model = rtinv.load(); print(model.info()['kernel']);"
        "numpy.save(sys.argv[2], model.invert(sys.argv[1], lookahead_ms=20).tongue)"
    )
    processor = {"NUMBA_CPU_NAME": "x86-64" if "+sse2" in _HOST else "generic"}
    processor["NUMBA_CPU_FEATURES"] = _X86_FEATURES[path]
    command = [sys.executable, "-c", program, BUNDLED_SAMPLE, tmp_path / "tongue.npy"]
    assert subprocess.check_output(command, env=os.environ | processor, text=True).strip() == path
    expected = float_contours(model, read_audio(BUNDLED_SAMPLE), 16000, CHUNKINGS[0])[:, :50]
    assert rms(np.load(tmp_path / "tongue.npy") - expected) < 0.1
