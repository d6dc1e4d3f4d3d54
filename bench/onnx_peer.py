"""A model's network in ONNX Runtime with int8 weights, set up as well as we can.

Like rtinv, it keeps the first layer's forward pass from step to step, runs the last forward layer over the chunk
alone, and does a step in one call. Deltas and standardisation are in the graph, where they cost least.
"""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic

from rtinv.features.periodicity import PERIODICITIES
from rtinv.model import Model

_END = 2**31


def deltas(cepstra: int) -> np.ndarray:
    """From three frames' cepstra to the middle one's features."""
    return np.kron([[0, -0.5, 1], [1, 0, -2], [0, 0.5, 1]], np.eye(cepstra)).astype(np.float32)


def cepstral_standard(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The mean and SD of the cepstra and their deltas."""
    return tuple(model.tensors[name][: 3 * model.description.cepstra] for name in ("feature_mean", "feature_sd"))


def _inputs(model: Model, chunk: int) -> dict[str, tuple[int, ...]]:
    periodicities = {"periodicities": (chunk, PERIODICITIES)} if model.description.periodicity else {}
    return {"cepstra": (chunk, 1, model.description.cepstra)} | periodicities


class _Graph:
    def __init__(self, model: Model) -> None:
        self.weights, self.nodes, self.constants = model.weights, [], []
        self.states = {}  # by input: its shape, and the output that carries it to the next step

    def node(self, operator: str, *inputs: str | np.ndarray, outputs: int = 1, **attributes: object) -> list[str]:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        results = [f"n{len(self.nodes)}_{i}" for i in range(outputs)]
        self.nodes.append(helper.make_node(operator, names, results, **attributes))
        return results

    def _constant(self, value: np.ndarray) -> str:
        value = value.astype(np.float32) if value.dtype.kind == "f" else value
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def frames(self, x: str, start: int, stop: int) -> str:
        return self.node("Slice", x, np.array([start]), np.array([stop]))[0]

    def joined(self, *parts: str, axis: int = 2) -> str:
        return self.node("Concat", *parts, axis=axis)[0]

    def after_kept(self, name: str, x: str, count: int, width: int) -> str:
        """`x`, after the last `count` frames of what this returned a step ago."""
        if count:
            x = self.joined(name, x, axis=0)
            self.states[name] = (count, 1, width), self.frames(x, -count, _END)
        return x

    def linear(self, x: str, weight: np.ndarray, bias: np.ndarray, relu: bool) -> str:
        y = self.node("Add", self.node("MatMul", x, weight.T)[0], bias)[0]
        return self.node("Relu", y)[0] if relu else y

    def layer(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def lstm(self, name: str, x: str) -> str:
        def gates(tensor: str) -> np.ndarray:
            admit, keep, candidate, reveal = np.split(self.weights[f"{name}.{tensor}_l0"], 4)
            return np.concatenate([admit, reveal, keep, candidate])[None]

        weights = gates("weight_ih"), gates("weight_hh"), np.hstack([gates("bias_ih"), gates("bias_hh")])
        width = weights[1].shape[2]
        if name.startswith("backward"):
            [y] = self.node("LSTM", x, *weights, hidden_size=width, direction="reverse")
        else:
            y, output, cell = self.node("LSTM", x, *weights, "", f"{name}_h", f"{name}_c", hidden_size=width, outputs=3)
            self.states |= {f"{name}_h": ((1, 1, width), output), f"{name}_c": ((1, 1, width), cell)}
        return self.node("Squeeze", y, np.array([1]))[0]


def _step_graph(model: Model, chunk: int, lookahead: int) -> tuple[onnx.ModelProto, dict[str, tuple[int, ...]]]:
    graph, shape, tensors = _Graph(model), model.description.network, model.tensors
    cepstra = graph.after_kept("kept_cepstra", "cepstra", 2, model.description.cepstra)
    if chunk == 1:
        neighbours = graph.node("Reshape", cepstra, np.array([1, -1]))[0]
    else:
        neighbours = graph.joined(*(graph.frames(cepstra, i, i + chunk) for i in range(3)))
        neighbours = graph.node("Reshape", neighbours, np.array([chunk, -1]))[0]
    mean, sd = cepstral_standard(model)
    features = graph.node("Gemm", neighbours, deltas(model.description.cepstra) / sd, -mean / sd, name="features")[0]
    if model.description.periodicity:
        features = graph.joined(features, "periodicities", axis=1)
    heard = graph.node("Unsqueeze", features, np.array([1]))[0]
    for name in shape.stem_layers:
        heard = graph.linear(heard, *graph.layer(name), relu=True)

    forward1 = graph.after_kept("kept_forward1", graph.lstm("forward1", heard), lookahead, shape.forward)
    layer1 = graph.joined(
        forward1, graph.lstm("backward1", graph.after_kept("kept_heard", heard, lookahead, shape.input))
    )
    forward2 = graph.lstm("forward2", graph.frames(layer1, 0, chunk) if lookahead else layer1)
    backward2 = graph.lstm("backward2", layer1)
    hidden = graph.joined(forward2, graph.frames(backward2, 0, chunk) if lookahead else backward2)
    for i in range(len(shape.dense)):
        hidden = graph.linear(hidden, *graph.layer(f"dense.{i}"), relu=True)

    *code, (weight, bias) = map(graph.layer, ["contour", *(f"decoder.{i}" for i in range(len(shape.decoder)))])
    contour, mean, sd = hidden, tensors["contour_mean"].ravel(), tensors["contour_sd"].ravel()
    for i, layer in enumerate(code):
        contour = graph.linear(contour, *layer, relu=i > 0)
    outputs = [graph.linear(contour, sd[:, None] * weight, sd * bias + mean, relu=False)]
    if heads := [graph.layer(name) for name in ("speech", "phone") if f"{name}.bias" in graph.weights]:
        outputs.append(graph.linear(hidden, *map(np.concatenate, zip(*heads, strict=True)), relu=False))

    states = {name: shape for name, (shape, _) in graph.states.items()}
    inputs = _inputs(model, chunk) | states
    outputs += [output for _, output in graph.states.values()]
    proto = helper.make_graph(
        graph.nodes,
        "step",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 3) for name in outputs],
        graph.constants,
    )
    return helper.make_model(proto, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), states


class OnnxStep:
    """Write a chunk's cepstra to `cepstra`, and call this for its contours. All buffers are bound beforehand."""

    def __init__(self, model: Model, chunk: int, lookahead: int) -> None:
        graph, states = _step_graph(model, chunk, lookahead)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        logging.disable(logging.WARNING)  # the quantiser's advice is for graphs that came from an exporter
        with TemporaryDirectory() as folder:
            path = Path(folder, "step.onnx")
            quantize_dynamic(
                graph,
                path,
                ["LSTM", "MatMul"],
                weight_type=QuantType.QInt8,
                reduce_range=True,
                nodes_to_exclude=["features_MatMul"],
            )
            self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

        self.inputs = {name: np.zeros(shape, np.float32) for name, shape in _inputs(model, chunk).items()}
        self.cepstra = self.inputs["cepstra"]
        first, second = ({name: np.zeros(shape, np.float32) for name, shape in states.items()} for _ in range(2))
        self._results = self._session.run(None, self.inputs | first)[: -len(states)]
        self._buffers = first, second
        self._now, self._next = self._bind(first, second), self._bind(second, first)

    def _bind(self, before: dict[str, np.ndarray], after: dict[str, np.ndarray]) -> onnxruntime.IOBinding:
        binding = self._session.io_binding()
        for name, array in (self.inputs | before).items():
            binding.bind_input(name, "cpu", 0, np.float32, array.shape, array.ctypes.data)
        for output, array in zip(self._session.get_outputs(), [*self._results, *after.values()], strict=True):
            binding.bind_output(output.name, "cpu", 0, np.float32, array.shape, array.ctypes.data)
        return binding

    def __call__(self) -> np.ndarray:
        self._session.run_with_iobinding(self._now)
        self._now, self._next = self._next, self._now
        return self._results[0].copy()
