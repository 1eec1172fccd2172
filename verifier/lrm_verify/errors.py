"""Errors that explain themselves. Checks raise them; the pipeline turns them into findings."""

from typing import ClassVar

from lrm_verify.findings import Finding, Severity


class LrmError(Exception):
    """Base of every error that lrm-verify raises on purpose."""


class UsageError(LrmError):
    """The caller's own arguments are wrong: a missing path, a bad key file, an unknown name."""


class Problem(LrmError):
    """Something about the study or the machine that stops a step."""

    severity: ClassVar[Severity]

    def __init__(
        self,
        code: str,
        message: str,
        file: str | None = None,
        line: int | None = None,
        advice: str | None = None,
    ) -> None:
        super().__init__(code, message, file, line, advice)
        self.finding = Finding(code, self.severity, message, file, line, advice)

    def __str__(self) -> str:
        return str(self.finding)


class Refuted(Problem):
    """The evidence contradicts something."""

    severity = Severity.ERROR


class Unchecked(Problem):
    """Something could not be checked, which is no accusation."""

    severity = Severity.UNCHECKED
