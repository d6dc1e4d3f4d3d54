from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console

from rtinv.basis import save_basis
from rtinv.cli import common
from rtinv.cli.batch import add_batch_options, run_batch, with_progress
from rtinv.errors import RtinvError
from rtinv.files import require_new
from rtinv_synth.alignment import Plane
from rtinv_synth.batch import DEFAULT_FORMAT, Rendering
from rtinv_synth.fit import Options, fit
from rtinv_synth.movies import open_movie
from rtinv_synth.picture import draw_fit
from rtinv_synth.render import FORMATS
from rtinv_synth.report import Report

_TIMING = {
    "--audio": (Path, "FILE", "the movie's sound (default: its own)"),
    "--fps": (float, "N", "its frames a second (default: as the file says)"),
    "--offset": (float, "MS", "where its first frame begins in the sound"),
}


def configure(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    for name, summary, add_options, action in (
        ("fit", "pair a speaker's static volumes with frames of their real-time movie", _fit_options, _fit),
        ("render", "write the 3D movie of a 2D movie, a recording or any sound", _render_options, _render),
    ):
        subparser = actions.add_parser(name, help=summary, description=summary)
        add_options(subparser)
        subparser.add_argument("--model", type=Path, metavar="M", help="inverts sound (default: the bundled one)")
        subparser.set_defaults(action=action)


def run(arguments: Namespace) -> int | None:
    return arguments.action(arguments)


def _fit_options(parser: ArgumentParser) -> None:
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add = parser.add_argument
    add("--movie", type=Path, required=True, metavar="L", help="video, NIfTI, a DICOM folder or .npy", **several)
    add("--volumes", type=Path, required=True, metavar="DIR", help="NIfTI files, DICOM series or *_recon.mat")
    add("-o", "--output", type=Path, required=True, metavar="B.h5")
    add("--report", type=Path, metavar="R.json", help="write all figures here, and a picture as R.png")

    add = parser.add_argument_group("one for each movie").add_argument
    for option, (kind, metavar, summary) in _TIMING.items():
        add(option, type=kind, metavar=metavar, help=summary, **several)
    add("--contours", type=Path, metavar="FILE", help="a tracker's (default: inverted from the sound)", **several)

    add = parser.add_argument_group("pairing").add_argument
    add("--volume-contours", type=Path, metavar="FILE", help="one for each volume, in order of name")
    add("--match-by-image", action="store_true", help="even with contours on both sides, which then check the pairs")
    add("--pin", type=_pin, default=[], metavar="VOLUME=FRAME", help="fix a pair; frames count from 0", **several)
    add("--midsagittal", type=float, nargs="+", metavar="N", help="mm to the right of the middle, then yaw and roll")
    add("--pixel-mm", type=float, metavar="MM", help="the movie's pixel size (default: found by registration)")
    add("--facing", choices=["left", "right", "up", "down"], help="where the speaker looks in the movie")


def _render_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="FILE|DIR", help="real-time movies, rtinv recordings or any audio")
    add("--basis", type=Path, metavar="B.h5", help="(default: the schematic one, for sound)")
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="a folder; or one .nii, .nii.gz, .h5 or .mp4")
    formats = [suffix.removeprefix(".") for suffix in FORMATS]
    add("--format", type=str.lower, choices=formats, help=f"in a folder (default: {DEFAULT_FORMAT})")
    add_batch_options(parser)
    add("--every", type=common.positive, default=1, metavar="N", help="keep one frame in N")
    add("--from-sound", action="store_true", help="follow a video's sound, not its pictures")
    for option, (kind, metavar, summary) in _TIMING.items():
        add(option, type=kind, metavar=metavar, help=summary)


def _pin(text: str) -> tuple[str, int]:
    volume, _, frame = text.rpartition("=")
    if not volume or not frame.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not VOLUME=FRAME")
    return volume, int(frame)


def _for_each_movie(arguments: Namespace, option: str, *, shared: bool) -> list[Any]:
    values, count = getattr(arguments, option) or [None], len(arguments.movie)
    if len(values) == 1 and (shared or values == [None]):
        return values * count
    if len(values) != count:
        raise RtinvError(f"--{option} has {len(values)} values, but there are {count} movies; give one for each")
    return values


def _fit(arguments: Namespace) -> None:
    report = arguments.report
    outputs = [arguments.output, *([report, report.parent / f"{report.stem}.png"] if report else [])]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise RtinvError("the basis, the report and its .png need three different names")
    for path in outputs:
        require_new(path)
    if len(arguments.midsagittal or ()) > len(Plane._fields):
        raise RtinvError("--midsagittal takes mm to the right, and then at most a yaw and a roll in degrees")

    timings = (_for_each_movie(arguments, name, shared=name != "audio") for name in ("audio", "fps", "offset"))
    movies = [
        open_movie(path, audio=audio, fps=fps, offset_ms=offset_ms)
        for path, audio, fps, offset_ms in zip(arguments.movie, *timings, strict=True)
    ]
    options = Options(
        contours=_for_each_movie(arguments, "contours", shared=True) if arguments.contours else (),
        volume_contours=arguments.volume_contours,
        match_by_image=arguments.match_by_image,
        pins=arguments.pin,
        plane=Plane(*arguments.midsagittal) if arguments.midsagittal else None,
        pixel_mm=arguments.pixel_mm,
        facing=arguments.facing,
        model=arguments.model,
    )
    with common.announcing_compilation(), Console(stderr=True).status("") as status:
        result = fit(movies, arguments.volumes, options, status.update)
    save_basis(result.basis, arguments.output)
    if report:
        result.report.write(report)
        draw_fit(result, outputs[-1])
    _print(result.report)
    print("Wrote", ", ".join(map(str, outputs)))


def _print(report: Report) -> None:
    accuracy, jaccard, live = report.accuracy, report.jaccard, report.live
    print(
        "Midsagittal: {right_mm:.1f} mm, yaw {yaw_degrees:.1f}°, roll {roll_degrees:.1f}°".format_map(
            report.midsagittal
        )
    )
    print("Movie: {pixel_mm:.2f} mm a pixel, facing {facing}; likeness {likeness:.2f}".format_map(report.registration))
    print(
        f"Pairs: {len(report.pairs)} by {report.matched_by}; similarity {report.similarity:.2f} "
        f"(by chance {report.similarity_by_chance.mean:.2f})"
    )
    if poor := [pair.volume for pair in report.pairs if pair.poor]:
        print(f"Poor matches, which --pin can mend: {', '.join(poor)}")
    for name, r in (report.contour_correlations or {}).items():
        print(f"Across pairs, {name.replace('_', ' ')}:", "not measured" if r is None else f"r = {r:.2f}")
    print(
        f"Accuracy: {accuracy.overall:.2f}% (random key frames {accuracy.random_key_frames.mean:.2f}, "
        f"mean frame {accuracy.mean_frame:.2f}, permuted {accuracy.permuted.mean:.2f})"
    )
    print(
        f"Jaccard: {jaccard.overall:.2f} (shuffled volumes {jaccard.shuffled_volumes.mean:.2f}, "
        f"permuted {jaccard.permuted.mean:.2f})"
    )
    if live.recovered_percent is not None:
        print(
            f"Live: weights from the {live.contours_from} recover {live.recovered_percent:.0f}% "
            "of the image-driven gain over the mean frame, on held-out frames"
        )
    if live.advice:
        print("For live use:" if live.follows_speech else "This basis is for `render` alone:", live.advice)


def _render(arguments: Namespace) -> int:
    basis, model, audio = (path and path.absolute() for path in (arguments.basis, arguments.model, arguments.audio))
    task = Rendering(basis, model, arguments.every, arguments.from_sound, audio, arguments.fps, arguments.offset)
    jobs = task.plan(arguments.inputs, arguments.output, arguments.format, overwrite=arguments.overwrite)
    if not basis:
        common.say("With no --basis, the volumes are schematic: nobody's anatomy")
    if len(jobs) > 1 or arguments.scheduler:
        return run_batch(task, jobs, arguments)
    return run_batch(replace(task, progress=_frame_progress), jobs, arguments, progress=False)


def _frame_progress(frames: Iterator[np.ndarray], count: int | None) -> Iterator[np.ndarray]:
    return with_progress(frames, "Frames weighed" if count is None else "Frames rendered", count)
