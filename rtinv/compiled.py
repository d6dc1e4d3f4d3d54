"""How rtinv's kernels are compiled and cached."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import event
from numba.extending import intrinsic

from rtinv.vectors import F32, call

Function = TypeVar("Function", bound=Callable[..., Any])
Float = float | np.floating
Int = int | np.integer

# Kernels never allocate, so they run without reference counts (`_nrt`). NaN keeps its meaning under these flags.
# Sums may not be reordered: cached code is optimised once more than fresh code, and would then give other bits.
_compile: Any = partial(
    cast(Any, numba.njit),
    error_model="numpy",
    fastmath={"contract", "nsz"},
    _nrt=False,
    no_cfunc_wrapper=True,
)


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call. It checks no bounds and may not allocate."""
    return cast(Function, _compile(function, no_cpython_wrapper=True))


def inlined_kernel(function: Function) -> Function:
    """A thin kernel above large ones. As a function of its own, it would make Numba optimise them all once more."""
    return cast(Function, _compile(function, no_cpython_wrapper=True, inline="always"))


def entry_kernel(function: Function) -> Function:
    """Compile a kernel that Python calls, and keep it on disk with all that it calls."""
    # Numba's cache watches this function's file alone; the name makes it notice a change in any other.
    function.__qualname__ += f"_{_kernel_sources_checksum(Path(function.__code__.co_filename).parent):08x}"
    dispatcher = _compile(function, nogil=True)
    with suppress(RuntimeError):  # no writable folder: compile at each start
        dispatcher.enable_caching()
    return cast(Function, dispatcher)


def specialised(entry: Function, *arguments: object) -> Function:
    """The machine code of `entry` for arguments of exactly these types, without Numba's costly check of each call."""
    return cast(Function, cast(Any, entry).compile(tuple(map(numba.typeof, arguments))))


@cache
def _kernel_sources_checksum(home: Path) -> int:
    """Of the kernels that one in the folder `home` can call: its neighbours and the engine's."""
    folders = (home, *(Path(__file__).parent / name for name in ("", "audio", "features", "network")))
    sources = (path.read_bytes() for folder in folders for path in sorted(folder.glob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"kernel\ndef " in source or b"ir.IRBuilder" in source))


@contextmanager
def on_compile(notify: Callable[[], object]) -> Iterator[None]:
    """Call `notify` once, at the first kernel that is not in the cache."""
    notify_once = cache(notify)

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            notify_once()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def _float_operation(name: str) -> Callable[[Any, Any], Any]:
    @intrinsic
    def operation(_: Any, a: Any, b: Any) -> Any:
        def generate(_context: Any, builder: ir.IRBuilder, _signature: Any, operands: Any) -> ir.Value:
            return call(builder, f"llvm.{name}.f32", F32, *operands, fastmath=("fast",))

        return numba.float32(numba.float32, numba.float32), generate

    return cast(Callable[[Any, Any], Any], operation)


# For finite float32 alone. Unlike Python's min and max, these let a loop vectorise.
fmin = _float_operation("minnum")
fmax = _float_operation("maxnum")
