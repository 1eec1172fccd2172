"""Confined Python processes for a stranger's scorer. No sandbox means no run, unless asked."""

import sys
from pathlib import Path

from lrm_verify.errors import UsageError
from lrm_verify.limits import Limits
from lrm_verify.progress import Progress, silent
from lrm_verify.replay.sandbox.engine import Engine, no_sandbox
from lrm_verify.replay.sandbox.interpreter import inspect_interpreter
from lrm_verify.replay.sandbox.process import UnconfinedEngine

__all__ = ["Engine", "choose_engine"]


def choose_engine(
    sandbox: str, limits: Limits, python: Path | None = None, progress: Progress = silent
) -> Engine:
    """The engine called `sandbox`, running `python` (by default, this interpreter).

    "auto" is the best sandbox that this machine has, and never falls back to "none".
    """
    if sandbox not in ("auto", "native", "none"):
        raise UsageError(f"unknown sandbox {sandbox!r}: choose auto, native or none")
    progress("Preparing the scorer's Python", 0, None)
    interpreter = inspect_interpreter(python)
    if sandbox == "none":
        return UnconfinedEngine(interpreter, limits)
    if sys.platform != "linux":
        raise no_sandbox("the native sandbox needs Linux", "Verify on Linux 5.13 or newer")
    from lrm_verify.replay.sandbox.native import NativeEngine

    return NativeEngine(interpreter, limits)
