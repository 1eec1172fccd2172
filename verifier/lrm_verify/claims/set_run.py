"""Everything that was learnt about one result set, for the report and the reviewer's tools."""

from dataclasses import dataclass, field

from lrm_verify.claims.checker import Checker
from lrm_verify.claims.result import ClaimResult
from lrm_verify.findings import Finding
from lrm_verify.readers.rows import Rows
from lrm_verify.replay.author_code import AuthorCode
from lrm_verify.replay.rescore import Replay
from lrm_verify.study.freeze import Freeze
from lrm_verify.study.result_set import ResultSet


@dataclass
class SetRun:
    """The steps fill these in order. Those after a step that failed stay None."""

    name: str
    result_set: ResultSet | None = None
    freeze: Freeze | None = None
    rows: Rows | None = None
    code: AuthorCode | None = None
    replay: Replay | None = None
    checker: Checker | None = None
    claims: list[ClaimResult] = field(default_factory=list)  # in the order of Published.claims
    findings: list[Finding] = field(default_factory=list)
