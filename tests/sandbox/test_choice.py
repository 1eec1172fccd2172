"""Choosing an engine and an interpreter, and failing closed."""

import ctypes
import ctypes.util
import errno
import os
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from lrm_verify.errors import Unchecked, UsageError
from lrm_verify.limits import Limits
from lrm_verify.replay.sandbox import choose_engine

READ = """
for path in {paths!r}:
    try:
        print(open(path).read())
    except OSError:
        print("refused")
"""


def assert_no_sandbox(why):
    for name in ("auto", "native"):
        with pytest.raises(Unchecked, match=why) as caught:
            choose_engine(name, Limits())
        assert caught.value.finding.code == "no-sandbox"
        assert "--no-sandbox" in caught.value.finding.advice
    assert choose_engine("none", Limits()).name == "none"


def test_auto_is_native_where_the_machine_allows():
    """Asks the kernel itself, so that a broken engine cannot pass by having its tests skipped."""
    if sys.platform != "linux" or os.uname().machine not in ("x86_64", "aarch64"):
        pytest.skip("needs 64-bit Linux")
    if ctypes.CDLL(None).syscall(444, None, 0, 1) < 1 or not ctypes.util.find_library("seccomp"):
        pytest.skip("needs Landlock and libseccomp")
    assert choose_engine("auto", Limits()).name == "native"


def test_unknown_sandbox_is_wrong_usage():
    with pytest.raises(UsageError, match="'jail'"):
        choose_engine("jail", Limits())


def test_other_system_has_no_sandbox(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert_no_sandbox("needs Linux")


def test_kernel_without_landlock_has_no_sandbox(native, monkeypatch):
    def missing():
        raise OSError(errno.ENOSYS, "missing")

    monkeypatch.setattr("landlock.landlock_abi_version", missing)
    assert_no_sandbox("Landlock is missing")


def test_machine_without_libseccomp_has_no_sandbox(native, monkeypatch):
    from lrm_verify.replay.sandbox.syscalls import build_filter

    build_filter.cache_clear()
    monkeypatch.delitem(sys.modules, "pyseccomp")
    monkeypatch.setattr("ctypes.util.find_library", lambda name: None)
    assert_no_sandbox("libseccomp")


def test_stale_errno_is_no_failure(native, run):
    ctypes.set_errno(errno.ENOENT)
    assert run(native, "print(open('data.txt').read())") == "data"


@pytest.mark.parametrize("broken", ["landlock", "seccomp"])
def test_failed_confinement_never_runs_the_program(native, start, monkeypatch, broken):
    if broken == "seccomp":
        monkeypatch.setattr(native, "_filter", b"\xff" * 8)
    else:

        class NotARuleset:
            _fd = os.open(os.devnull, os.O_RDONLY)

            def allow(self, path, rules):
                pass

        monkeypatch.setattr("landlock.Ruleset", NotARuleset)
    process = start(native, "print('ran')")
    (line,) = process.communicate(timeout=30)[0].splitlines()
    assert line.startswith(b"unavailable: ")
    assert process.returncode == 1


@pytest.mark.parametrize("name", ["missing", "study", "study/scorer/data.txt"])
def test_path_without_python_is_wrong_usage(tmp_path, scorer_dir, name):
    with pytest.raises(UsageError, match=Path(name).name):
        choose_engine("none", Limits(), tmp_path / name)


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
@pytest.mark.parametrize("body", ["", "exit 1", "echo 7", "echo '{\"version\": [3, 10]}'"])
def test_program_that_is_no_recent_python_is_wrong_usage(tmp_path, body):
    fake = tmp_path / "python"
    fake.write_text(f"#!/bin/sh\n{body}\n")
    fake.chmod(0o755)
    with pytest.raises(UsageError, match=r"Python 3\.11 or newer"):
        choose_engine("none", Limits(), fake)


def test_venv_at_the_studys_root_does_not_expose_the_study(run, engine, unconfined, scorer_dir):
    study = scorer_dir.parent
    venv.create(study, symlinks=os.name == "posix")
    (packages,) = study.glob("[Ll]ib/**/site-packages")
    (packages / "prepared.py").write_text("NAME = 'prepared'")
    (packages / "editable.pth").write_text(f"{study}\nimport sys; print('hook')\n")
    secrets = [str(study / "claims.toml"), str(packages.parent.parent / "notes.txt")]
    for path in secrets:
        Path(path).write_text("secret")
    code = READ.format(paths=secrets)
    code += f"import prepared; print(prepared.NAME, {str(study)!r} in sys.path)"
    confined, control = (choose_engine(e.name, Limits(), study) for e in (engine, unconfined))
    assert run(confined, code).split() == ["refused", "refused", "prepared", "False"]
    assert run(control, code).split() == ["secret", "secret", "prepared", "False"]


@pytest.mark.parametrize("enabled", [True, False])
def test_user_site_follows_the_caller(run, any_engine, tmp_path, monkeypatch, enabled):
    venv.create(tmp_path / "env", system_site_packages=True, symlinks=os.name == "posix")
    (python,) = [*tmp_path.glob("env/bin/python"), *tmp_path.glob("env/Scripts/python.exe")]
    monkeypatch.setenv("PYTHONUSERBASE", str(tmp_path / "user"))
    ask = [python, "-c", "import site; print(site.getusersitepackages())"]
    packages = Path(subprocess.check_output(ask, text=True).strip())
    packages.mkdir(parents=True)
    (packages / "mine.py").touch()
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(site, "ENABLE_USER_SITE", enabled)
    code = "import importlib.util; print(importlib.util.find_spec('mine') is not None)"
    assert run(choose_engine(any_engine.name, Limits()), code) == str(enabled)
