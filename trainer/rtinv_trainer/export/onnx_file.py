"""Writes a model's streaming step as one ONNX file."""

import json
import logging
import warnings
from pathlib import Path

import torch

from rtinv.files import written_atomically
from rtinv.model import Model
from rtinv.units import HOP, HOP_MS, RATE
from rtinv_trainer.export.step import Step

OPSET = 18


def export_onnx(model: Model, path: Path, lookahead_ms: float | None = None) -> Step:
    """The lookahead is the model's own unless given. The file's metadata says what an app needs to know."""
    description, lookahead_ms = model.description, model.stream(lookahead_ms=lookahead_ms).lookahead_ms
    step = Step(model, lookahead_ms // HOP_MS).eval()
    facts = {"rate": RATE, "lookahead_ms": lookahead_ms, "delay_steps": step.delay_steps}
    facts |= {name: getattr(description, name) for name in ("parts", "phones", "anatomy", "landmarks", "credits")}
    with written_atomically(path) as temporary, warnings.catch_warnings(action="ignore"):
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it remarks on packages that rtinv does not use
        program = torch.onnx.export(
            step,
            (torch.zeros(HOP), torch.zeros(step.state_size)),
            input_names=["samples", "state"],
            output_names=["next_state", "contours", "speech", *(["phone"] if description.phones else [])],
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
        assert program is not None
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # stack traces, with this computer's paths
        program.model.metadata_props.update({name: json.dumps(value) for name, value in facts.items()})
        program.save(temporary, external_data=False)
    return step
