"""Frames as CSV: one row for each, with a column for each coordinate."""

import csv
from collections.abc import Iterable
from pathlib import Path

from rtinv.frames import Frames
from rtinv.model import Model


def as_text_cell(text: str) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def coordinate_names(model: Model) -> list[str]:
    parts = model.description.parts
    return [f"{part}_{point}_{axis}" for part, points in parts.items() for point in range(points) for axis in "xy"]


def write_csv(path: Path, model: Model, runs: Iterable[Frames]) -> None:
    coordinates = coordinate_names(model)
    numbers = ",".join(["%.3f"] * len(coordinates))  # one format for a row is several times faster than one a cell
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerow(["time", "speech", "level", "phone", *coordinates])
        leading = csv.writer(file, lineterminator=",")
        for frames in runs:
            points = frames.points.reshape(len(frames), len(coordinates))
            phones = [""] * len(frames) if frames.phone is None else frames.phone.tolist()
            for time, speech, level, phone, row in zip(
                frames.time, frames.speech, frames.level, phones, points.tolist(), strict=True
            ):
                leading.writerow([f"{time:.2f}", f"{speech:.3f}", f"{level:.1f}", as_text_cell(phone)])
                file.write(numbers % tuple(row) + "\r\n")
