"""Speech in, tongue contours out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rtinv.basis import load_basis
    from rtinv.errors import RtinvError
    from rtinv.frames import Frames
    from rtinv.model import Model, load
    from rtinv.stream import Stream
    from rtinv.subscriber import subscribe

__all__ = ["Frames", "Model", "RtinvError", "Stream", "load", "load_basis", "subscribe"]

# Imported on first use, so that a subscriber or `rtinv --help` never waits for Numba.
_MODULES = {
    "Frames": "frames",
    "Model": "model",
    "RtinvError": "errors",
    "Stream": "stream",
    "load": "model",
    "load_basis": "basis",
    "subscribe": "subscriber",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'rtinv' has no attribute {name!r}")
    return getattr(import_module(f"rtinv.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
