"""Whether the contours look like a tongue, touch where they should, and tell errors from the sound that was meant."""

from collections.abc import Iterator
from pathlib import Path
from statistics import mode

import numpy as np
import scipy.io

from bench.model_card.material import Material, middle, nearest, percent, tokens
from bench.report import Row
from rtinv.frames import Frames
from rtinv_trainer.postures.targets import PHONES

_CONTACT_MM = 1.5
_CONFUSIONS = {"S": ("TH", "SH"), "R": ("W", "L"), "ER": ("AH", "UH")}


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def areas(outlines: np.ndarray) -> np.ndarray:
    """Of outlines (..., points, 2), closed from end to end."""
    return np.abs(_cross(outlines, np.roll(outlines, 1, -2)).sum(-1)) / 2


def crosses(line: np.ndarray, other: np.ndarray) -> bool:
    """Whether any segment of one passes through a segment of the other; touching does not count."""

    def straddles(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        sides = _cross(np.diff(a, axis=0)[:, None], b - a[:-1, None])
        return sides[:, :-1] * sides[:, 1:] < -1e-6

    return bool((straddles(line, other) & straddles(other, line).T).any())


def gap(points: np.ndarray, line: np.ndarray) -> float:
    """The least distance from points (frames, n, 2) to a line, fixed or (frames, m, 2)."""
    start, along = line[..., None, :-1, :], np.diff(line, axis=-2)[..., None, :, :]
    offset = points[..., None, :] - start
    share = np.clip((offset * along).sum(-1) / (np.square(along).sum(-1) + 1e-12), 0, 1)
    return float(np.linalg.norm(offset - share[..., None] * along, axis=-1).min())


def _mri_area_spreads(folder: Path) -> list[float]:
    """SD over mean, for each MRI speaker, of the area within the line from the chin over the tongue to the neck."""
    spreads = []
    for speaker in ("F1", "M1"):
        files = (scipy.io.loadmat(path, simplify_cells=True) for path in sorted(folder.rglob(f"*{speaker}*.mat")))
        lines = (np.array(frame["contour2"], float) for file in files for frame in file["annotation"])
        sizes = [areas(line) for line in lines if line.size > 20]
        spreads.append(100 * np.std(sizes) / np.mean(sizes))
    return spreads


def rows(material: Material) -> Iterator[Row]:
    model, adults = material.model, material.adults
    anatomy, marks, rest = model.anatomy, model.description.landmarks, model.shapes["sil"]
    tongues = np.concatenate([token.tongue for token in tokens([*adults, *material.children], *PHONES)])
    sizes, least_mri = areas(tongues), min(_mri_area_spreads(material.data / "mri/usc-timit"))
    yield Row("SD of the tongue's area", 100 * sizes.std() / sizes.mean(), "%", f"≤ {least_mri:.1f}, as in MRI")
    for name, wall in {"itself": None, "the palate": anatomy["palate"], "the pharynx wall": anatomy["pharynx"]}.items():
        crossings = [crosses(tongue, tongue if wall is None else wall) for tongue in tongues[::10]]
        yield Row(f"frames in which the tongue crosses {name}", percent(crossings), "%", "0")

    roof = np.vstack([anatomy["palate"], rest["velum"]])
    front, back = slice(marks["blade"] - 1, marks["tip"] + 1), slice(marks["dorsum"] - 5, marks["dorsum"] + 5)
    lowered = model.shapes["M"]["velum"][:, 1].min()
    contacts = {
        "the tip reaches the ridge in [t d n]": ("T D N", lambda token: gap(token.tongue[:, front], roof)),
        "the dorsum reaches the palate in [k g]": ("K G", lambda token: gap(token.tongue[:, back], roof)),
        "the lips close in [p b m]": ("P B M", lambda token: gap(token.parts["lower_lip"], token.parts["upper_lip"])),
        "the velum lowers in [m n ŋ]": ("M N NG", lambda token: token.parts["velum"][..., 1].min() - lowered),
    }
    for name, (phones, gap_mm) in contacts.items():
        yield Row(
            name, percent([gap_mm(token) <= _CONTACT_MM for token in tokens(adults, *phones.split())]), "%", "≥ 80"
        )

    def moving(parts: dict[str, np.ndarray]) -> np.ndarray:
        return np.concatenate([parts[name] for name in ("tongue", "upper_lip", "lower_lip")], axis=-2)

    means = {phone: moving(model.shapes[phone]) for phone in PHONES[1:]}

    def by_label(token: Frames) -> str:
        return mode(middle(token).phone)

    def by_shape(token: Frames) -> str:
        return nearest(moving(middle(token).parts).mean(0), means)

    for group, speakers in {"adults": adults, "children": material.children}.items():
        for meant, said in ((meant, said) for meant, errors in _CONFUSIONS.items() for said in errors):
            for way, judge in {"`phone`": by_label, "nearest shape": by_shape}.items():
                taken = percent([judge(token) == meant for token in tokens(speakers, said)])
                yield Row(
                    f"{group}: {said} taken for {meant}, by {way}", taken, "%", "< 10" if group == "adults" else ""
                )
