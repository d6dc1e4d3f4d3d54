"""The secrets that guard a socket beyond this machine. They outlast a restart, so that clients come back unaided."""

import ipaddress
import os
from collections.abc import Callable
from pathlib import Path

from rtinv.files import written_atomically


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def keys_folder() -> Path:
    """Removing it withdraws every link and key that was given out."""
    import platformdirs

    return Path(os.environ.get("RTINV_KEYS") or platformdirs.user_state_path("rtinv", appauthor=False) / "keys")


def kept_secret(name: str, make: Callable[[], bytes], serves: Callable[[bytes], bool]) -> bytes:
    """The secret stored under this name, made anew if there is none that still serves. Only its owner can read it."""
    path = keys_folder() / name
    if path.exists() and serves(secret := path.read_bytes()):
        return secret
    with written_atomically(path, overwrite=True) as temporary:
        temporary.touch(0o600)
        temporary.write_bytes(secret := make())
    return secret
