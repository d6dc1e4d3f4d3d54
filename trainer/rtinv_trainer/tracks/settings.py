"""What an import must be told, by option or in a TOML file."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from rtinv.errors import RtinvError

_Positive = Annotated[float, Meta(gt=0, le=1e6)]
_Duration = Annotated[float, Meta(ge=0, le=1e6)]
Channels = dict[str, Annotated[list[str | int], Meta(min_length=1)]]


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    format: str | None = None
    # Asked for where a format does not say them.
    rate: _Positive | None = None  # samples a second
    scale: _Positive | None = None  # mm in one unit
    x: Literal["forward", "backward"] | None = None  # where the horizontal coordinate grows
    y: Literal["up", "down"] | None = None
    channels: Channels = {}  # part -> its sensors or points, root first
    order: Literal["xy", "yx"] | None = None  # of a point's two numbers
    first_frame: int | None = None  # the number of the image that was taken as the audio began

    exposure_ms: _Duration | None = None  # of an image; that of MRI lasts until the next by default
    least_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.3  # that a tracker must have in a point
    sensors: bool = False  # whether NumPy arrays hold sensors rather than contours
    parts: tuple[str, ...] = ()  # to keep; by default all
    offset_ms: Annotated[float, Meta(ge=-1e8, le=1e8)] | None = None  # where the track's time 0 lies in the audio
    audio_channel: int | None = None
    longest_gap_ms: _Duration = 50
    outlier_mm: _Positive = 5
    pause_ms: _Duration = 500  # the shortest between sentences
    tier: str = "phones"
    silences: tuple[str, ...] = ("sil", "sp", "pau", "#", "_", "<p:>", "<sil>")
    outlines: dict[str, str] = {}  # name -> file
    skip_bad: bool = False

    def needed(self, name: str, path: Path) -> Any:
        """A setting that this file's format leaves open."""
        if (value := getattr(self, name)) in (None, {}):
            raise RtinvError(f"{path} does not say {_QUESTIONS[name]}")
        return value


_QUESTIONS = {
    "rate": "its frames a second; give --rate HZ",
    "scale": "its scale; give --scale with the mm in one of its units",
    "x": "which way the speaker faces; give --x forward if the lips have the greater x, or else --x backward",
    "y": "which way is up; give --y up if the palate has the greater y, or else --y down",
    "channels": "which channel is what; give each part's, root first, as in --channels tongue=5,6,7",
    "order": "which of a point's numbers comes first; give --order xy, or --order yx for row and column",
    "first_frame": "which of its frames was taken as the audio began; give its number with --first-frame N",
    "offset_ms": "when its first frame was taken; give --offset MS, or keep the take's .param file beside it",
}
