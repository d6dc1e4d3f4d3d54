from argparse import ArgumentParser, Namespace
from pathlib import Path

from rtinv.batch.inversion import FORMATS, Inversion
from rtinv.batch.plan import plan_jobs
from rtinv.cli import common
from rtinv.cli.batch import add_batch_options, run_batch


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", type=Path, metavar="FILE|DIR")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    parser.add_argument("--format", type=str.lower, choices=FORMATS, default="h5", help="(default: %(default)s)")
    add_batch_options(parser)
    common.add_model_options(parser, default_lookahead="full context")
    common.add_channel_option(parser)


def run(arguments: Namespace) -> int:
    model = arguments.model and arguments.model.absolute()
    task = Inversion(model, arguments.format, arguments.lookahead, arguments.chunk, arguments.channel)
    return run_batch(task, plan_jobs(arguments.inputs, arguments.output, FORMATS[arguments.format].suffix), arguments)
