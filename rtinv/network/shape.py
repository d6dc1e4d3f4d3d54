"""The sizes of a network, and the tensors that go with them. The trainer's torch network has the same names."""

from itertools import pairwise
from typing import Annotated

from msgspec import Meta, Struct

Width = Annotated[int, Meta(ge=1, le=2048)]
Widths = Annotated[tuple[Width, ...], Meta(max_length=8)]


class Shape(Struct, frozen=True, forbid_unknown_fields=True):
    """Dense layers, two Bi-LSTM layers, more dense layers, and the heads. The defaults are the published network."""

    input: Width = 300
    forward: Width = 300
    backward: Width = 300
    dense: Widths = (300, 300)
    decoder: Widths = ()  # the contour's code, then the decoder's hidden layers; none for direct output
    speech_head: bool = False
    stem: Widths = ()  # dense layers between the features and `input`

    @property
    def stem_layers(self) -> list[str]:
        """The names of all layers before the LSTMs, in order."""
        return [*(f"stem.{i}" for i in range(len(self.stem))), "input"]

    def tensors(self, features: int, coordinates: int, phones: int) -> dict[str, tuple[int, ...]]:
        """The name and shape of each tensor."""
        both = self.forward + self.backward
        trunk, contour = (both, *self.dense), (*self.decoder, coordinates)
        stem = zip(self.stem_layers, pairwise((features, *self.stem, self.input)), strict=True)
        linear = {name: (outputs, inputs) for name, (inputs, outputs) in stem} | {"contour": (contour[0], trunk[-1])}
        linear |= {f"dense.{i}": (outputs, inputs) for i, (inputs, outputs) in enumerate(pairwise(trunk))}
        linear |= {f"decoder.{i}": (outputs, inputs) for i, (inputs, outputs) in enumerate(pairwise(contour))}
        linear |= {name: (n, trunk[-1]) for name, n in (("speech", int(self.speech_head)), ("phone", phones)) if n}

        shapes: dict[str, tuple[int, ...]] = {}
        for name, (outputs, inputs) in linear.items():
            shapes |= {f"{name}.weight": (outputs, inputs), f"{name}.bias": (outputs,)}
        for layer, inputs in ((1, self.input), (2, both)):
            for name, width in ((f"forward{layer}", self.forward), (f"backward{layer}", self.backward)):
                shapes |= {f"{name}.weight_ih_l0": (4 * width, inputs), f"{name}.weight_hh_l0": (4 * width, width)}
                shapes |= {f"{name}.bias_ih_l0": (4 * width,), f"{name}.bias_hh_l0": (4 * width,)}
        return shapes
