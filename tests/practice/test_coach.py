from itertools import pairwise

import msgspec
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from rtinv import Frames, RtinvError
from rtinv.practice import Coach, built_in_targets, find_target, lesson_targets, recorded_target
from rtinv.practice.coach import HOLD_FRAMES
from rtinv.practice.hints import read_hints
from rtinv.practice.targets import CALIBRATION, Calibration
from tests.practice.sounds import real_vowels, sensor_model


@pytest.fixture(scope="module")
def frames(model, speech):
    return model.invert(speech, rate=16000, lookahead_ms=20)


def held(shape, seq=range(10), speech=1.0):
    parts = {name: np.repeat(points[None], len(seq), axis=0) for name, points in shape.items()}
    return Frames.of(parts, seq=seq, speech=speech, level=-20)


def judged(model, label, frames):
    return Coach(model, find_target(model, label)).judge(frames)


def test_the_calibration_is_this_models_and_offers_only_what_passed(model):
    calibration = msgspec.json.decode(CALIBRATION.read_bytes(), type=Calibration)
    assert calibration.model == model.identity, "run: python -m bench.targets"
    assert {target.label for target in built_in_targets(model)} >= set("iayɹs")
    for target in built_in_targets(model):
        entry = calibration.targets[target.label]
        assert min(entry.right.values()) >= 0.8 and max(entry.errors.values()) <= 0.1
        assert {fence.hint for fence in target.fences} | {target.note or "good"} <= read_hints().keys()


def test_a_hit_must_be_held_unbroken_and_spoken(model):
    shape = model.shapes["S"]
    verdicts = judged(model, "s", held(shape))
    assert verdicts["hint"].tolist() == ["hold"] * (HOLD_FRAMES - 1) + ["good"] * (11 - HOLD_FRAMES)
    assert (verdicts["hit"] == (verdicts["hint"] == "good")).all()
    assert not judged(model, "s", held(shape, seq=[0, 1, 2, 3, 50, 51, 52, 53]))["hit"].any()
    assert set(judged(model, "s", held(shape, speech=0.0))["hint"]) == {"speak"}


@pytest.mark.parametrize(
    ("label", "errors"), [("r", ["W", "L"]), ("s", ["TH", "SH"]), ("y", ["i", "IY", "u"]), ("i", ["IH", "y", "a"])]
)
def test_a_usual_error_does_not_score(model, label, errors):
    assert not any(judged(model, label, held(model.shapes[error]))["hit"].any() for error in errors)


@pytest.mark.parametrize(
    ("shift_mm", "hint"), [((6, 0), "tongue_back"), ((-6, 0), "tongue_forward"), ((0, -6), "tongue_up")]
)
def test_the_hint_undoes_the_difference(model, shift_mm, hint):
    shape = model.shapes["R"]
    verdict = judged(model, "r", held(shape | {"tongue": shape["tongue"] + shift_mm}))[-1]
    assert verdict["hint"] == hint
    assert verdict["distance"] == pytest.approx(np.sqrt(50 * 36 / (2 * 76)), abs=1e-3)  # 50 of 76 points moved


def test_a_real_i_said_for_y_gets_the_hint_about_the_lips(model, data):
    verdicts = judged(model, "y", model.invert(real_vowels(data, "IY", 10), rate=16000, lookahead_ms=20))
    hints = verdicts["hint"][verdicts["hint"] != "speak"]
    assert not verdicts["hit"].any()
    assert np.mean(hints == "round_lips") > 0.7


@given(st.lists(st.integers(0, 600), max_size=20))
def test_any_cutting_gives_the_same_verdicts(model, frames, cuts):
    coach, edges = Coach(model, find_target(model, "s")), [0, *sorted(cuts), len(frames)]
    pieces = np.concatenate([coach.judge(frames[start:stop]) for start, stop in pairwise(edges)])
    whole = judged(model, "s", frames)
    assert pieces[["hint", "hit"]].tolist() == whole[["hint", "hit"]].tolist()


def test_a_recording_is_hit_by_itself_and_keeps_out_the_same_errors(model, data):
    hiss = real_vowels(data, "S", 1)
    target = recorded_target(model, "hiss", hiss)
    assert Coach(model, target).judge(model.invert(hiss, rate=16000, lookahead_ms=20))["hit"].any()
    assert not Coach(model, target).judge(held(model.shapes["TH"]))["hit"].any()
    assert target.note == "unseen_s"


def test_a_lesson_is_labelled_by_its_files_and_comes_before_the_built_in_sounds(model, speech, tmp_path):
    for name in ("s.WAV", "café.flac"):
        soundfile.write(tmp_path / name, speech[:24000], 16000)
    lesson = lesson_targets(model, tmp_path)
    assert [target.label for target in lesson] == ["café", "s"]
    assert find_target(model, "s", lesson) is lesson[1]


@pytest.mark.parametrize(
    ("seconds", "gain", "name", "cause"),
    [(1, 0, "b.wav", "b: the recording holds no"), (21, 1, "b.wav", "longer than"), (1, 1, "a.flac", "same label")],
)
def test_a_bad_lesson_names_its_fault(model, speech, tmp_path, seconds, gain, name, cause):
    soundfile.write(tmp_path / "a.wav", speech, 16000)
    soundfile.write(tmp_path / name, gain * np.resize(speech, 16000 * seconds), 16000)
    with pytest.raises(RtinvError, match=cause):
        lesson_targets(model, tmp_path)


def test_another_model_has_no_built_in_targets_but_takes_recordings(model, speech):
    other = sensor_model(model)
    with pytest.raises(RtinvError, match="bundled model alone"):
        find_target(other, "i")
    coach = Coach(other, recorded_target(other, "sample", speech))
    assert coach.judge(other.invert(speech, rate=16000, lookahead_ms=20))["hit"].any()
