"""Kaggle Benchmarks run exports."""

import re

from lrm_verify.author.log import Log

# The SDK writes the task first, and a key inside a string would have its quotes escaped.
_START = re.compile(rb'\s*\{.*?"(taskVersion|pyRunId)"\s*:', re.DOTALL)


def recognises(log: Log) -> bool:
    return bool(_START.match(log.head))
