"""What a user is told when an optional library is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from rtinv.errors import RtinvError


@contextmanager
def needing_extra(extra: str, feature: str) -> Iterator[None]:
    """For a block of imports. pylsl raises `RuntimeError` where its native library is missing or too old."""
    try:
        yield
    except (ModuleNotFoundError, RuntimeError) as error:
        missing = getattr(error, "name", None) or f"a working library ({' '.join(str(error).split())})"
        raise RtinvError(f'{feature} needs {missing}; in a clone of rtinv, run: pip install ".[{extra}]"') from error
