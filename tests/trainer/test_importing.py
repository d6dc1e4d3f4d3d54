import os
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rtinv import RtinvError
from rtinv_trainer.corpus.cleaning import cleaned, respaced
from rtinv_trainer.corpus.file import Corpus
from rtinv_trainer.corpus.importing import import_corpus
from rtinv_trainer.corpus.pairing import find_pairs
from rtinv_trainer.corpus.preview import doubts
from rtinv_trainer.corpus.sentences import LONGEST_SENTENCE, sentences_in
from rtinv_trainer.tracks.settings import Settings
from tests.trainer.lab import SENSORS, sensors_for, sound, write_grid, write_sound, write_take, write_track

ROOT_FIRST = [2, 1, 0, 4, 3]  # of SENSORS: the tongue, and then the other parts by name
ARCH = np.stack([-30 * np.cos(np.linspace(0, np.pi, 200)), 30 * np.sin(np.linspace(0, np.pi, 200))], 1)


def imported(folder, **settings):
    """The findings, the closed corpus, and its first take."""
    findings = import_corpus(folder, folder / "c.h5", Settings(**settings))
    with Corpus(folder / "c.h5") as corpus:
        return findings, corpus, corpus.read(corpus.takes[0].span)


def paired(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    pairs, left_out = find_pairs(folder, None, ())
    found = [(str(pair.audio.relative_to(folder)), str(pair.track.relative_to(folder))) for pair in pairs]
    return found, sorted(path.name for path in left_out)


def test_a_track_goes_with_the_longest_stem_that_it_contains(tmp_path):
    names = ["s1.wav", "s1_b.WAV", "s10.wav", "s2.wav", "s2.avi", "x_S1_dlc.csv", "s1_b_ema.CSV", "s10.csv", "s21.csv"]
    pairs, left_out = paired(tmp_path, *names)
    assert pairs == [("s1.wav", "x_S1_dlc.csv"), ("s1_b.WAV", "s1_b_ema.CSV"), ("s10.wav", "s10.csv")]
    assert left_out == ["s2.avi", "s2.wav", "s21.csv"]


@pytest.mark.parametrize("layout", ["{speaker}/{kind}/1.{kind}", "{kind}/{speaker}/1.{kind}"])
def test_speakers_with_the_same_take_names_are_not_mixed(tmp_path, layout):
    pairs = [tuple(layout.format(speaker=speaker, kind=kind) for kind in ("wav", "csv")) for speaker in "ab"]
    assert paired(tmp_path, *np.ravel(pairs)) == (pairs, [])


def test_names_pair_however_their_accents_are_stored(tmp_path):
    assert paired(tmp_path, "zo\xe9.wav", "zoe\u0301.csv") == ([("zo\xe9.wav", "zoe\u0301.csv")], [])


def test_a_tie_is_left_out_rather_than_guessed(tmp_path):
    assert paired(tmp_path, "a/1.wav", "b/1.wav", "c/1.csv") == ([], ["1.csv", "1.wav", "1.wav"])


def test_numbered_sensors_become_a_part_root_first_and_are_not_resampled(tmp_path):
    points = write_take(tmp_path / "s1" / "take")
    _, corpus, take = imported(tmp_path)
    assert corpus.parts == {"tongue": 3, "lower_lip": 1, "upper_lip": 1} and corpus.takes[0].speaker == "s1"
    np.testing.assert_allclose(take.points, points[:, ROOT_FIRST], atol=1e-3)


def test_contours_end_up_as_50_points_in_mm_root_first_at_100_hz(tmp_path):
    rising = ARCH + np.arange(50)[:, None, None] * [0, 0.1]
    rising[::2] = rising[::2, ::-1]
    np.save(tmp_path / "take.npy", rising * [-0.5, -0.5])
    write_sound(tmp_path / "take.wav", sound())
    (tmp_path / "take_palate.csv").write_text("x;y\n0;-20\n5;-21,5\n")
    outlines = {"palate": str(tmp_path / "take_palate.csv")}
    _, corpus, take = imported(tmp_path, rate=50, scale=2, x="backward", y="down", outlines=outlines)
    expected = respaced(ARCH[None]) + (np.arange(1, 100)[:, None, None] - 1) * [0, 0.05]
    np.testing.assert_allclose(take.points[1:], expected, atol=1e-3)
    assert corpus.anatomy == {"palate": [(0, 40), (-10, 43)]}


def test_short_gaps_are_filled_and_long_ones_and_outliers_are_masked(tmp_path):
    points = sensors_for(sound())
    spoilt = points.copy()
    spoilt[10:13, 0], spoilt[30:50, 0], spoilt[70, 0] = np.nan, np.nan, 15
    write_take(tmp_path / "take")
    write_track(tmp_path / "take.csv", spoilt)
    findings, _, take = imported(tmp_path)
    assert findings.frames == {"filled": 3, "gap": 20, "outlier": 1}
    assert np.flatnonzero(np.isnan(take.points[:, 2, 0])).tolist() == [*range(30, 50), 70]
    np.testing.assert_allclose(take.points[11, 2], points[[9, 13], 0].mean(0), atol=1e-3)
    assert np.isfinite(take.points[:, :2]).all()


def test_an_offset_moves_the_track_and_unequal_lengths_are_reported(tmp_path):
    points = write_take(tmp_path / "take")
    findings, _, take = imported(tmp_path, offset_ms=-200)
    np.testing.assert_allclose(take.points[:80], points[20:, ROOT_FIRST], atol=1e-3)
    assert np.isnan(take.points[80:]).all()
    assert findings.unequal == {tmp_path / "take.csv": pytest.approx((1, 0.79))}


@given(st.floats(20, 500), st.floats(-0.05, 0.05))
def test_a_steady_movement_is_the_same_at_any_rate(rate, start):
    times = start + np.arange(int(rate)) / rate
    points = cleaned(times, np.tile(30 * times[:, None, None], 2), 100, 0.05, 5).points
    np.testing.assert_allclose(points[5:85, 0, 0], 0.3 * np.arange(5, 85), atol=1e-6)


@given(st.lists(st.integers(1, 3000), max_size=20), st.integers(0, 200))
def test_sentences_hold_the_speech_in_order_and_are_never_too_long(runs, pause):
    speech = np.repeat(np.arange(len(runs)) % 2 == 1, np.array(runs, int) + 20)
    covered = np.zeros(len(speech), int)
    for span in sentences_in(speech, pause):
        assert 0 <= span.start < span.stop <= len(speech) and span.frames <= LONGEST_SENTENCE + 10
        covered[span.start : span.stop] += 1
    assert (covered[speech] == 1).all() and (covered <= 1).all()


@pytest.mark.parametrize("labelled", [False, True])
def test_a_long_take_is_cut_between_sentences_but_not_inside_them(tmp_path, labelled):
    tone, second = 0.1 * np.sin(np.arange(16_000)), np.zeros(16_000)
    write_sound(tmp_path / "take.wav", np.r_[second, tone, second[:3200], tone, second, tone])
    write_track(tmp_path / "take.csv", sensors_for(sound(frames=520)))
    if labelled:
        phones = [(1, 2, "a"), (2.2, 3.2, "i"), (3.2, 4.2, "Pause"), (4.2, 5.2, "a")]
        write_grid(tmp_path / "take.TextGrid", phones, 5.2, tier="segments")
    _, corpus, _ = imported(tmp_path, tier="segments", silences=("pause",))
    np.testing.assert_allclose(corpus.takes[0].sentences, [(95, 325), (415, 520)], atol=2)
    assert corpus.phones == (("sil", "a", "i") if labelled else ())


@pytest.mark.parametrize(
    ("settings", "doubt"), [({"x": "backward"}, "--x"), ({"y": "down"}, "--y"), ({"scale": 0.1}, "--scale"), ({}, None)]
)
def test_a_mirrored_or_misscaled_import_is_doubted(tmp_path, settings, doubt):
    write_take(tmp_path / "take")
    imported(tmp_path, **settings)
    with Corpus(tmp_path / "c.h5") as corpus:
        assert [doubt in found for found in doubts(corpus)] == ([True] if doubt else [])


def lose_a_sensor(path, points):
    points[:, 1] = np.nan
    write_track(path, points)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lose_a_sensor, "b.csv: tongue sensor 2 of 3, from the back, is lost throughout"),
        (
            lambda path, points: write_track(path, points[:, 1:], list(SENSORS)[1:]),
            "b.csv has the points .* but .*a.csv",
        ),
        (lambda path, _: write_sound(path.with_suffix(".wav"), np.zeros(16_000)), "b.wav has no speech"),
    ],
)
def test_a_bad_take_stops_the_import_unless_it_may_be_skipped(tmp_path, spoil, cause):
    write_take(tmp_path / "a")
    spoil(tmp_path / "b.csv", write_take(tmp_path / "b"))
    with pytest.raises(RtinvError, match=cause):
        imported(tmp_path)
    assert not list(tmp_path.glob("*.h5"))
    findings, corpus, _ = imported(tmp_path, skip_bad=True)
    assert [take.name for take in corpus.takes] == ["a"] and list(findings.left_out) == [tmp_path / "b.csv"]


def test_a_part_that_no_model_could_have_is_refused_on_import(tmp_path):
    write_track(tmp_path / "take.csv", write_take(tmp_path / "take")[:, :2], ["tongue", "level"])
    with pytest.raises(RtinvError, match=r"take\.csv.*may not be named level"):
        imported(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_an_old_archive_left_in_latin_1_is_imported(tmp_path):
    write_take(tmp_path / "s1" / "take")
    (tmp_path / "s1").rename(tmp_path / os.fsdecode(b"zo\xe9"))
    assert imported(tmp_path)[1].takes[0].name == "zo\ufffd/take"


def test_an_mview_file_brings_its_own_audio(data, tmp_path):
    (tmp_path / "take.mat").symlink_to(data / "formats/tracks/mview/JW12_TP007.mat")
    _, corpus, take = imported(tmp_path)
    assert corpus.parts["tongue"] == 4 and len(take) == 1115 and 0.01 < np.abs(take.audio).max() <= 1


def test_a_corpus_that_is_cut_short_is_refused_by_name(tmp_path):
    write_take(tmp_path / "take")
    imported(tmp_path)
    (tmp_path / "short.h5").write_bytes((tmp_path / "c.h5").read_bytes()[:50_000])
    with pytest.raises(RtinvError, match=r"short\.h5 is not an rtinv corpus, or is cut short"):
        Corpus(tmp_path / "short.h5")
