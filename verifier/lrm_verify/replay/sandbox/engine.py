"""What every engine promises about a process that it starts.

- It has unbuffered binary pipes for stdin and stdout, no other descriptor but a discarded stderr,
  no terminal, and none of the caller's environment.
- Its first line is `ready`, written once confinement is complete, or `unavailable: REASON`, after
  which it exits without running the program.
- The program runs as `__main__`. `sys.argv[1]` is the scorer folder as the process sees it, and is
  the working directory. `sys.path` is the standard library and site-packages; no `.pth` file runs.
- It is in UTF-8 mode and writes no bytecode.
"""

import subprocess
from pathlib import Path
from typing import Protocol

from lrm_verify.errors import Unchecked


class Engine(Protocol):
    name: str
    description: str

    def start(self, program: Path, scorer_dir: Path, hash_seed: int) -> subprocess.Popen[bytes]:
        """Start our own `program`, without waiting for the first line.

        The process may be killed when the calling thread ends, so reap it on that thread.
        """


def no_sandbox(why: str, remedy: str) -> Unchecked:
    return Unchecked(
        "no-sandbox",
        f"the scorer was not run: {why}",
        advice=f"{remedy}, or pass --no-sandbox if you have read the scorer and trust it.",
    )
