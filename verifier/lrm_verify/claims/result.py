"""What was found for one claim."""

from dataclasses import dataclass, field

from lrm_verify.claims.matching import Status


@dataclass(frozen=True)
class ClaimResult:
    set: str
    name: str
    printed: str
    status: Status
    recomputed: list[float | None]  # one per printed number, scaled and unrounded
    shown: str  # the same, written with two more places than the print
    expressions: list[str]
    metrics: dict[str, str] = field(default_factory=dict)  # the definitions that they use
    slices: list[str] = field(default_factory=list)  # the rows that they read; "" is all
    n: int = 0
    not_applicable: int = 0
    excluded: dict[str, int] = field(default_factory=dict)  # rows, by reason
    reason: str | None = None  # why it is unsupported
    caveats: list[str] = field(default_factory=list)  # always shown beside it
    units: int | None = None  # independent units among the rows, by the plan's `unit`
    interval: list[float] | None = None  # 95%, clustered by unit, on the first number's scale
    notes: list[str] = field(default_factory=list)  # how much the number can bear
    post_hoc: bool = False
    author_code: bool = False

    def to_json(self) -> dict[str, object]:
        return {**vars(self), "status": str(self.status)}
