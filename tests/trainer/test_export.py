import json

import numpy as np
import onnxruntime
import pytest
import torch

from rtinv.model_file import Description
from rtinv.network.shape import Shape
from rtinv_trainer.export.onnx_file import export_onnx
from rtinv_trainer.export.step import Step
from rtinv_trainer.network import Chunking
from tests.reference import float_contours
from tests.support import rms, untrained_model
from tests.trainer.lab import rtinv_here


def run_onnx(path, sound):
    """As an app would, from the file alone: each output for every frame."""
    session = onnxruntime.InferenceSession(path)
    facts = {name: json.loads(value) for name, value in session.get_modelmeta().custom_metadata_map.items()}
    state, frames = np.zeros(session.get_inputs()[1].shape, np.float32), []
    for samples in sound.reshape(-1, 160):
        state, *outputs = session.run(None, {"samples": samples, "state": state})
        frames.append(outputs)
    return facts, *map(np.array, zip(*frames[facts["delay_steps"] :], strict=True))


def test_the_bundled_model_gives_the_engine_frames_as_onnx(model, speech, tmp_path, capsys):
    assert rtinv_here(capsys, "export", "-o", tmp_path / "m.onnx")[0] == 0
    # Loud at first, so that the level which the rest is measured against is forgotten midway.
    sound = np.r_[speech[:32_000], 0.05 * np.resize(speech, 160 * 3200)].astype(np.float32) + np.float32(0.01)
    sound[5000] = np.nan
    facts, contours, speaking, phones = run_onnx(tmp_path / "m.onnx", sound)
    engine = model.invert(sound, rate=16_000, lookahead_ms=facts["lookahead_ms"])[: len(contours)]
    assert np.abs(contours - float_contours(model, sound, 16_000, Chunking(1, 2))[: len(contours)]).max() < 0.02
    assert rms(contours[:, :50] - engine.tongue) < 0.1 and rms(speaking[:, 0] - engine.speech) < 0.02
    assert np.mean(np.array(facts["phones"])[phones[:, 0]] == engine.phone) > 0.95
    assert facts["parts"] == model.description.parts and b"rtinv_trainer" not in (tmp_path / "m.onnx").read_bytes()


def test_a_published_variant_with_no_lookahead_does_too(speech, tmp_path):
    model = untrained_model(Description({"tongue": 3}, Shape(16, 16, 16, (16,), (4, 8)), context=11), speech)
    export_onnx(model, tmp_path / "m.onnx", lookahead_ms=0)
    _, contours, speaking = run_onnx(tmp_path / "m.onnx", sound := speech[:32_000])
    assert np.abs(contours - float_contours(model, sound, 16_000, Chunking(1, 0))[: len(contours)]).max() < 0.01
    np.testing.assert_allclose(speaking[:, 0], model.invert(sound, rate=16_000).speech[: len(contours)], atol=0.01)


@pytest.mark.parametrize(("relative", "periodicity"), [(True, False), (True, True), (False, True)])
@pytest.mark.parametrize(("context", "lookahead"), [(1, 0), (2, 1), (3, 7), (7, 2)])
def test_the_step_is_right_from_the_first_frame_at_any_settings(speech, context, lookahead, relative, periodicity):
    description = Description({"tongue": 2}, Shape(8, 8, 4, ()), context, 20, relative, periodicity)
    model, sound = untrained_model(description, speech), speech[8000:16_000]
    step, contours = Step(model, lookahead).eval(), []
    state = torch.zeros(step.state_size)
    for samples in torch.tensor(sound).reshape(-1, 160):
        state, points, _ = step(samples, state)
        contours.append(points.detach().numpy())
    expected = float_contours(model, sound, 16_000, Chunking(1, lookahead))[: 50 - step.delay_steps]
    np.testing.assert_allclose(contours[step.delay_steps :], expected, atol=0.01)
