"""The in-toto Statement v1 envelope that manifests, freezes and receipts share."""

from collections.abc import Mapping
from typing import Any

from lrm_verify.study.documents import format_json


def format_statement(kind: str, digests: Mapping[str, str], predicate: Mapping[str, Any]) -> bytes:
    return format_json(
        {
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"name": n, "digest": {"sha256": digests[n]}} for n in sorted(digests)],
            "predicateType": f"urn:lrm-verify:{kind}",
            "predicate": predicate,
        }
    )


def subjects(statement: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Names and digests, from a statement that has passed its schema."""
    return [(each["name"], each["digest"]["sha256"]) for each in statement["subject"]]
