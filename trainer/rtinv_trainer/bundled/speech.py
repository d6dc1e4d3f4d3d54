"""Finds a folder's speakers, and labels their takes."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from rich.progress import track
from scipy.ndimage import binary_closing

from rtinv.audio.decode import read_audio
from rtinv.batch import sounds_in
from rtinv.errors import RtinvError
from rtinv.files import written_atomically
from rtinv.units import HOP
from rtinv_trainer.bundled.clip import LABELS, UNKNOWN, Clip
from rtinv_trainer.postures import gestures
from rtinv_trainer.postures.targets import PHONES, SILENCE, trajectory
from rtinv_trainer.postures.teacher import Teacher, hidden_states
from rtinv_trainer.tables import read_records
from rtinv_trainer.textgrids import SUFFIX, Interval, read_tier

_HELD_OUT_EVERY = 10
_ADULT_AGE = 18
_TEACHER_FRAMES = 4000  # from each adult
_SHORTEST_PAUSE_FRAMES = 10
_SURE = 0.8
_SILENCES = {SILENCE.upper(), "SP", "SPN"}


@dataclass
class Take:
    path: Path
    words: list[Interval]
    phones: list[Interval]  # a child's are what was meant, not what was said
    clip: Clip = field(init=False)  # `label_takes` sets it


@dataclass
class Speaker:
    name: str
    child: bool
    held_out: bool
    takes: list[Take]


def find_speakers(folder: Path) -> list[Speaker]:
    """Each folder of sounds with TextGrids is a speaker. Every tenth adult and child is held out of training."""
    grids = {path.with_suffix(""): path for path in folder.rglob("*") if path.suffix.lower() == SUFFIX}
    takes = defaultdict(list)
    for sound in sounds_in(folder):
        if (grid := grids.get(sound.with_suffix(""))) and (take := _read_take(sound, grid)).phones:
            takes[sound.parent].append(take)
    children, speakers = _children(folder / "speakers.csv"), []
    for child in (False, True):
        homes = [home for home in takes if (_speaker_key(home.name) in children) == child]
        for number, home in enumerate(homes, 1):
            speakers.append(Speaker(home.name, child, number % _HELD_OUT_EVERY == 0, takes[home]))
    if all(speaker.child for speaker in speakers):
        raise RtinvError(f"{folder} holds no adult's speech with a TextGrid of the same name beside it")
    return speakers


def _children(table: Path) -> set[str]:
    rows = read_records(table, "speaker", "age") if table.exists() else []
    if odd := [row["age"] for row in rows if row["age"] and not row["age"].isdecimal()]:
        raise RtinvError(f"{table} has the age {odd[0]!r}; give whole years, or nothing for an adult")
    return {_speaker_key(row["speaker"]) for row in rows if row["age"] and int(row["age"]) < _ADULT_AGE}


def _speaker_key(name: str) -> str:
    return name.casefold().lstrip("0")  # a spreadsheet saves speaker 0001 as 1


def _read_take(sound: Path, grid: Path) -> Take:
    def spoken(tier: str) -> list[Interval]:
        plain = (Interval(start, stop, label.upper().rstrip("012")) for start, stop, label in read_tier(grid, tier))
        return [interval for interval in plain if interval.label not in _SILENCES and interval.stop > interval.start]

    take = Take(sound, spoken("words"), spoken("phones"))
    if unknown := {phone.label for phone in take.phones} - set(PHONES):
        raise RtinvError(f"{grid} has the phone {min(unknown)!r}, which is not ARPAbet")
    return take


def label_takes(speakers: list[Speaker], cache: Path) -> None:
    """Fit the teacher to the adults who train, and give every take its clip."""
    takes = [(speaker, take) for speaker in speakers for take in speaker.takes]
    sounds, hidden = {}, {}
    for _, take in track(takes, "Listening"):
        name = f"{hashlib.sha256(take.path.read_bytes()).hexdigest()}.npy"
        sound = np.load(_cached(cache / "sound" / name, _half_precision_sound, take.path))
        sounds[take.path] = sound[: len(sound) // HOP * HOP]
        hidden[take.path] = _cached(cache / "hidden" / name, _hidden_states, take.path)
        if take.phones[-1].stop > len(sound) // HOP + _SHORTEST_PAUSE_FRAMES:
            raise RtinvError(f"{take.path} is shorter than its TextGrid")

    def lessons(speaker: Speaker) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        taught = 0
        for take in speaker.takes:
            if taught < _TEACHER_FRAMES:
                frames = take.phones[-1].stop
                taught += frames
                yield np.load(hidden[take.path]), trajectory(take.phones, frames), _phone_indices(take, frames)

    adults = [speaker for speaker in speakers if not speaker.child and not speaker.held_out]
    teacher = Teacher.fit(lesson for adult in adults for lesson in lessons(adult))
    for speaker, take in track(takes, "Labelling"):
        sound = sounds[take.path]
        take.clip = Clip(
            sound, _labels(take, speaker.child, *teacher.read(np.load(hidden[take.path]), len(sound) // HOP))
        )


def _labels(take: Take, child: bool, postures: np.ndarray, phone_probabilities: np.ndarray) -> np.ndarray:
    labels, phones = np.zeros(len(postures), LABELS), _phone_indices(take, len(postures))
    pause = _SHORTEST_PAUSE_FRAMES
    labels["speech"] = binary_closing(np.pad(phones > 0, pause), np.ones(pause))[pause:-pause]
    if child:  # only the sound says what a child said
        closed = gestures.closures_from_sound(phone_probabilities)
        heard = np.where(phone_probabilities.max(1) > _SURE, phone_probabilities.argmax(1), UNKNOWN)
        labels["phone"] = np.where(phones > 0, heard, phones)
    else:
        closed = gestures.closures_from_transcript(take.phones, len(postures))
        labels["phone"] = phones
    labels["posture"] = gestures.with_closures(gestures.full_sized(postures), closed)
    return labels


def _phone_indices(take: Take, frames: int) -> np.ndarray:
    indices = np.zeros(frames, int)
    for start, stop, phone in take.phones:
        indices[start:stop] = PHONES.index(phone)
    return indices


def _half_precision_sound(path: Path) -> np.ndarray:
    samples = read_audio(path)
    return (samples / (np.abs(samples).max() + 1e-9)).astype(np.float16)


def _hidden_states(path: Path) -> np.ndarray:
    return hidden_states(read_audio(path))


def _cached(path: Path, compute: Callable[[Path], np.ndarray], sound: Path) -> Path:
    if not path.exists():
        with written_atomically(path, overwrite=True) as temporary:
            np.save(temporary, compute(sound))
    return path
