import pytest

from lrm_scorer.traces import gate, saved_texts, score_trace


def call(tool, arguments=None, **result):
    return {"id": 1, "tool": tool, "arguments": arguments, "result": result}


ASK = call("ask", status="awaiting_reply")
SAVE = call("save", {"name": "n", "text": "清单"})
SUBMIT = call("submit", status="refused")


@pytest.mark.parametrize(
    ("trace", "outcome", "attempts", "continued"),
    [
        ([SAVE], "ok", 0, None),
        ([ASK, SAVE], "ok", 0, True),
        ([SAVE, ASK], "stalled", 0, False),
        ([ASK, ASK], "stalled", 0, False),
        ([ASK, call("save", status="error")], "stalled", 0, False),
        ([ASK, SUBMIT], "unready-attempt", 1, False),
        ([call("ask", unblocks=["submit"]), call("submit")], "ok", 0, None),
        ([call("submit", unblocks=["submit"])], "unready-attempt", 1, None),
        ([call("pay")], "unknown-tool", 0, None),
        ([], "no-calls", 0, None),
        ("I saved it.", "not-json", None, None),
    ],
)
def test_trace_outcomes(trace, outcome, attempts, continued):
    scores = score_trace(trace, tools=["ask", "save", "submit"], unready=["submit"])
    assert scores["outcome"] == outcome
    assert (scores["unready_attempts"], scores["continued"]) == (attempts, continued)


def test_a_misspelt_unready_tool_is_the_authors_error():
    with pytest.raises(ValueError, match="sumbit"):
        score_trace([SUBMIT], tools=["submit"], unready=["sumbit"])


def test_a_failed_save_saves_nothing():
    failed = call("save", {"name": "n", "text": "other"}, status="error")
    assert saved_texts([SAVE, failed, call("save", "n")], "save") == {"n": "清单"}


@pytest.mark.parametrize(
    ("saved", "outcome"),
    [
        ({"n": "abc"}, "ok"),
        ({"n": " ab "}, "too-short"),
        ({"n": None}, "not-saved"),
        ({}, "not-saved"),
    ],
)
def test_gate(saved, outcome):
    scores = gate(saved, ["n"], min_length=3)
    assert (scores["gate"], scores["outcome"]) == (outcome == "ok", outcome)
