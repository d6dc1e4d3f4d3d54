"""Finds which track and which TextGrid go with which audio."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from rtinv.batch import SOUND_SUFFIXES, sounds_in
from rtinv.files import files_below
from rtinv_trainer import textgrids
from rtinv_trainer.tables import folded
from rtinv_trainer.tracks import FRAME_SUFFIXES, holds_audio, track_suffixes

_VIDEO_SUFFIXES = SOUND_SUFFIXES & {".3gp", ".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".ogv", ".webm", ".wmv"}


class Pair(NamedTuple):
    audio: Path
    track: Path  # a folder, where each frame is a file
    grid: Path | None


def find_pairs(folder: Path, format: str | None, ignored: Iterable[Path]) -> tuple[list[Pair], dict[Path, str]]:
    """The pairs below a folder in natural order, and each file that was left out, with the reason."""
    skipped = {path.resolve() for path in ignored}
    files = [path for path in files_below(folder) if path.resolve() not in skipped]
    suffixes = track_suffixes(format)
    found = (path for path in files if path.suffix.lower() in suffixes)
    tracks = list(dict.fromkeys(path.parent if path.suffix.lower() in FRAME_SUFFIXES else path for path in found))

    left_out: dict[Path, str] = {}
    sounds = _one_for_each_take(sounds_in(folder), left_out)
    stems = {sound.with_suffix("") for sound in sounds}
    sounds += [track for track in tracks if track.with_suffix("") not in stems and holds_audio(track)]
    track_of = _assigned(tracks, sounds, left_out)
    grid_of = _assigned([path for path in files if path.suffix.lower() == textgrids.SUFFIX], sounds, left_out)
    left_out |= {sound: "no track has its name" for sound in sounds if sound not in track_of}
    pairs = [Pair(sound, track, grid_of.get(sound)) for sound, track in track_of.items()]
    return sorted(pairs, key=lambda pair: _naturally(pair.audio)), left_out


def _naturally(path: Path) -> list[str | int]:
    """So that take 10 follows take 9."""
    return [int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"(\d+)", path.as_posix()))]


def _one_for_each_take(sounds: Sequence[Path], left_out: dict[Path, str]) -> list[Path]:
    """Of `take.wav` and `take.avi`, the audio file."""
    chosen: dict[Path, Path] = {}
    for sound in sorted(sounds, key=lambda sound: sound.suffix.lower() in _VIDEO_SUFFIXES):
        if (first := chosen.setdefault(sound.with_suffix(""), sound)) != sound:
            left_out[sound] = f"{first.name} is used instead"
    return list(chosen.values())


def _assigned(files: Sequence[Path], sounds: Sequence[Path], left_out: dict[Path, str]) -> dict[Path, Path]:
    """For each sound, the file whose name contains its stem."""
    by_stem = defaultdict(list)
    for sound in sounds:
        by_stem[folded(sound.stem)].append(sound)
    claims = defaultdict(list)
    for file in files:
        candidates = [sound for stem in _pieces(file) for sound in by_stem.get(stem, ())]
        best = _best({sound: (len(sound.stem), *_nearness(sound, file)) for sound in candidates})
        if len(best) == 1:
            claims[best[0]].append(file)
        else:
            left_out[file] = f"it fits both {best[0]} and {best[1]}" if best else "no audio's name is part of its name"
    assigned = {}
    for sound, rivals in claims.items():
        best = _best({file: (*_nearness(sound, file), -len(file.stem)) for file in rivals})
        if len(best) == 1:
            assigned[sound] = best[0]
        left_out |= {file: f"another file fits {sound.name} as well" for file in rivals if [file] != best}
    return assigned


def _best(merits: dict[Path, tuple[int, ...]]) -> list[Path]:
    greatest = max(merits.values(), default=None)
    return [path for path, merit in merits.items() if merit == greatest]


def _pieces(file: Path) -> set[str]:
    """Every part of a name that splits no number, since take 1 is not in `take12`."""
    name = folded(file.resolve().name if file.is_dir() else file.stem)
    cuts = [at for at in range(len(name) + 1) if not (0 < at < len(name) and name[at - 1 : at + 1].isdigit())]
    return {name[start:stop] for start in cuts for stop in cuts if start < stop}


def _nearness(sound: Path, file: Path) -> tuple[int, int]:
    """Tells speakers apart, whether they are kept as `anna/audio` or as `audio/anna`."""
    folder = file if file.is_dir() else file.parent
    return len({*sound.parents} & {folder, *folder.parents}), len({*sound.parent.parts} & {*folder.parts})
