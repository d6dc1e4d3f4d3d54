from argparse import ArgumentParser, Namespace
from pathlib import Path

from rtinv.cli import train
from rtinv.model import load


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="M", help="the model to start from (default: the bundled one)")
    train.configure(parser, recipe="adapt")


def run(arguments: Namespace) -> None:
    train.run(arguments, load(arguments.model))
