"""How a model is trained. The TOML files here are the built-in recipes, and a lab's own may extend one."""

from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from rtinv.errors import RtinvError
from rtinv.features.mfcc import LONGEST_CONTEXT
from rtinv.network.shape import Shape
from rtinv_trainer.configuration import converted, merged, read_toml

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}

_Count = Annotated[int, Meta(ge=1, le=10**9)]
_Batch = Annotated[int, Meta(ge=1, le=4096)]
_Weight = Annotated[float, Meta(ge=0, le=1e6)]
_Share = Annotated[float, Meta(ge=0, le=1)]


class Published(Struct, frozen=True, forbid_unknown_fields=True, tag="published", tag_field="kind"):
    """Adam on whole clean sentences with full context, until validation stops gaining."""

    learning_rate: _Weight
    batch: _Batch  # sentences
    epochs: _Count  # at most
    patience: _Count  # epochs without gain
    neighbours: Annotated[int, Meta(ge=0)]  # takes on either side, whose statistics standardise a take's targets
    steps: _Count | None = None  # at most


class Pace(Struct, frozen=True, forbid_unknown_fields=True):
    """Multiples of the learning rate."""

    first_lstm: _Weight = 1.0  # and any dense layers between the outermost and it
    outer: _Weight = 1.0  # the first dense layer, the heads and all biases


class Streaming(Struct, frozen=True, forbid_unknown_fields=True, tag="streaming", tag_field="kind"):
    """Muon on random stretches, in random conditions, with random chunks and lookaheads."""

    learning_rate: _Weight
    weight_decay: _Weight
    dropout: _Share
    batch: _Batch  # stretches
    frames: Annotated[int, Meta(ge=50, le=6000)]  # in each
    shuffled: _Share  # of the stretches, whose syllables come in a random order
    degraded: _Share  # of the stretches, which get a random room, noise and microphone
    feature_noise: _Weight  # in SDs
    passes: _Count  # over the training takes,
    most_steps: _Count  # unless that needs more steps than this
    steps: _Count | None = None  # instead of both
    pace: Pace = Pace()


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    method: Published | Streaming
    network: Shape = Shape()
    context: Annotated[int, Meta(ge=1, le=LONGEST_CONTEXT)] = 1
    relative_level: bool = False  # makes gain irrelevant, at some cost on the corpus's own recordings
    phone_weight: _Weight = 0.0
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0


def load_recipe(name: str, changes: dict[str, Any] | None = None) -> Recipe:
    """A built-in recipe or a TOML file, with these changes."""
    return converted(merged(_values(name), changes or {}), Recipe, name)


def _values(name: str) -> dict[str, Any]:
    path = BUILT_IN.get(name, Path(name))
    if not path.is_file():
        raise RtinvError(f"{name} is neither a file nor one of the recipes {', '.join(BUILT_IN)}")
    values = {"name": path.stem} | read_toml(path)
    if (parent := values.pop("extends", None)) is None:
        return values
    if str(parent) not in BUILT_IN:
        raise RtinvError(f"{path} extends {parent!r}, which is not one of {', '.join(BUILT_IN)}")
    return merged(_values(parent), values)
