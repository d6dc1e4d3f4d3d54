"""The model file: safetensors, with a JSON description. Nothing in it reaches a kernel unchecked."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import safetensors
import safetensors.numpy
from msgspec import Meta, Struct

from rtinv.errors import RtinvError
from rtinv.features.mfcc import CEPSTRA, LONGEST_CONTEXT, FrontEnd, feature_count, front_end
from rtinv.features.spectrum import BANDS, BINS
from rtinv.files import checked_kind, require_file, stamp, written_atomically
from rtinv.network.shape import Shape
from rtinv.network.walls import WALL_GRID
from rtinv.stream import LONGEST_LOOKAHEAD_MS
from rtinv.units import HOP_MS

LARGEST_MODEL_BYTES = 1 << 30
NETWORK = "network."  # the prefix of the network's tensors
_LARGEST_VALUE = 1e6  # far above any trained weight, and far enough below float32's limit
_Points = Annotated[int, Meta(ge=1, le=1000)]
# A part's name is also a dataset of a recording, and a column of its CSV.
_PartName = Annotated[str, Meta(pattern=r"^[^\W\d]\w{0,63}\Z")]
_Label = Annotated[str, Meta(max_length=256)]
_Mm = Annotated[float, Meta(gt=-_LARGEST_VALUE, lt=_LARGEST_VALUE)]
_RESERVED_NAMES = {"audio", "captured", "level", "phone", "seq", "speech", "time", "weights"}


class Description(Struct, frozen=True):
    """All that a model says of itself."""

    parts: Annotated[dict[_PartName, _Points], Meta(min_length=1, max_length=64)]  # in the network's order
    network: Shape = Shape()
    context: Annotated[int, Meta(ge=1, le=LONGEST_CONTEXT)] = 1
    cepstra: Annotated[int, Meta(ge=1, le=BANDS)] = CEPSTRA
    relative_level: bool = False
    periodicity: bool = False
    walls: bool = False  # whether contours are confined; the first part is then the tongue
    phones: Annotated[tuple[_Label, ...], Meta(max_length=1000)] = ()
    lookahead_ms: Annotated[int, Meta(ge=0, le=LONGEST_LOOKAHEAD_MS, multiple_of=HOP_MS)] = 20
    anatomy: dict[str, list[tuple[_Mm, _Mm]]] = {}  # fixed outlines, in mm
    landmarks: dict[str, int] = {}  # indices of tongue points: tip, blade, dorsum, root
    shapes: tuple[str, ...] = ()  # the sounds whose mean contours the file holds
    recipe: dict[str, Any] = {}
    credits: str = ""

    @property
    def features(self) -> int:
        return feature_count(self.cepstra, self.periodicity)

    def front_end(self, tensors: dict[str, np.ndarray]) -> FrontEnd:
        """Until the tensors include the features' mean and SD, it leaves the features as they are."""
        return front_end(
            tensors["mel_filters"],
            tensors.get("feature_mean", 0.0),
            tensors.get("feature_sd", 1.0),
            cepstra=self.cepstra,
            context=self.context,
            relative_level=self.relative_level,
            periodicity=self.periodicity,
        )

    def tensors(self) -> dict[str, tuple[int, ...]]:
        """The name and shape of each tensor that a file with this description holds."""
        points = sum(self.parts.values())
        network = self.network.tensors(self.context * self.features, 2 * points, len(self.phones))
        tensors = {NETWORK + name: shape for name, shape in network.items()}
        tensors |= {"mel_filters": (BANDS, BINS), "feature_mean": (self.features,), "feature_sd": (self.features,)}
        tensors |= {"contour_mean": (points, 2), "contour_sd": (points, 2)}
        if self.shapes:
            tensors["shapes"] = (len(self.shapes), points, 2)
        if self.walls:
            tensors |= {"wall_bounds": (2, points, 2), "wall_profiles": (2, len(WALL_GRID))}
        return tensors


def within_limits(description: Description) -> Description:
    """The description as a file would give it back, or an error that names the misfit."""
    description = _decoded(msgspec.json.encode(description))
    if "tongue" not in description.parts:
        raise RtinvError("it has no tongue")
    if reserved := _RESERVED_NAMES & description.parts.keys():
        raise RtinvError(f"a part may not be named {min(reserved)}")
    if any(not 0 <= index < description.parts["tongue"] for index in description.landmarks.values()):
        raise RtinvError("a landmark is not a point of the tongue")
    return description


def checked(description: Description, tensors: dict[str, np.ndarray]) -> tuple[Description, dict[str, np.ndarray]]:
    """The description within its limits, and the tensors that it names as read-only float32."""
    description, result = within_limits(description), {}
    for name, shape in description.tensors().items():
        if name not in tensors:
            raise RtinvError(f"the tensor {name} is missing")
        if tensors[name].shape != shape:
            raise RtinvError(f"the tensor {name} is {tensors[name].shape}, but the description needs {shape}")
        if tensors[name].dtype.kind not in "fi" or not np.abs(tensors[name]).max() < np.float64(_LARGEST_VALUE):
            raise RtinvError(f"the tensor {name} holds NaN or absurdly large values")
        result[name] = np.array(tensors[name], np.float32, order="C")
        result[name].flags.writeable = False
    if result["feature_sd"].min() < 1 / _LARGEST_VALUE:
        raise RtinvError("its features need SDs above zero")
    return description, result


def read_model(path: Path) -> tuple[Description, dict[str, np.ndarray]]:
    require_file(path, LARGEST_MODEL_BYTES)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            checked_kind(path, "model", metadata)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    except (safetensors.SafetensorError, TypeError, AttributeError) as error:
        raise RtinvError(f"{path} is not an rtinv model, or is cut short ({error})") from error
    try:
        return _decoded(metadata.get("description", "")), tensors
    except RtinvError as error:
        raise RtinvError(f"{path} is a damaged model: {error}") from error


def write_model(path: Path, description: Description, tensors: dict[str, np.ndarray], *, overwrite: bool) -> None:
    metadata = stamp("model") | {"description": msgspec.json.encode(description).decode()}
    with written_atomically(path, overwrite=overwrite) as temporary:
        temporary.write_bytes(safetensors.numpy.save(tensors, metadata))


def _decoded(json: str | bytes) -> Description:
    try:
        return msgspec.json.decode(json, type=Description)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RtinvError(f"its description is not valid: {error}") from error
