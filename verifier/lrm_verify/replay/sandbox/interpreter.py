"""Which Python runs the scorer, and where its code is. The interpreter itself is asked."""

import json
import os
import shutil
import site
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from lrm_verify.errors import LrmError, UsageError
from lrm_verify.replay.sandbox.engine import no_sandbox

HERE = Path(__file__).absolute().parent
SURVEY_SECONDS = 60


@dataclass(frozen=True)
class Interpreter:
    executable: str
    stdlib: list[str]
    site_packages: list[str]
    libraries: list[str]  # shared libraries that it had loaded; empty outside Linux
    prefixes: list[str]

    def system_folders(self) -> list[Path]:
        """Where the C library is."""
        names = ("libc.so", "libc-", "ld-musl")
        return [path.parent for path in map(Path, self.libraries) if path.name.startswith(names)]

    def library_folders(self) -> list[Path]:
        """The other folders that it loads shared libraries from."""
        known = [Path(path).resolve() for path in (*self.stdlib, *self.site_packages)]
        known += self.system_folders()
        folders = {Path(path).parent for path in self.libraries}
        return sorted(path for path in folders if not any(map(path.is_relative_to, known)))


def inspect_interpreter(python: Path | None) -> Interpreter:
    """Describe `python`, an executable or an environment's folder; None is this interpreter."""
    # -E: PYTHONPATH is the caller's environment, and may well name the study.
    command = [sys.executable if python is None else _executable(python), "-E", "-B"]
    if python is None and not site.ENABLE_USER_SITE:
        command.append("-s")
    try:
        done = subprocess.run(
            [*command, HERE / "survey.py"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            cwd=HERE,
            timeout=SURVEY_SECONDS,
            check=True,
        )
        found = json.loads(done.stdout.splitlines()[-1])
        if found.pop("version") >= [3, 11]:
            return Interpreter(**found)
    except OSError as error:
        raise _unusable(python, f"cannot be run: {error.strerror}") from error
    except (subprocess.SubprocessError, ValueError, LookupError, TypeError, AttributeError):
        pass
    raise _unusable(python, "is not a working Python 3.11 or newer")


def _executable(python: Path) -> str:
    inside = [python / name for name in ("bin/python", "Scripts/python.exe", "python.exe")]
    for path in (python, *inside):
        if os.path.isfile(path):
            return os.path.abspath(path)  # not resolved: a venv's python is a link out of it
    if len(python.parts) == 1 and (found := shutil.which(python)):
        return os.path.abspath(found)
    raise UsageError(f"{python}: no Python interpreter is there")


def _unusable(python: Path | None, why: str) -> LrmError:
    if python is None:
        return no_sandbox(f"{sys.executable} {why}", "Name another interpreter with --python")
    return UsageError(f"{python} {why}")
