"""RFC 3161 timestamps: an authority's word that some bytes existed at some time.

1. A token must be for these bytes and validly signed by the certificate that it carries.
2. Anyone can make such a token, so its time counts only under a root that the reviewer gives.
3. The chain is judged at the token's own time. Nothing here uses the network or the clock.

The libraries are imported only when there is a token or a root.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from lrm_verify.archive import SIGNATURES
from lrm_verify.errors import UsageError
from lrm_verify.findings import Finding, Severity

if TYPE_CHECKING:
    from cryptography.x509 import Certificate

SEAL_TOKEN = SIGNATURES + "CHECKSUMS.tsr"
Roots = Sequence["Certificate"]
_ROOT_BYTES = 8 * 2**20  # far above a whole system's bundle


@dataclass(frozen=True)
class Stamped:
    """When a token was made, in UTC, allowing for its accuracy."""

    earliest: datetime
    latest: datetime  # a whole second

    @property
    def by(self) -> str:
        return self.latest.isoformat().replace("+00:00", "Z")


def load_roots(paths: Iterable[Path]) -> Roots:
    return [root for path in paths for root in _certificates(path)]


def _certificates(path: Path) -> Roots:
    from cryptography import x509

    try:
        with path.open("rb") as file:
            data = file.read(_ROOT_BYTES)
        if b"-----BEGIN" in data:
            return x509.load_pem_x509_certificates(data)
        return [x509.load_der_x509_certificate(data)]
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, x509.InvalidVersion):
        raise UsageError(f"{path} is not a certificate in PEM or DER form") from None


def check_timestamp(
    data: bytes, message: bytes, roots: Roots, file: str
) -> tuple[Stamped | None, list[Finding]]:
    """The time, if it is established. Raises for a token that is not valid in itself."""
    from lrm_verify.signing.timestamp_token import distrust, read_token

    token = read_token(data, message, file)
    named = f"this timestamp names its authority as '{token.authority}'"
    if not roots:
        text = f"{named}; its time was not checked"
        advice = "To check it, verify with --tsa-root and that authority's own root certificate."
        return None, [Finding("timestamp-not-checked", Severity.NOTE, text, file, advice=advice)]
    if reason := distrust(token, message, roots):
        text = f"{named}, for which no --tsa-root vouches: {reason}"
        advice = "Give that authority's self-signed root, with any intermediates, if you trust it."
        return None, [Finding("untrusted-timestamp", Severity.UNCHECKED, text, file, advice=advice)]
    return token.stamped, []
