import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy

import rtinv
from rtinv import RtinvError
from rtinv.model import BUNDLED_MODEL, BUNDLED_SAMPLE
from tests.support import assert_same_frames


def test_a_saved_or_pickled_model_gives_the_same_frames(model, speech, tmp_path):
    model.save(tmp_path / "mine.safetensors")
    for copy in (rtinv.load(tmp_path / "mine.safetensors"), pickle.loads(pickle.dumps(model))):
        assert copy.identity == model.identity
        assert_same_frames(copy.invert(speech, rate=16000), model.invert(speech, rate=16000))
    with pytest.raises(RtinvError, match="exists already"):
        model.save(tmp_path / "mine.safetensors")


def test_full_context_is_the_longest_chunk(model, speech):
    for sound in (speech, np.tile(speech, 7)):
        longest = model.invert(sound, rate=16000, chunk_ms=30_000, lookahead_ms=2000)
        assert_same_frames(model.invert(sound, rate=16000), longest)


def test_a_file_brings_its_rate_and_samples_need_one(model, speech):
    assert len(model.invert(BUNDLED_SAMPLE)) == 1 + len(speech) // 160
    with pytest.raises(RtinvError, match="rate"):
        model.invert(speech)
    with pytest.raises(RtinvError, match="rate"):
        model.invert(BUNDLED_SAMPLE, rate=8000)


def described(**changes):
    return lambda _, metadata: metadata.update(description=json.dumps(json.loads(metadata["description"]) | changes))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda _, metadata: metadata.clear(), "not an rtinv file"),
        (lambda _, metadata: metadata.update(kind="basis"), "is an rtinv basis"),
        (lambda _, metadata: metadata.update(version="2"), "upgrade"),
        (lambda _, metadata: metadata.update(description="{"), "description"),
        (lambda tensors, _: tensors.pop("network.input.bias"), "input.bias is missing"),
        (lambda tensors, _: tensors.update(mel_filters=np.zeros((40, 9), "f4")), "mel_filters"),
        (lambda tensors, _: tensors.update(feature_sd=tensors["feature_sd"] * 1e-30), "SDs above zero"),
        (lambda tensors, _: tensors.update(feature_mean=tensors["feature_mean"] * np.nan), "NaN"),
        (described(context=99), "context"),
        (described(network={"forward": 10**9}), "forward"),
        (described(parts={"tongue": 51}), "description needs"),
        (described(parts={"a/b": 1}), "parts"),
        (described(parts={"jaw": 118}), "no tongue"),
        (described(phones=["a" * 10**6]), "phones"),
        (described(anatomy={"palate": [[0, 1e300]]}), "anatomy"),
        (described(landmarks={"tip": 50}), "landmark"),
    ],
)
def test_a_damaged_model_is_refused_by_name(model, tmp_path, damage, cause):
    with safetensors.safe_open(BUNDLED_MODEL, "numpy") as file:
        tensors, metadata = dict(model.tensors), file.metadata()
    damage(tensors, metadata)
    safetensors.numpy.save_file(tensors, tmp_path / "bad.safetensors", metadata or None)
    with pytest.raises(RtinvError, match=f"bad.safetensors.*{cause}"):
        rtinv.load(tmp_path / "bad.safetensors")


@pytest.mark.parametrize("size", [0, 5, 100, 100_000, -1])
def test_a_model_cut_short_is_refused(tmp_path, size):
    (tmp_path / "cut.safetensors").write_bytes(BUNDLED_MODEL.read_bytes()[:size])
    with pytest.raises(RtinvError, match="cut short"):
        rtinv.load(tmp_path / "cut.safetensors")


def test_the_engine_imports_neither_torch_nor_librosa():
    program = f"import sys, rtinv, rtinv.cli.live; rtinv.load().invert({str(BUNDLED_SAMPLE)!r}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "numba" in modules
    assert not {"torch", "librosa", "rtinv_trainer"} & set(modules)
