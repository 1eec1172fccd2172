"""The real command, which stops once at a named call until the test lets it go on.

Usage: paused_command.py MODULE:NAME NTH SOCKET_DESCRIPTOR ARGUMENTS...
"""

import itertools
import os
import pkgutil
import sys

from lrm_verify.cli import main

point, nth, descriptor = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
del sys.argv[1:4]
module, _, path = point.partition(":")
parent, _, name = path.rpartition(".")
owner = pkgutil.resolve_name(f"{module}:{parent}")
original, calls = getattr(owner, name), itertools.count(1)


def paused(*arguments, **keywords):
    if next(calls) == nth:
        os.write(descriptor, b"!")
        os.read(descriptor, 1)
    return original(*arguments, **keywords)


setattr(owner, name, paused)
main()
