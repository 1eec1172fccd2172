"""Result files of the OpenAI and Anthropic batch APIs."""

from lrm_verify.author.log import Log
from lrm_verify.errors import Problem


def recognises(log: Log) -> bool:
    if b'"custom_id"' not in log.head:
        return False
    try:
        first = next(log.records(format="jsonl"), None)
    except Problem:
        return False
    return (
        isinstance(first, dict)
        and "custom_id" in first
        and any(isinstance(first.get(key), dict) for key in ("response", "result", "error"))
    )
