"""lm-evaluation-harness: a results file with its samples files."""

from collections.abc import Sequence

from lrm_verify.author.draft import Draft
from lrm_verify.author.log import Log
from lrm_verify.errors import UsageError


def recognises(log: Log) -> bool:
    head = log.head.lstrip()
    return head.startswith(b'{"doc_id":') and b'"filtered_resps":' in head


def draft(logs: Sequence[Log], fixtures: Sequence[Log]) -> list[Draft]:
    raise UsageError(f"{logs[0].path}: lm-evaluation-harness logs cannot be read yet")
