"""The error for a study that cannot be sealed or frozen as it stands."""

from lrm_verify.errors import LrmError
from lrm_verify.report.model import Report


class Refused(LrmError):
    """Nothing was written. The report says why."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return f"{self.report.path} is {self.report.verdict}: {self.report.findings[0]}"
