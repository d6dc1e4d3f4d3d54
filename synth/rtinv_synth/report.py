"""What a fit found. Its fields are the keys of the JSON report."""

from pathlib import Path

import msgspec
from msgspec import Struct

from rtinv.files import written_atomically


class Chance(Struct):
    """A figure over many random tries."""

    mean: float
    sd: float
    best: float


class Pair(Struct):
    volume: str
    movie: str
    frame: int  # within that movie, from 0
    similarity: float  # Tanimoto's, of the two images
    poor: bool  # no more similar than pairs that are not real get to be
    pinned: bool
    moved_mm: float  # how far the head lay from the first volume's


class Accuracy(Struct):
    """100 − 100 ‖L − L(:, κ) X‖² / ‖L‖², in percent."""

    overall: float
    permuted: Chance  # the reconstruction's frames in random order
    mean_frame: float
    random_key_frames: Chance
    by_frame: list[float]


class Jaccard(Struct):
    """The mean Tanimoto similarity of L and H2D X, masked, smoothed and with their means removed."""

    overall: float
    permuted: Chance
    shuffled_volumes: Chance  # the volumes dealt out among the key frames at random


class Live(Struct):
    contours_from: str | None = None  # "audio" or "tracker"
    recovered_percent: float | None = None  # of the image-driven weights' gain over the mean frame, held out
    follows_speech: bool = False
    advice: str = ""


class Report(Struct):
    key_frames: list[int]  # for each volume in order of name, counting on through pooled movies
    pairs: list[Pair]
    matched_by: str  # "image" or "contour"
    similarity: float  # the pairs' mean
    similarity_by_chance: Chance
    accuracy: Accuracy
    jaccard: Jaccard
    contour_correlations: dict[str, float | None] | None
    registration: dict[str, float | str]
    midsagittal: dict[str, float]
    live: Live

    def write(self, path: Path) -> None:
        with written_atomically(path) as temporary:
            temporary.write_bytes(msgspec.json.format(msgspec.json.encode(self)) + b"\n")
