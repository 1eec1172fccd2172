"""The folder for compiled code. Whoever can write there can run code as the user."""

import contextlib
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from lrm_verify.replay.sandbox.engine import UnavailableError


def private_cache(name: str) -> Path:
    """Make or find a folder that no other user can change."""
    refused = []
    for base in _places():
        try:
            base.mkdir(0o700, parents=True, exist_ok=True)
            if _is_private(base):
                folder = base.resolve() / name
                folder.mkdir(0o700, exist_ok=True)
                return folder
            refused.append(f"{base}: other users can reach it")
        except OSError as error:
            refused.append(f"{base}: {error.strerror}")
    raise UnavailableError(
        f"the WebAssembly sandbox has no private folder for its cache ({', '.join(refused)}); "
        "point XDG_CACHE_HOME at one"
    )


def _places() -> Iterator[Path]:
    if os.path.isabs(chosen := os.environ.get("XDG_CACHE_HOME", "")):
        yield Path(chosen, "lrm-verify")
        return
    with contextlib.suppress(RuntimeError):  # there is no home folder
        if sys.platform == "win32":
            yield Path(os.environ.get("LOCALAPPDATA") or Path.home(), "lrm-verify", "cache")
        else:
            usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
            yield Path.home() / usual / "lrm-verify"
    if hasattr(os, "geteuid"):  # a container's home is often read-only
        yield Path(tempfile.gettempdir(), f"lrm-verify-{os.geteuid()}")


def _is_private(folder: Path) -> bool:
    if not hasattr(os, "geteuid"):
        return True  # on Windows it has the access list of the user's profile
    status = folder.stat()
    if {folder.lstat().st_uid, status.st_uid} != {os.geteuid()} or status.st_mode & 0o077:
        return False
    # Above it, a folder that is open to all and not sticky lets anyone swap it for their own.
    modes = (parent.stat().st_mode for parent in folder.resolve().parents)
    return all(mode & (stat.S_IWOTH | stat.S_ISVTX) != stat.S_IWOTH for mode in modes)
