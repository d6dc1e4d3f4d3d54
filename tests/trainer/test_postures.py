import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from bench.model_card.shapes import crosses, gap
from rtinv.network.walls import confined
from rtinv_trainer.postures import articulation, gestures
from rtinv_trainer.postures.articulation import ANATOMY, PARAMETERS, PARTS, WALLS
from rtinv_trainer.postures.targets import PHONES, trajectory
from rtinv_trainer.postures.teacher import Teacher
from rtinv_trainer.textgrids import Interval


def parts_of(postures):
    contours = confined(WALLS, articulation.contours(postures))
    return dict(zip(PARTS, np.split(contours, np.cumsum(list(PARTS.values()))[:-1], axis=1), strict=True))


def between_vowels(consonant, vowel):
    phones = [Interval(0, 10, vowel), Interval(10, 16, consonant), Interval(16, 26, vowel)]
    sized = gestures.full_sized(0.8 * trajectory(phones, 26))
    return parts_of(gestures.with_closures(sized, gestures.closures_from_transcript(phones, 26)))


@given(arrays(float, (1, len(PARAMETERS)), elements=st.floats(-12, 12)))
def test_no_posture_puts_a_point_of_the_tongue_beyond_the_palate_or_pharynx(posture):
    x, y = parts_of(posture)["tongue"][0].T
    palate, pharynx = ANATOMY["palate"][::-1], ANATOMY["pharynx"]
    assert (y <= np.interp(x, *palate.T)).all()
    assert (x >= np.interp(y, pharynx[:, 1], pharynx[:, 0])).all()


@given(st.floats(-8, 8), st.floats(0, 10), st.floats(0, 12))
def test_a_tip_pressed_on_the_ridge_does_not_cross_itself(forward, up, curled):
    posture = np.zeros((1, len(PARAMETERS)))
    posture[0, [articulation.TIP_X, articulation.BODY_X]] = forward
    posture[0, [articulation.TIP_Y, articulation.APEX_Y]] = up, curled
    tongue = parts_of(posture)["tongue"][0]
    assert not crosses(tongue, tongue)


@pytest.mark.parametrize("vowel", ["IY", "AA", "UW"])
def test_stops_close_and_vowels_do_not(vowel):
    roof = np.vstack([ANATOMY["palate"], parts_of(np.zeros((1, len(PARAMETERS))))["velum"][0]])
    for stop in "TK":
        tongues = between_vowels(stop, vowel)["tongue"]
        assert gap(tongues[10:16], roof) < 0.5 < gap(tongues[:1], roof)
        assert not any(crosses(tongue, tongue) for tongue in tongues)
    lips = between_vowels("P", vowel)
    assert gap(lips["lower_lip"], lips["upper_lip"]) < 0.5 < gap(lips["lower_lip"][:1], lips["upper_lip"][:1])


def test_a_free_articulator_follows_its_neighbours():
    postures = trajectory([Interval(0, 20, "IY"), Interval(20, 30, "B"), Interval(30, 50, "IY")], 50)
    assert np.ptp(postures[:, articulation.BODY_Y]) < 1e-9
    assert postures[25, articulation.LOWER_LIP_Y] > 5


def test_the_teacher_reads_what_its_hidden_states_hold():
    rng = np.random.default_rng(0)
    phones = np.repeat(rng.integers(1, len(PHONES), 300), 20)
    postures = rng.normal(size=(len(PHONES), len(PARAMETERS)))[phones]
    hidden = (np.eye(len(PHONES))[phones] + rng.normal(0, 0.02, (len(phones), len(PHONES))))[::2]
    read, probabilities = Teacher.fit([(hidden, postures, phones)]).read(hidden, len(phones))
    np.testing.assert_allclose(read[10::20], postures[10::20], atol=0.35)
    np.testing.assert_array_equal(probabilities.argmax(1)[10::20], phones[10::20])
