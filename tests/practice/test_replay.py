from functools import cache

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rtinv import Frames
from rtinv.audio.resample import resampled
from rtinv.practice.replay import Take, align, compare
from rtinv.practice.utterances import Utterances


@given(st.integers(1, 7), st.integers(1, 7), st.integers(0, 1000))
def test_alignment_agrees_with_the_plain_recursion(rows, columns, seed):
    cost = np.random.default_rng(seed).random((rows, columns))

    @cache
    def cheapest(row, column):
        before = [
            cheapest(row - up, column - left) for up, left in ((1, 1), (1, 0), (0, 1)) if up <= row and left <= column
        ]
        total, path = min(before, default=(0, ()))
        return total + cost[row, column], (*path, (row, column))

    path = cheapest(rows - 1, columns - 1)[1]
    expected = [min((at for at in path if at[0] == row), key=cost.__getitem__)[1] for row in range(rows)]
    assert align(cost).tolist() == expected


def test_a_slower_teacher_is_brought_into_step(model, speech):
    pupil, teacher = Take.of(model, speech), Take.of(model, np.r_[np.zeros(4800, "f4"), resampled(speech, 15_000)])
    speaking = np.flatnonzero(pupil.frames.speech > 0.5)
    assert np.median(np.abs(compare(model, pupil, teacher).teacher_frame[speaking] - (30 + speaking * 16 / 15))) < 1.5


def test_the_stretch_that_differs_is_found(model, speech):
    teacher = Take.of(model, speech)
    frames, parts = teacher.frames, {name: points.copy() for name, points in teacher.frames.parts.items()}
    parts["tongue"][250:265, :, 0] += 6
    pupil = teacher._replace(frames=Frames.of(parts, seq=frames.seq, speech=frames.speech, level=frames.level))
    comparison = compare(model, pupil, teacher)
    assert abs(comparison.worst.start - 250) <= 2
    assert comparison.hint == "tongue_back"


@given(st.lists(st.tuples(st.integers(10, 300), st.integers(50, 400)), max_size=6), st.integers(1, 100))
def test_each_utterance_comes_with_its_own_sound(spans, step):
    speech = np.concatenate([np.zeros(20), *(np.repeat([1, 0], span) for span in spans)])
    sound = np.repeat(speech, 160).astype("f4") * np.resize(np.float32([0.5, -0.5]), 160 * len(speech))
    frames = Frames.of({"tongue": np.zeros((len(speech), 1, 2))}, seq=range(len(speech)), speech=speech, level=0)
    utterances, ended = Utterances(16000), []
    for start in range(0, len(speech), step):
        utterances.hear(sound[160 * start : 160 * (start + step)], 160 * start)
        ended += utterances.take(frames[start : start + step])
    assert [np.sum(np.abs(one.sound) > 0.25) / 160 for one in ended] == [spoken for spoken, _ in spans]
