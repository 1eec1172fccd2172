"""Which timestamp a freeze or a seal keeps. The earliest says most, and can never be had again."""

from lrm_verify.archive import Snapshot
from lrm_verify.errors import Refuted
from lrm_verify.findings import Finding, Severity
from lrm_verify.limits import Limits
from lrm_verify.signing.timestamp import check_timestamp
from lrm_verify.study.documents import read_document


def check_authority(url: str | None) -> None:
    """A mistyped URL should not cost a whole run."""
    if url is not None:
        from lrm_verify.signing.timestamp_request import check_url

        check_url(url)


def token_for(
    message: bytes, url: str | None, snapshot: Snapshot, file: str, limits: Limits
) -> tuple[bytes | None, list[Finding]]:
    """The token in `file` if it is valid for `message`; else a new one, if `url` is given."""
    findings = []
    if file in snapshot:
        present = read_document(snapshot, file, limits)
        try:
            _, notes = check_timestamp(present, message, (), file)
        except Refuted:
            text = "the earlier timestamp does not hold for these bytes, so it is removed"
            severity = Severity.WARNING if url is None else Severity.NOTE
            advice = "--timestamp URL gets a new one." if url is None else None
            findings.append(Finding("timestamp-removed", severity, text, file, advice=advice))
        else:
            if url is not None:
                text = "the earlier timestamp still holds, so it stays and no new one was asked for"
                advice = "To use another authority, remove this file first."
                notes.append(Finding("timestamp-kept", Severity.NOTE, text, file, advice=advice))
            return present, notes
    if url is None:
        return None, findings
    from lrm_verify.signing.timestamp_request import request_timestamp

    token = request_timestamp(url, message)
    return token, findings + check_timestamp(token, message, (), file)[1]
