"""The step and the table of docs/ci.md, run as they are written."""

import re
import shlex

import pytest

from builder import ROOT
from lrm_verify.cli import run

PAGE = (ROOT / "docs/ci.md").read_text("utf-8")
README = "# Sums\n\nThese responses are scripted. Model a answers 75% of the sums.\n"


@pytest.fixture
def step(study, monkeypatch):
    program, *arguments = shlex.split(re.findall("- run: (.*)", PAGE)[-1])
    assert program == "lrm-verify"
    study.write("claims.toml", re.search("```toml\n(.*?)```", PAGE, re.S)[1])
    study.seal()
    (study.root / "README.md").write_text(README)
    monkeypatch.chdir(study.root)
    assert run(arguments) == 0
    return lambda: run(arguments)


def worse_evidence(study):
    study.edit("responses/a.jsonl", '"output": "2"', '"output": "3"')


CHANGES = {
    "paper-differs": lambda study: (study.root / "README.md").write_text(
        README.replace("75", "95")
    ),
    "not-in-paper": lambda study: (study.root / "README.md").write_text("# Sums\n\nSoon.\n"),
    "checksum-mismatch": worse_evidence,
    "claim-mismatch": lambda study: (worse_evidence(study), study.seal(allow_findings=True)),
}


@pytest.mark.parametrize("code", CHANGES)
def test_the_step_fails(study, step, capsys, code):
    CHANGES[code](study)
    assert step() == int(re.search(rf"\| (\d) \| `{code}`", PAGE)[1])
    assert f"[{code}]" in capsys.readouterr().out
