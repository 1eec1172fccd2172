"""Private scratch storage: in memory while small, else in a temporary file with no name."""

import tempfile
import threading

from lrm_verify.errors import Unchecked
from lrm_verify.limits import MIB


class Spool:
    """Append-only bytes that any thread can read back. Nothing outlives the process."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(16 * MIB, buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        self.size = 0

    def append(self, data: bytes) -> int:
        """Store `data` and return its offset."""
        with self._lock:
            offset = self.size
            try:
                self._file.seek(offset)
                rest = memoryview(data)
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError as error:
                raise Unchecked(
                    "io-error",
                    f"cannot write scratch data: {error.strerror or error}",
                    advice="Free some disk space, or point TMPDIR at a larger disk.",
                ) from error
            self.size += len(data)
            return offset

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            data = self._file.read(size)
            # One system call returns 2 GiB at most.
            while len(data) < size and (more := self._file.read(size - len(data))):
                data += more
            return data

    def close(self) -> None:
        self._file.close()
