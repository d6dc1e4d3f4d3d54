import shutil

import librosa
import numpy as np
import pytest
import torch
from scipy.signal import iirpeak, lfilter, welch

import rtinv
from rtinv import RtinvError
from rtinv.cli import main
from rtinv_trainer.bundled.clip import Clip
from rtinv_trainer.bundled.edits import hoarse
from rtinv_trainer.bundled.prosody import restyled
from rtinv_trainer.bundled.scenes import FIRST_WORD_FRAMES, Scenes
from rtinv_trainer.bundled.speech import find_speakers, label_takes
from rtinv_trainer.bundled.student import first_shown, still_for
from rtinv_trainer.conditions import Conditions, speech_level
from rtinv_trainer.postures.targets import PHONES
from tests.trainer.lab import rtinv_here


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory):
    """Two adults and a child. Labelling them downloads the teacher's encoder."""
    folder = tmp_path_factory.mktemp("speech")
    for speaker in ("librispeech/121", "librispeech/61", "children/0001"):
        (folder / speaker).mkdir(parents=True)
        for path in sorted((data / "speech" / speaker).iterdir())[:6]:
            shutil.copyfile(path, folder / speaker / path.name)
    (folder / "speakers.csv").write_text("My speakers\n\nSpeaker;Age\n1;6\n121;\n61;40\n")
    return folder


def labelled(folder):
    speakers = find_speakers(folder)
    label_takes(speakers, folder / "work")
    return {speaker.name: speaker for speaker in speakers}


def test_a_childs_transcript_gives_no_phone_and_no_closure(folder):
    speakers = find_speakers(folder)
    assert {speaker.name: speaker.child for speaker in speakers} == {"121": False, "61": False, "0001": True}
    child = speakers[-1].takes[0]
    child.phones = [phone._replace(label="P") for phone in child.phones]
    label_takes(speakers, folder / "work")
    np.testing.assert_array_equal(child.clip.labels, labelled(folder)["0001"].takes[0].clip.labels)


@pytest.mark.parametrize("frames", [FIRST_WORD_FRAMES, 400])
def test_scenes_are_seeded_and_whole(folder, frames):
    speakers = list(labelled(folder).values())
    scenes = Scenes(speakers, Conditions(voices=[take.clip.samples for take in speakers[0].takes]))
    for seed in range(30):
        scene, again = (scenes.draw(np.random.default_rng(seed), frames) for _ in range(2))
        assert scene.samples.shape == (frames * 160,)
        assert np.abs(scene.samples).max() < 100
        assert np.abs(scene.labels["posture"]).max() < 40
        np.testing.assert_array_equal(scene.samples, again.samples)


@pytest.fixture
def vowel():
    """At 125 Hz, with one formant at 950 Hz."""
    pulses = (np.arange(16_000) % 128 == 0).astype(np.float32)
    return Clip(lfilter(*iirpeak(950, 6, fs=16_000), pulses).astype(np.float32), Clip.silence(100).labels)


def formant_hz(clip):
    hz, power = welch(clip.samples, 16_000)
    return hz[power.argmax()]


@pytest.mark.parametrize(("pitch", "slowing"), [(0.85, 1), (1, 1.5), (1.9, 1.2)])
def test_a_restyled_voice_has_another_pitch_and_pace_and_the_same_formants(vowel, pitch, slowing):
    vowel.labels["phone"], vowel.labels["posture"][:, 0] = PHONES.index("AA"), np.arange(100)
    changed = restyled(vowel, np.full(100, pitch), slowing)

    assert len(changed) == pytest.approx(100 * slowing, abs=5)
    assert changed.labels["posture"][60, 0] == pytest.approx(60 / slowing, abs=1)
    assert np.median(librosa.yin(changed.samples, fmin=70, fmax=400, sr=16_000)) == pytest.approx(125 * pitch, rel=0.02)
    assert formant_hz(changed) == pytest.approx(950, abs=70)


@pytest.mark.parametrize("breath_share", [0.3, 1])
def test_a_hoarse_voice_is_less_periodic_with_the_same_power_and_formants(vowel, breath_share):
    changed = hoarse(np.random.default_rng(0), vowel, breath_share)
    assert np.corrcoef(changed.samples[256:], changed.samples[:-256])[0, 1] == pytest.approx(1 - breath_share, abs=0.15)
    assert changed.samples.std() == pytest.approx(vowel.samples.std(), rel=0.1)
    assert formant_hz(changed) == pytest.approx(950, abs=70)


@pytest.mark.parametrize("gain", [1e-3, 1])
def test_a_crowd_is_well_below_the_speaker_at_any_level(speech, gain):
    conditions, near = Conditions(voices=[speech[::-1]]), gain * speech
    crowds = [conditions.in_crowd(np.random.default_rng(seed), near) - near for seed in range(20)]
    below_db = 20 * np.log10(speech_level(near) / np.std(crowds, axis=1))
    assert below_db.min() >= 7
    assert np.median(below_db) == pytest.approx(11, abs=2)


def test_a_held_sound_is_asked_to_look_as_it_did_at_first():
    labels, shown = Clip.silence(200).labels, np.arange(200.0)[:, None]
    labels["held"][10:150], labels["posture"][10:100], labels["posture"][100:150, 0] = 1, 3, np.arange(50)
    moment = first_shown(torch.tensor(shown), torch.arange(200), {"still_for": torch.tensor(still_for(labels))})
    settled = moment[:, 0].numpy()
    np.testing.assert_array_equal(np.flatnonzero(~np.isnan(settled)), range(50, 100))  # and not in the glide
    np.testing.assert_array_equal(settled[50:100], shown[10:50].mean())


def test_one_command_builds_a_model_like_the_bundled_one(model, data, folder, speech):
    places = ["--noise", data / "noise", "--rooms", data / "rooms", "--work", folder / "work", "-o", folder / "m"]
    assert main(["bundle", str(folder), "--steps", "2", *map(str, places)]) == 0
    built = rtinv.load(folder / "m")
    for field in ("parts", "network", "cepstra", "periodicity", "phones", "anatomy", "landmarks"):
        assert getattr(built.description, field) == getattr(model.description, field)
    assert np.ptp(built.invert(speech, rate=16000).tongue, axis=0).max() > 0


def test_a_batch_beyond_the_limit_is_refused_at_once(tmp_path, capsys):
    status, _, errors = rtinv_here(capsys, "bundle", tmp_path, "--batch", 65537, "-o", tmp_path / "m")
    assert status != 0
    assert "up to 65536 frames" in errors


def test_a_folder_without_textgrids_is_refused(tmp_path):
    with pytest.raises(RtinvError, match="TextGrid"):
        find_speakers(tmp_path)
