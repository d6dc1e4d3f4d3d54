"""Where targets come from: the built-in sounds, a teacher's recordings, or a pupil's own try."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rtinv.errors import RtinvError
from rtinv.frames import SPEAKING
from rtinv.model import Model
from rtinv.practice.coach import HOLD_FRAMES, Coach, Fence, Target
from rtinv.units import RATE

CALIBRATION = Path(__file__).with_name("targets.json")  # written by `python -m bench.targets`
LONGEST_RECORDING_S, MOST_RECORDINGS = 20, 200
_UNCALIBRATED_MM = 1.5
_STEADY_FRAMES = 10
_AUDIBLE_DB = 25  # below the loudest frame
_TYPED_AS = {"r": "ɹ", "sh": "ʃ", "th": "θ", "oe": "ø"}


class Calibrated(msgspec.Struct):
    """A built-in target, and the share of held-out tokens of each sound that hit it."""

    shape: str  # its name in `Model.shapes`
    example: str
    note: str
    tolerance_mm: float
    fences: dict[str, Fence]
    hold_frames: int = HOLD_FRAMES
    offered: bool = False
    right: dict[str, float] = {}
    errors: dict[str, float] = {}
    others: dict[str, float] = {}


class Calibration(msgspec.Struct):
    model: str
    targets: dict[str, Calibrated]


def calibrated_target(model: Model, label: str, entry: Calibrated) -> Target:
    points = np.concatenate(list(model.shapes[entry.shape].values()))
    fences = tuple(entry.fences.values())
    return Target(label, points, entry.tolerance_mm, fences, entry.hold_frames, entry.example, entry.note)


def built_in_targets(model: Model) -> list[Target]:
    """The sounds that the bundled model tells from their usual errors. Any other model has none."""
    calibration = msgspec.json.decode(CALIBRATION.read_bytes(), type=Calibration)
    entries = calibration.targets.items() if calibration.model == model.identity else ()
    return [calibrated_target(model, label, entry) for label, entry in entries if entry.offered]


def recorded_target(model: Model, label: str, sound: np.ndarray) -> Target:
    """The steadiest tenth of a second of speech in a sound at 16 kHz.

    If that would hit a built-in target, it is guarded against the same errors.
    """
    frames = model.invert(sound, rate=RATE, lookahead_ms=model.description.lookahead_ms)
    audible = (frames.speech > SPEAKING) & (frames.level > frames.level.max() - _AUDIBLE_DB)
    starts = np.flatnonzero(np.convolve(audible, np.ones(_STEADY_FRAMES))[_STEADY_FRAMES - 1 :] == _STEADY_FRAMES)
    if not len(starts):
        raise RtinvError(f"{label}: the recording holds no tenth of a second of speech")
    movement = sliding_window_view(frames.points, _STEADY_FRAMES, axis=0)[starts].var(-1).mean((1, 2))
    steadiest = frames[starts[movement.argmin()] :][:_STEADY_FRAMES]
    points = steadiest.points.mean(0)

    hit = [target for target in built_in_targets(model) if Coach(model, target).judge(steadiest)["hit"].any()]
    if not hit:
        return Target(label, points, _UNCALIBRATED_MM, sound=sound)
    like = min(hit, key=lambda target: np.square(target.points - points).sum())
    fences = tuple(Coach(model, like).fences_around(points))
    return Target(label, points, like.tolerance_mm, fences, like.hold_frames, note=like.note, sound=sound)


def file_target(model: Model, path: Path) -> Target:
    """A recording as a target, labelled by its name."""
    from rtinv.audio.decode import AudioFile, read_audio  # PyAV is slow to import

    with AudioFile(path) as file:
        if any(second == LONGEST_RECORDING_S for second, _ in enumerate(file.blocks(file.rate))):
            raise RtinvError(f"{path} is longer than the {LONGEST_RECORDING_S} s that a target's recording may last")
    label = path.stem.encode(errors="replace").decode()  # a file's name need not be valid text
    return recorded_target(model, unicodedata.normalize("NFC", label), read_audio(path))


def lesson_targets(model: Model, folder: Path) -> list[Target]:
    """A target for each recording in a folder."""
    from rtinv.batch import sounds_in

    if not (paths := sounds_in(folder)):
        raise RtinvError(f"{folder} is not a folder of recordings; a lesson holds files such as red.wav")
    if len(paths) > MOST_RECORDINGS:
        raise RtinvError(f"{folder} holds {len(paths)} recordings, and a lesson may have {MOST_RECORDINGS}")
    seen: dict[str, Path] = {}
    for path in paths:
        if (twin := seen.setdefault(path.stem, path)) != path:
            raise RtinvError(f"{twin} and {path} have the same label; rename one")
    return [file_target(model, path) for path in paths]


def find_target(model: Model, name: str | Path, lesson: Sequence[Target] = ()) -> Target:
    """A lesson's or built-in target by its label, or a recording by its `Path`."""
    if isinstance(name, Path):
        return file_target(model, name)
    known = {target.label: target for target in (*built_in_targets(model), *reversed(lesson))}
    for label in (name, _TYPED_AS.get(name)):
        if label in known:
            return known[label]
    offered = f"choose from {', '.join(known)}" if known else "built-in targets are for the bundled model alone"
    raise RtinvError(f"there is no target {name!r}; {offered}, or give a recording")
