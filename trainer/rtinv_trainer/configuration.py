"""Reads TOML files into checked settings."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from rtinv.errors import RtinvError
from rtinv.files import require_file

Checked = TypeVar("Checked")
_LARGEST_BYTES = 1 << 20


def read_toml(path: Path) -> dict[str, Any]:
    require_file(path, _LARGEST_BYTES)
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise RtinvError(f"{path} is not TOML in UTF-8: {error}") from error


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with these changes, table by table."""
    tables = {name for name, value in changes.items() if isinstance(value, dict) and isinstance(base.get(name), dict)}
    return base | changes | {name: merged(base[name], changes[name]) for name in tables}


def converted(values: dict[str, Any], kind: type[Checked], source: object) -> Checked:
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        raise RtinvError(f"{source}: {error}") from error
