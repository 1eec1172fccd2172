"""Start a study."""

from dataclasses import dataclass, field
from pathlib import Path

from lrm_verify.author.scaffold import Content, scoring_blocks, write_new
from lrm_verify.options import StrPath

_TEMPLATE = Path(__file__).with_name("template")


@dataclass(frozen=True)
class Started:
    files: list[Path]
    notes: list[str] = field(default_factory=list)  # what was guessed, and what is left to do


def init(folder: StrPath) -> Started:
    """Write a small scripted study that passes `check` as it is."""
    root = Path(folder)
    files: dict[str, Content] = {
        f"evidence/example/{name}": _TEMPLATE / name
        for name in ("plan.toml", "claims.toml", "fixtures.jsonl", "responses.jsonl")
    }
    files["scorer/example.py"] = _TEMPLATE / "example.py.txt"
    return Started(write_new(root, files | scoring_blocks(root)))
