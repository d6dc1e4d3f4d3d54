from argparse import ArgumentParser, Namespace
from pathlib import Path

from rtinv.cli import common
from rtinv.model import load
from rtinv_trainer.export.onnx_file import export_onnx


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="M.onnx")
    parser.add_argument("--model", type=Path, metavar="M", help="a model file (default: the bundled one)")
    parser.add_argument("--lookahead", type=float, metavar="MS", help="(default: the model's own)")


def run(arguments: Namespace) -> None:
    step = export_onnx(load(arguments.model), arguments.output, arguments.lookahead)
    common.say(
        f"Wrote {arguments.output}: give it 160 samples at 16 kHz and a state of {step.state_size} floats, "
        f"zeros at first; a frame comes {step.delay_steps} steps after its own"
    )
