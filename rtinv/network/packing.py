"""Turns float weights into a `Network`: lays out a frame's record, and packs the weights in the order they are read."""

from collections.abc import Mapping

import numpy as np

from rtinv.features.mfcc import FIRST_FEATURE
from rtinv.network.layers import BIAS, DENSE, LSTM, ZERO, Workspace
from rtinv.network.products import GROUP, PANEL, TILE_ROWS, interleaved, quantised
from rtinv.network.shape import Shape
from rtinv.network.step import ABSENT, PLAN, Network
from rtinv.network.tile import ROW

_CELLS = 16  # an LSTM is padded with idle cells to whole vectors
_LINE, _HUGE_PAGE = 64, 2 << 20

Tensors = Mapping[str, np.ndarray]
Linear = tuple[np.ndarray, np.ndarray]  # weight and bias


def pack(shape: Shape, tensors: Tensors, contour_mean: np.ndarray, contour_sd: np.ndarray) -> Network:
    """`tensors` must have the shapes that `shape.tensors` gives. The network's contours come out in mm."""
    packer = _Packer(tensors)
    forward, backward = _round_up(shape.forward, _CELLS), _round_up(shape.backward, _CELLS)

    packer.reserve(FIRST_FEATURE + tensors[f"{shape.stem_layers[0]}.weight"].shape[1] + GROUP)
    layer1, layer2 = packer.reserve(forward + backward), packer.reserve(forward + backward)
    kept, passing = packer.reserve(4 * backward), packer.reserve(4 * max(forward, backward))
    plan = np.zeros(1, PLAN)

    stem, heard = [], FIRST_FEATURE
    for layer in map(packer.linear, shape.stem_layers):
        source, heard = heard, packer.reserve(len(layer[1]))
        stem.append(packer.dense(layer, source, heard, rectified=True))
    project = packer.dense(packer.projection("forward1"), heard, passing)
    plan["forward1"] = packer.lstm("forward1", project, layer1, passing, primed=packer.reserve(4 * forward))
    project = packer.dense(packer.projection("backward1"), heard, kept)
    plan["backward1"] = packer.lstm("backward1", project, layer1 + forward, passing)

    for name, width, output in (("backward2", backward, layer2 + forward), ("forward2", forward, layer2)):
        (weight, bias), kept = packer.projection(name), packer.reserve(4 * width)
        plan[f"{name}_from_forward1"] = packer.dense((weight[:, : shape.forward], bias), layer1, kept)
        project = packer.dense((weight[:, shape.forward :], None), layer1 + forward, passing, base=kept)
        plan[name] = packer.lstm(name, project, output, passing)

    trunk = [packer.linear(f"dense.{i}") for i in range(len(shape.dense))]
    contour = [packer.linear(name) for name in ("contour", *(f"decoder.{i}" for i in range(len(shape.decoder))))]
    contour[-1] = contour_sd[:, None] * contour[-1][0], contour_sd * contour[-1][1] + contour_mean
    # The heads read the same values, so they are one layer, with the contour's code or coordinates last.
    extra = {name: packer.linear(name) for name in ("speech", "phone") if f"{name}.bias" in tensors}
    weights, biases = zip(*extra.values(), contour[0], strict=True)
    layers = [*trunk, (np.vstack(weights), np.hstack(biases)), *contour[1:]]
    layers[0] = (
        np.insert(layers[0][0], [shape.forward] * (forward - shape.forward), 0, axis=1),
        layers[0][1],
    )  # idle cells

    head, source = [], layer2
    plan["speech"] = plan["phone"] = ABSENT
    for i, layer in enumerate(layers):
        if i == len(trunk):  # the next layer starts within these outputs, and reads whole groups
            layer = _padded(layer[0], len(layer[1]) + GROUP, layer[0].shape[1]), np.pad(layer[1], (0, GROUP))
        target = packer.reserve(len(layer[1]))
        head.append(packer.dense(layer, source, target, rectified=i not in (len(trunk), len(layers) - 1)))
        source = target
        for name, (_, bias) in extra.items() if i == len(trunk) else ():
            plan[name], source = source, source + len(bias)
    plan["contour"], plan["phones"], plan["columns"] = source, len(tensors.get("phone.bias", ())), packer.columns
    return Network(plan, np.array(stem, DENSE), np.array(head, DENSE), packer.weights())


def new_workspace(network: Network, records: int) -> Workspace:
    """Only record ZERO is cleared, since no layer reads a column of a frame that another has not written."""
    columns = int(network.plan["columns"][0])  # no layer is wider than the record that holds it
    work = Workspace(
        _aligned(np.empty(records * columns + _LINE, np.float32), _LINE)[: records * columns].reshape(records, columns),
        np.empty((2, records), np.int64),
        np.empty(TILE_ROWS, ROW),
        np.empty(TILE_ROWS * columns, np.uint8),
    )
    work.records[ZERO] = 0
    return work


class _Packer:
    def __init__(self, tensors: Tensors) -> None:
        self.columns = 0
        self._tensors = tensors
        self._words: list[np.ndarray] = []

    def reserve(self, width: int) -> int:
        """The first of `width` new columns of the record."""
        first, self.columns = self.columns, self.columns + _round_up(width, max(PANEL, _CELLS))
        return first

    def linear(self, name: str) -> Linear:
        return self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]

    def projection(self, lstm: str) -> Linear:
        bias = self._tensors[f"{lstm}.bias_ih_l0"] + self._tensors[f"{lstm}.bias_hh_l0"]
        return _padded_gates(self._tensors[f"{lstm}.weight_ih_l0"]), _padded_gates(bias[:, None])[:, 0]

    def dense(
        self,
        linear: tuple[np.ndarray, np.ndarray | None],
        source: int,
        target: int,
        *,
        base: int = BIAS,
        rectified: bool = False,
    ) -> np.ndarray:
        """Pack a layer that adds its bias or, if it has none, the columns from `base`."""
        weight, bias = linear
        outputs, inputs = _round_up(len(weight), PANEL), _round_up(weight.shape[1], GROUP)
        codes, scale = quantised(_padded(weight, outputs, inputs))
        offset = sum(map(len, self._words))
        self._words.append(interleaved(codes, np.column_stack([scale, scale * codes.sum(1, dtype=np.float32)])))
        if bias is not None:
            self._words.append(np.pad(bias, (0, outputs - len(bias))).astype(np.float32).view(np.int32))
        return np.array((offset, inputs, outputs, source, base, target, rectified), DENSE)

    def lstm(self, name: str, project: np.ndarray, output: int, gates: int, primed: int | None = None) -> np.ndarray:
        """`primed` must last until the next step. So do the `gates`, if no later layer passes over the record."""
        weight = _padded_gates(self._tensors[f"{name}.weight_hh_l0"])
        product = self.dense((weight, np.zeros(len(weight))), output, gates)
        lstm = np.array((project, product, product, self.reserve(len(weight) // 4)), LSTM)
        lstm["recur"]["base"], lstm["prime"]["target"] = project["target"], primed or gates
        return lstm

    def weights(self) -> np.ndarray:
        # NumPy asks Linux for huge pages from 4 MB up, which spares a cold step a thousand page-table walks.
        words = sum(map(len, self._words))
        buffer = _aligned(np.empty(words + 2 * _HUGE_PAGE // 4, np.int32), _HUGE_PAGE)[:words]
        return np.concatenate(self._words, out=buffer).view(np.float32)


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _padded(weight: np.ndarray, outputs: int, inputs: int) -> np.ndarray:
    padded = np.zeros((outputs, inputs), np.float32)
    padded[: len(weight), : weight.shape[1]] = weight
    return padded


def _padded_gates(weight: np.ndarray) -> np.ndarray:
    cells = _round_up(len(weight) // 4, _CELLS)
    return np.vstack([_padded(gate, cells, weight.shape[1]) for gate in np.split(weight, 4)])


def _aligned(array: np.ndarray, boundary: int) -> np.ndarray:
    return array[-array.ctypes.data % boundary // array.itemsize :]
