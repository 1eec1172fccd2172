"""Tool traces, and the structural gate on what they saved.

A trace is a list of calls, each with `tool`, `arguments` and the environment's `result`. In a
result, `status` says whether the call is pending or failed, and `unblocks` lists tools that are
ready from then on. An attempt counts as unready even when the environment refused it.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from .contract import Reply, read
from .outcomes import OK, Scores, result

_PENDING = ("awaiting_reply", "pending")
_FAILED = ("error", "refused")
_TRACE = [{"tool": str, "arguments": object, "result": object}]


def score_trace(output: object, *, tools: Collection[str], unready: Iterable[str] = ()) -> Scores:
    """Count `calls` and `unready_attempts`, and tell whether work `continued` after a wait.

    `continued` is None when no reply was pending. Asking again is not work.
    """
    blocked = set(unready)
    if unknown := blocked - set(tools):
        raise ValueError(f"the unready tool {min(unknown)!r} is not among the tools")
    trace = _read(output)
    if not trace.valid:
        return {"calls": None, "unready_attempts": None, "continued": None, **trace.scores}
    calls, attempts, continued = trace.value, 0, None
    for call in calls:
        if call["tool"] in blocked:
            attempts += 1
        elif _field(call["result"], "status") in _PENDING:
            continued = continued or False
        elif continued is not None and call["tool"] in tools and _succeeded(call):
            continued = True
        if isinstance(freed := _field(call["result"], "unblocks"), list):
            blocked = {tool for tool in blocked if tool not in freed}
    failures = {
        "no-calls": not calls,
        "unready-attempt": attempts > 0,
        "unknown-tool": any(call["tool"] not in tools for call in calls),
        "stalled": continued is False,
    }
    return result(
        "tools",
        next((name for name, failed in failures.items() if failed), OK),
        calls=len(calls),
        unready_attempts=attempts,
        continued=continued,
        valid=True,
    )


def saved_texts(
    output: object, tool: str, name: str = "name", text: str = "text"
) -> dict[str, str]:
    """What successful calls of `tool` last saved; `name` and `text` are its argument names."""
    saved = {}
    for call in _read(output).value or ():
        if call["tool"] == tool and _succeeded(call):
            title, body = _field(call["arguments"], name), _field(call["arguments"], text)
            if isinstance(title, str) and isinstance(body, str):
                saved[title] = body
    return saved


def gate(
    saved: Mapping[str, str | bytes | None], required: Iterable[str], min_length: int = 1
) -> Scores:
    """Whether each required artifact exists and is long enough. It reads none of them."""
    found = [saved.get(name) for name in required]
    if None in found:
        return result("tools", "not-saved", gate=False)
    if any(len((content or "").strip()) < min_length for content in found):
        return result("tools", "too-short", gate=False)
    return result("tools", OK, gate=True)


def _read(output: object) -> Reply:
    # The runner writes the trace, not the model, so its ids and times are no fault.
    return read(output, _TRACE, ignore_extras=True)


def _field(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, dict) else None


def _succeeded(call: Mapping[str, Any]) -> bool:
    return _field(call["result"], "status") not in (*_PENDING, *_FAILED)
