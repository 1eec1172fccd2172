"""A result set as a recipe proposes it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Draft:
    name: str  # a suggestion; `init` makes it safe and unique
    plan: dict[str, Any]  # plan.toml
    claims: dict[str, Any]  # claims.toml
    evidence: dict[str, Path]  # copied unchanged, by name within the set
    # The source of the set's own module in scorer/. `init` names the module, and writes that name
    # in place of MODULE in the plan's entries and in the notes.
    scorer: str | None = None
    notes: list[str] = field(default_factory=list)  # what was guessed, and what is left to do


MODULE = "{module}"
