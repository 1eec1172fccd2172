"""A cap on file size stands in for a full disk: a write stops partway, with an error."""

import json
import random
import re

import pytest

from builder import CLAIMS, Study
from lrm_verify.limits import KIB, MIB

LITTLE = 8 * KIB  # the cap also binds the sandbox's filter, which is a file in memory


def refused(result):
    assert result.returncode == 3, result
    assert re.search("cannot (write|copy).*(too large|No space)", result.stdout + result.stderr)


def test_no_room_for_scratch_data(machine, study):
    study.write("notes.bin", bytes(18 * MIB))
    study.seal()
    result = machine.run(study.zip, "--json", room=MIB)
    refused(result)
    assert "TMPDIR" in json.loads(result.stdout)["findings"][0]["advice"]


@pytest.mark.parametrize("command", [["verify"], ["seal", "--allow-findings"]], ids=" ".join)
def test_no_room_for_the_scorers_copy(machine, study, command):
    study.write("scorer/table.txt", bytes(MIB))
    study.seal()
    before = machine.files()
    refused(machine.run(*command, study.root, room=64 * KIB))
    assert machine.files() == before


def test_no_room_for_the_manifest(machine, edited):
    edited.write("claims.toml", CLAIMS * 100)
    before = machine.files()
    refused(machine.run("seal", edited.root, room=LITTLE))
    assert machine.files() == before


def test_no_room_for_the_zip(machine, edited):
    edited.write("notes.bin", random.Random(0).randbytes(200 * KIB))
    before = machine.files()
    refused(machine.run("seal", edited.root, "-o", edited.zip, room=64 * KIB))
    assert machine.files() == before


def test_no_room_for_a_freeze(machine, study):
    study.seal()  # makes the key
    fresh = Study(machine.root / "fresh")
    before = machine.files()
    refused(machine.run("freeze", fresh.root, "sums", room=400))
    assert machine.files() == before


@pytest.mark.parametrize("option", ["--html", "--receipt"])
def test_no_room_for_a_report_keeps_the_earlier_one(machine, sealed, option):
    for name in ("report", "report.sig"):
        (machine.root / name).write_text("earlier")
    before = machine.files()
    # A receipt is smaller than the sandbox's filter.
    refused(result := machine.run(sealed.zip, option, "report", "--no-sandbox", room=500))
    assert result.stdout.startswith("VERIFIED")  # earned, and printed before the fault
    assert machine.files() == before


def test_page_on_a_full_device(machine, sealed):
    refused(machine.run(sealed.zip, "--html", "/dev/full"))


def test_no_room_for_a_new_study(machine):
    before = machine.files()
    refused(machine.run("init", "new/study", room=2 * KIB))
    assert machine.files() == before


@pytest.mark.parametrize("streams", [["stdout"], ["stdout", "stderr"]], ids="+".join)
def test_no_room_for_the_report_itself(machine, sealed, streams):
    with open("/dev/full", "w") as full:
        assert machine.run(sealed.zip, **dict.fromkeys(streams, full)).returncode == 3
