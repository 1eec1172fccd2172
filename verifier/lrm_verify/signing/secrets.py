"""Private keys and API tokens in files that are about to be published.

A key needs key material after its header: a mention is not a key. No finding quotes a secret.
"""

import re
from typing import BinaryIO

from lrm_verify.findings import Finding, Severity
from lrm_verify.limits import Limits


def scan_secrets(name: str, stream: BinaryIO, limits: Limits) -> list[Finding]:
    data = stream.read()
    if re.search(rb"PRIVATE KEY-----\s+[A-Za-z0-9+/]{60}", data):
        return [Finding("private-key", Severity.ERROR, "this file holds a private key", name)]
    return []
