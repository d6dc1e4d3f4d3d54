import json
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from rtinv.hdf5_files import is_hdf5, naming_damage, open_hdf5
from rtinv.model import load


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="(default: the bundled model)")
    parser.add_argument("--json", action="store_true", help="print everything, fixed outlines included, as JSON")


def run(arguments: Namespace) -> None:
    path = arguments.file
    info = _of_hdf5(path) if path and is_hdf5(path) else load(path).info()
    if arguments.json:
        print(json.dumps(info, default=str))
        return
    for name, value in info.items():
        print(f"{name:15} {_plain(list(value) if name == 'anatomy' else value)}")


def _of_hdf5(path: Path) -> dict[str, Any]:
    """Its attributes, and the shapes of its arrays."""
    with open_hdf5(path) as file, naming_damage(path, file.attrs["kind"]):
        attributes = {str(name): np.asarray(value).tolist() for name, value in file.attrs.items()}
        shapes = {str(name): item.shape for name, item in file.items() if isinstance(item, h5py.Dataset)}
    return attributes | {"datasets": shapes}


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_plain(item)}" for name, item in value.items() if item != ())
    return " ".join(map(_plain, value)) if isinstance(value, list | tuple) else str(value)
