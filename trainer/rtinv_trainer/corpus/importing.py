"""Turns a folder of audio, tracks and TextGrids into a corpus file."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rtinv.errors import RtinvError
from rtinv.files import name_below, written_atomically
from rtinv.hdf5_files import new_hdf5
from rtinv.model_file import Description, within_limits
from rtinv.units import FRAME_RATE, HOP, HOP_MS
from rtinv_trainer.corpus.cleaning import Cleaned, cleaned, respaced, root_first, running_like
from rtinv_trainer.corpus.file import SILENCE, UNLABELLED, CorpusWriter, Excerpt, Span
from rtinv_trainer.corpus.pairing import Pair, find_pairs
from rtinv_trainer.corpus.sentences import sentences_in, speech_by_level
from rtinv_trainer.progress import shown
from rtinv_trainer.tables import folded
from rtinv_trainer.textgrids import read_tier
from rtinv_trainer.tracks import read_sound, read_track
from rtinv_trainer.tracks.outline import outline_file, read_outline
from rtinv_trainer.tracks.settings import Settings
from rtinv_trainer.tracks.track import Axes, Track

_TOLERATED_S = 0.1  # between the ends of a take's audio and of its track


@dataclass
class Findings:
    """What the user should know of an import."""

    left_out: dict[Path, str]
    unequal: dict[Path, tuple[float, float]] = field(default_factory=dict)  # the ends of audio and track, in seconds
    frames: Counter[str] = field(default_factory=Counter)  # that were filled, in a gap, or outliers, in any part
    labelled: int = 0  # takes with a TextGrid


def import_corpus(folder: Path, output: Path, settings: Settings) -> Findings:
    if not folder.is_dir():
        raise RtinvError(f"{folder} is not a folder")
    outlines = {name: read_outline(source) for name, source in settings.outlines.items()}
    outline_files = [path for path, variable in map(outline_file, settings.outlines.values()) if not variable]
    pairs, left_out = find_pairs(folder, settings.format, outline_files)
    importer = _Importer(settings, Findings(left_out))
    with written_atomically(output) as temporary, new_hdf5(temporary) as file:
        writer = CorpusWriter(file)
        for pair in shown(pairs, "Importing"):
            try:
                writer.add(name_below(pair.audio.with_suffix(""), folder), *importer.take(pair))
            except RtinvError as error:
                if not settings.skip_bad:
                    raise
                left_out[pair.track] = str(error).removeprefix(str(pair.track)).lstrip(":, ")
        if not writer.takes:
            example = next((f"{path}: {why}" for path, why in left_out.items()), "it holds neither")
            raise RtinvError(f"{folder} has no usable pair of audio and track ({example})")
        anatomy = {name: importer.axes.to_mm(points) for name, points in outlines.items()}
        writer.finish(importer.parts, list(importer.phones), anatomy)
    return importer.findings


class _Importer:
    """Reads one take after another, and holds each to the parts and directions of the first."""

    def __init__(self, settings: Settings, findings: Findings) -> None:
        self.findings, self.axes = findings, Axes()
        self.parts: dict[str, int] = {}
        self.phones: dict[str, int] = {}
        self._settings, self._first = settings, Path()
        self._examples: dict[str, np.ndarray] = {}

    def take(self, pair: Pair) -> tuple[Excerpt, list[Span]]:
        track, audio = read_track(pair.track, self._settings), read_sound(pair.audio, self._settings)
        frames = len(audio) // HOP
        if not frames:
            raise RtinvError(f"{pair.audio} is shorter than one frame")
        audio, offset_ms = audio[: frames * HOP], self._settings.offset_ms
        times = track.times + track.start_s + (offset_ms or 0) / 1000
        parts = self._parts_in_mm(pair.track, track)
        pieces = [self._cleaned(times, piece, frames) for piece in _pieces(pair.track, parts, track.contours)]
        points = np.concatenate([piece.points for piece in pieces], axis=1)

        phone, speech = self._labels(pair.grid, frames) if pair.grid else (None, speech_by_level(audio))
        measured = np.isfinite(points[:, : parts["tongue"].shape[1]]).all((1, 2))
        spoken = sentences_in(speech, self._settings.pause_ms / HOP_MS)
        if not (sentences := [span for span in spoken if measured[span.start : span.stop].any()]):
            cause = "has no speech" if not spoken else f"has no speech while {pair.track} has a tongue"
            raise RtinvError(f"{pair.audio} {cause}; check the track's rate, scale and offset")

        if not self.parts:
            self.parts, self.axes, self._first = _sizes(parts), track.axes, pair.track
        self._note(pair, pieces, (frames / FRAME_RATE, float(times[-1])))
        return Excerpt(audio, points, np.full(frames, UNLABELLED) if phone is None else phone, speech), sentences

    def _parts_in_mm(self, path: Path, track: Track) -> dict[str, np.ndarray]:
        names = dict.fromkeys(["tongue", *(self._settings.parts or sorted(track.parts))])
        if missing := [name for name in names if name not in track.parts]:
            has = ", ".join(track.parts) or "none"
            raise RtinvError(f"{path} has no part {missing[0]} (it has: {has}); name its channels with --channels")
        parts = {name: track.axes.to_mm(track.parts[name]) for name in names}
        if track.contours:
            parts = {name: self._contours(name, points) for name, points in parts.items()}
        if self.parts and _sizes(parts) != self.parts:
            raise RtinvError(
                f"{path} has the points {_sizes(parts)}, but {self._first} has {self.parts}; "
                "keep what they share with --parts or --channels"
            )
        try:
            within_limits(Description(_sizes(parts)))
        except RtinvError as error:
            remedy = "choose parts with --channels, and name each with a plain word"
            raise RtinvError(f"no model can have the parts of {path}, {list(parts)[:9]}; {remedy} ({error})") from error
        return parts

    def _contours(self, name: str, points: np.ndarray) -> np.ndarray:
        contours = respaced(points)
        if not len(present := contours[np.isfinite(contours).all((1, 2))]):
            return contours
        typical = np.median(running_like(present[len(present) // 2], present), axis=0)
        return running_like(self._examples.setdefault(name, root_first(typical)), contours)

    def _cleaned(self, times: np.ndarray, points: np.ndarray, frames: int) -> Cleaned:
        return cleaned(times, points, frames, self._settings.longest_gap_ms / 1000, self._settings.outlier_mm)

    def _labels(self, grid: Path, frames: int) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's phone, and whether that is speech."""
        silences = {folded(label) for label in (SILENCE, *self._settings.silences)}
        spoken = [phone for phone in read_tier(grid, self._settings.tier) if folded(phone.label) not in silences]
        if spoken and spoken[-1].stop > frames + _TOLERATED_S * FRAME_RATE:
            raise RtinvError(f"{grid} has labels until {spoken[-1].stop / FRAME_RATE} s, after its audio has ended")
        phone = np.full(frames, silence := self.phones.setdefault(SILENCE, 0))
        for start, stop, label in spoken:
            phone[max(start, 0) : max(stop, 0)] = self.phones.setdefault(label, len(self.phones))
        return phone, phone != silence

    def _note(self, pair: Pair, pieces: list[Cleaned], ends_s: tuple[float, float]) -> None:
        for fault in ("filled", "gap", "outlier"):
            self.findings.frames[fault] += int(np.any([getattr(piece, fault) for piece in pieces], axis=0).sum())
        if abs(ends_s[0] - ends_s[1]) > _TOLERATED_S:
            self.findings.unequal[pair.track] = ends_s
        self.findings.labelled += pair.grid is not None


def _sizes(parts: dict[str, np.ndarray]) -> dict[str, int]:
    return {name: points.shape[1] for name, points in parts.items()}


def _pieces(path: Path, parts: dict[str, np.ndarray], contours: bool) -> list[np.ndarray]:
    """What is found or lost as one: each contour, or each sensor."""
    pieces = []
    for name, points in parts.items():
        for number, piece in enumerate([points] if contours else np.split(points, points.shape[1], axis=1), 1):
            if not np.isfinite(piece).all((1, 2)).any():
                what = f"the {name}" if contours else f"{name} sensor {number} of {points.shape[1]}, from the back,"
                raise RtinvError(
                    f"{path}: {what} is lost throughout; leave it out with --channels, or the take with --skip-bad"
                )
            pieces.append(piece)
    return pieces
