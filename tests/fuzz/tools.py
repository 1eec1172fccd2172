"""Stock programs as oracles. Each is asked only where it is installed, and gives None elsewhere."""

import shutil
import subprocess
import tempfile
from pathlib import Path


def _run(folder, *command, data=b""):
    environment = {"LC_ALL": "C.UTF-8"}
    command = [shutil.which(command[0]), *command[1:]]
    return subprocess.run(command, cwd=folder, input=data, capture_output=True, env=environment)


def unzip(data):
    """The files that unzip leaves on disk. Give it only a zip whose names are safe."""
    if not shutil.which("unzip"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.zip").write_bytes(data)
        _run(folder, "unzip", "-q", "a.zip", "-d", "out")
        files = {}

        def collect(path):
            assert not path.is_symlink(), path
            path.chmod(0o700)  # the zip chose the mode
            if path.is_file():
                files[path.relative_to(out).as_posix()] = path.read_bytes()
            else:
                for child in path.iterdir():
                    collect(child)

        (out := Path(folder, "out")).mkdir(exist_ok=True)
        collect(out)
        return files


def sha256sum(names):
    """What sha256sum prints for empty files of these safe names."""
    if not shutil.which("sha256sum"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).touch()
        return _run(folder, "sha256sum", "--", *names).stdout


def ssh_keygen_accepts(signature, message, entry):
    """`entry` is a line of allowed_signers, without its first field."""
    if not shutil.which("ssh-keygen"):
        return None
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "allowed").write_bytes(f"me {entry}\n".encode())
        Path(folder, "sig").write_bytes(signature)
        arguments = ["-f", "allowed", "-I", "me", "-n", "lrm-verify", "-s", "sig"]
        return _run(folder, "ssh-keygen", "-Y", "verify", *arguments, data=message).returncode == 0
