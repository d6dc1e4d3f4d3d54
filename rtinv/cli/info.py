import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import h5py

from rtinv.files import FORMAT_VERSIONS, check_stamp, open_hdf5
from rtinv.model import load
from rtinv.outputs.hdf5 import describe


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="(default: the bundled model)")
    parser.add_argument("--json", action="store_true", help="print everything, fixed outlines included, as JSON")


def run(arguments: Namespace) -> None:
    if arguments.file and h5py.is_hdf5(arguments.file):
        with open_hdf5(arguments.file) as file:
            info = describe(file)
        check_stamp(arguments.file, info["kind"] if info.get("kind") in FORMAT_VERSIONS else "recording", info)
    else:
        info = load(arguments.file).info()
    if arguments.json:
        print(json.dumps(info))
        return
    for name, value in info.items():
        print(f"{name:15} {_plain(list(value) if name == 'anatomy' else value)}")


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_plain(item)}" for name, item in value.items() if item != ())
    return " ".join(map(_plain, value)) if isinstance(value, list | tuple) else str(value)
