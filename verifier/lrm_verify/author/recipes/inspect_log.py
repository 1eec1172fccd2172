"""Draft a result set from each Inspect log."""

import re

from lrm_verify.author.log import Log
from lrm_verify.errors import Problem

_JSON_HEADER = re.compile(rb'\s*\{.*?"eval"\s*:\s*\{', re.DOTALL)


def recognises(log: Log) -> bool:
    try:
        start = next(log.reading().chunks(), b"")
    except Problem:
        return False
    if start.startswith(b"PK\3\4"):
        return b"_journal/start.json" in start or b"header.json" in start
    return bool(_JSON_HEADER.match(log.head)) and b'"task_id"' in log.head
