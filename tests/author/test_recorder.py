import asyncio
import dataclasses
import errno
import json
import math
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lrm_verify
from builder import codes, fixtures, found, responses, statuses
from lrm_verify import LrmError, Recorder, Refused, UsageError
from lrm_verify.author.plain_json import json_line, plain

FILE = "responses/a.jsonl"
TORN = "evidence/sums.torn/responses/a.jsonl"
WAIT = 60  # seconds; only a broken test waits this long


@pytest.fixture
def empty(study):
    """The study before any model is called."""
    for model in "ab":
        study.path(f"responses/{model}.jsonl").unlink()
    study.path("responses").rmdir()
    study.edit("plan.toml", '"error"\n', '"error"\nfreeze = "freeze"\ntime = "started"\n')
    return study


@pytest.fixture
def recorder(empty):
    with opened(empty) as recorder:
        yield recorder


def opened(study, file=FILE):
    return Recorder(study.root, "sums", file)


def rows(study):
    return [json.loads(line) for line in study.path(FILE).read_bytes().splitlines()]


def echo(prompt, **settings):
    return prompt


def never(prompt, **settings):
    pytest.fail("the model was called")


def raising(error):
    def call(prompt):
        raise error

    return call


def run_all(study, failing=None):
    for model in "ab":
        with opened(study, f"responses/{model}.jsonl") as recorder:
            for fixture, response in zip(fixtures(), responses(model), strict=True):
                fails = (model, fixture["id"]) == failing
                call = raising(TimeoutError()) if fails else lambda _, r=response: r["output"]
                recorder.record(call, fixture["id"], fixture["question"])


def test_row_holds_the_request_and_the_reply(empty):
    digest = lrm_verify.freeze(empty.root, "sums").digest

    def call(prompt, temperature):
        effective = {"temperature": "unsupported"}
        return Recorder.Reply(f"{prompt} {temperature}", effective_settings=effective, usage=[3])

    before = datetime.now(UTC)
    with opened(empty) as recorder:
        row = recorder.record(call, 1, "1+1?", labels={"try": 2}, settings={"temperature": 0.5})
        assert rows(empty) == [row]
    started, ended = (datetime.fromisoformat(row.pop(key)) for key in ("started", "ended"))
    assert before <= started <= ended <= datetime.now(UTC)
    assert row == {
        "id": 1,
        "labels": {"try": 2},
        "prompt": "1+1?",
        "settings": {"temperature": 0.5},
        "freeze": digest,
        "output": "1+1? 0.5",
        "error": None,
        "effective_settings": {"temperature": "unsupported"},
        "usage": [3],
    }


def test_unreported_settings_are_not_assumed(recorder):
    assert recorder.record(echo, 1, "p", settings={"seed": 1})["effective_settings"] is None


def test_frozen_run_seals_and_verifies(empty):
    digest = lrm_verify.freeze(empty.root, "sums").digest
    run_all(empty)
    empty.seal()
    report = lrm_verify.verify(empty.zip, freeze=digest)
    assert (report.verdict, statuses(report)) == ("verified", ["match", "match"])
    assert not found(report, "late-freeze")


def test_error_makes_only_its_claims_unsupported(empty):
    lrm_verify.freeze(empty.root, "sums")
    run_all(empty, failing=("a", 4))  # scored as a wrong answer, it would give the printed 75%
    empty.seal(allow_findings=True)
    report = lrm_verify.verify(empty.zip)
    assert (report.verdict, statuses(report)) == ("incomplete", ["unsupported", "match"])
    assert found(report, "error-row")


def test_error_is_never_retried(empty):
    with opened(empty) as recorder:
        row = recorder.record(raising(ConnectionError("reset")), 1, "p")
        assert (row["output"], row["error"]) == (None, "ConnectionError: reset")
        assert recorder.record(never, 1, "p") == row
    with opened(empty) as recorder:
        assert recorder.record(never, 1, "p") == row
    assert rows(empty) == [row]


def wrapped_interrupt():
    error = RuntimeError("request aborted")
    error.__context__ = KeyboardInterrupt()
    return error


@pytest.mark.parametrize(
    "stop",
    [
        KeyboardInterrupt(),
        SystemExit(1),
        wrapped_interrupt(),
        subprocess.CalledProcessError(-signal.SIGINT, "model"),
    ],
    ids=repr,
)
def test_ctrl_c_is_not_a_model_error(empty, recorder, stop):
    with pytest.raises(type(stop)):
        recorder.record(raising(stop), 1, "p")
    assert rows(empty) == []
    assert recorder.record(echo, 1, "p")["output"] == "p"


def test_ids_and_labels_compare_as_text(empty, recorder):
    recorder.record(echo, 7, "p", labels={"a": 1, "b": "x"})
    recorder.record(never, "7", "p", labels={"b": "x", "a": "1"})
    recorder.record(echo, 7, "p", labels={"a": 2, "b": "x"})
    assert len(rows(empty)) == 2


@pytest.mark.parametrize(
    ("prompt", "settings", "field"),
    [("q", {"n": 1}, "prompt"), ("p", {"n": True}, "settings"), ("p", None, "settings")],
)
def test_resume_with_a_changed_request_is_refused(empty, prompt, settings, field):
    with opened(empty) as recorder:
        recorder.record(echo, 1, "p", settings={"n": 1})
    with opened(empty) as recorder, pytest.raises(UsageError, match=f"with the {field}"):
        recorder.record(never, 1, prompt, settings=settings)


@pytest.mark.parametrize("frozen_first", [True, False])
def test_resume_under_another_freeze_is_refused(empty, frozen_first):
    if frozen_first:
        lrm_verify.freeze(empty.root, "sums")
    run_all(empty)
    empty.append("scorer/marks.py", "# changed\n")
    lrm_verify.freeze(empty.root, "sums", replace=True)
    with pytest.raises(UsageError, match=r"a\.jsonl:1: this row's freeze"):
        opened(empty)


@pytest.mark.parametrize("file", ["plan.toml", "fixtures.jsonl", "scorer/marks.py"])
def test_changed_frozen_file_is_refused_at_once(empty, file):
    lrm_verify.freeze(empty.root, "sums")
    empty.append(file, "\n")
    with pytest.raises(Refused, match=file) as refusal:
        opened(empty)
    assert codes(refusal.value.report) == {"changed-since-freeze"}
    assert not empty.path(FILE).exists()


def test_added_fixture_file_is_refused(empty):
    empty.edit("plan.toml", '"fixtures.jsonl"', '"fixtures*.jsonl"')
    lrm_verify.freeze(empty.root, "sums")
    empty.write("fixtures2.jsonl", [{"id": 9}])
    with pytest.raises(Refused, match="was added"):
        opened(empty)


def test_unfinished_claims_do_not_stop_a_run(empty):
    lrm_verify.freeze(empty.root, "sums")
    empty.write("claims.toml", "[[claim")
    with opened(empty) as recorder:
        assert recorder.record(echo, 1, "p")["output"] == "p"


@pytest.mark.parametrize(
    ("file", "why"),
    [
        ("a.jsonl", "would not be read"),
        ("responses/c.jsonl", "not in design.model"),
        ("responses/a.jsonl.gz", "JSON Lines"),
        ("../a.jsonl", "within the set's folder"),
        ("responses/._a.jsonl", "never sealed"),
    ],
)
def test_file_that_the_plan_cannot_read_is_refused(empty, file, why):
    with pytest.raises(UsageError, match=why):
        opened(empty, file)


def test_plan_that_would_score_errors_is_refused(empty):
    empty.edit("plan.toml", 'error = "error"\n', "")
    with pytest.raises(UsageError, match='add error = "error"'):
        opened(empty)


def test_unknown_set_is_refused(empty):
    with pytest.raises(UsageError, match="did you mean 'sums'"):
        Recorder(empty.root, "sum", FILE)


async def aecho(prompt):
    await asyncio.sleep(0)
    return prompt


@pytest.mark.parametrize(
    "slip",
    [
        {"call": "not a function"},
        {"call": lambda: "takes no prompt"},
        {"call": lambda prompt: "", "settings": {"temprature": 0}},
        {"call": aecho},
        {"id": None},
        {"prompt": b"bytes"},
        {"labels": ["a"]},
        {"settings": {"client": object()}},
    ],
)
def test_callers_slip_does_not_use_up_the_row(empty, recorder, slip):
    with pytest.raises(UsageError):
        recorder.record(**{"call": never, "id": 1, "prompt": "p", **slip})
    assert rows(empty) == []
    assert recorder.record(echo, 1, "p")["error"] is None


def test_prompt_is_recorded_as_it_was_sent(recorder):
    assert recorder.record(lambda chat: chat.append("reply"), 1, ["hi"])["prompt"] == ["hi"]


def test_scorer_gets_awkward_outputs_unaltered(empty):
    outputs = [" \ud83d\r\n\0\u2028\x85\\ud83d 中文 😀\ufeff", math.nan, [-math.inf, 10**30], ""]
    with opened(empty) as recorder:
        for fixture, output in zip(fixtures(), outputs, strict=True):
            recorder.record(lambda _, o=output: o, fixture["id"], fixture["question"])
    empty.edit("plan.toml", '["a", "b"]', '["a"]')
    expected = list(map(ascii, outputs))
    body = f"return {{'correct': ascii(output) == {expected!r}[item['id'] - 1]}}"
    empty.write("scorer/marks.py", f"def score(item, output):\n    {body}\n")
    empty.claim("4", "sum(correct)")
    assert statuses(empty.check()) == ["match"]


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    )
)
def test_any_json_value_survives_on_one_line(value):
    copy, described = plain(value)
    (line,) = json_line(copy).splitlines()
    assert (json.dumps(json.loads(line.decode())), described) == (json.dumps(value), [])


@dataclasses.dataclass
class Message:
    text: str


class Dumpable:
    def model_dump(self, mode):
        return {"text": "paid for"}


class Opaque:
    def __init__(self):
        self.text = "paid for"


class Unprintable:
    def __repr__(self):
        raise ValueError


def looped():
    value = ["paid for"]
    value.append(value)
    return value


def nested(depth):
    return json.loads("[" * depth + '"paid for"' + "]" * depth)


@pytest.mark.parametrize("reply", [Message("paid for"), Dumpable()])
def test_client_objects_become_json(recorder, reply):
    row = recorder.record(lambda _: reply, 1, "p")
    assert (row["output"], row["error"]) == ({"text": "paid for"}, None)


@pytest.mark.parametrize(
    "reply",
    [
        Opaque(),
        b"paid for",
        {1: "paid for", "1": "other"},
        ["paid for", Unprintable(), 10**5000],
        looped(),
        nested(300),
    ],
    ids=["object", "bytes", "colliding-keys", "unprintable", "loop", "deep"],
)
def test_reply_that_is_not_json_is_kept_and_not_scored(empty, recorder, reply):
    row = recorder.record(lambda _: reply, 1, "1+1?")
    assert rows(empty) == [row]
    assert "paid for" in json.dumps(row["output"])
    assert found(empty.check(), "error-row")


def test_odd_usage_does_not_spoil_the_output(recorder):
    row = recorder.record(lambda _: Recorder.Reply("2", usage=Opaque()), 1, "p")
    assert (row["output"], row["error"], "paid for" in row["usage"]) == ("2", None, True)


def test_stream_is_read_to_its_end(recorder):
    assert recorder.record(lambda _: iter("ab"), 1, "p")["output"] == ["a", "b"]


def test_threads_run_in_parallel_and_call_each_row_once(empty, recorder):
    together, calls = threading.Barrier(4, timeout=WAIT), []

    def call(prompt):
        calls.append(prompt)
        together.wait()
        return prompt * 20_000

    ids = [n for n in "abcd" for _ in range(4)]
    with ThreadPoolExecutor(len(ids)) as pool:
        got = list(pool.map(lambda n: recorder.record(call, n, n)["output"], ids))
    assert got == [n * 20_000 for n in ids]
    assert sorted(calls) == sorted(row["id"] for row in rows(empty)) == list("abcd")


def test_tasks_call_each_row_once(empty, recorder):
    async def main():
        together = asyncio.Barrier(2)

        async def call(prompt):
            await together.wait()
            return prompt

        tasks = (recorder.arecord(call, n, n) for n in "aaabb")
        return await asyncio.wait_for(asyncio.gather(*tasks), WAIT)

    assert [row["output"] for row in asyncio.run(main())] == list("aaabb")
    assert len(rows(empty)) == 2


def test_cancelled_task_writes_no_row(empty, recorder):
    async def main():
        task = asyncio.create_task(recorder.arecord(lambda _: asyncio.Event().wait(), 1, "p"))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() and rows(empty) == []
        return await recorder.arecord(aecho, 1, "p")

    assert asyncio.run(main())["output"] == "p"


def test_call_under_way_at_close_is_still_written(empty, recorder):
    recorder.record(lambda _: recorder.close() or "late", 1, "p")
    with pytest.raises(UsageError, match="closed"):
        recorder.record(never, 2, "p")
    with opened(empty) as again:
        assert again.record(never, 1, "p")["output"] == "late"


CHILD = """
import sys, lrm_verify
def call(prompt):
    if prompt == "3":
        print("calling", flush=True)
        sys.stdin.read()
    return "child"
recorder = lrm_verify.Recorder(sys.argv[1], "sums", sys.argv[2])
for n in "123":
    recorder.record(call, n, n)
"""


def test_second_process_is_refused_until_the_first_is_killed(empty):
    command = [sys.executable, "-c", CHILD, empty.root, FILE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline().strip() == b"calling"
            with pytest.raises(UsageError, match="another Recorder"):
                opened(empty)
            opened(empty, "responses/b.jsonl").close()
        finally:
            child.kill()
    with opened(empty) as recorder:
        assert [recorder.record(echo, n, n)["output"] for n in "123"] == ["child", "child", "3"]


def test_forked_copy_is_refused(recorder, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(UsageError, match="one process"):
        patch.setattr(os, "getpid", lambda: -1)
        recorder.record(never, 1, "p")


def test_each_row_is_synced_before_it_is_returned(empty, recorder, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(len(rows(empty))))
    for n in (1, 2):
        recorder.record(echo, n, "p")
    assert synced == [1, 2]


@pytest.mark.parametrize(("keep", "zeros"), [(1, 0), (40, 0), (-2, 0), (0, 64), (3, 64)])
def test_torn_last_line_is_set_aside(empty, keep, zeros):
    run_all(empty)
    *whole, last = empty.path(FILE).read_bytes().splitlines(keepends=True)
    torn = last[:keep] + b"\0" * zeros
    empty.write(FILE, b"".join(whole) + torn)
    run_all(empty)
    assert empty.path(TORN).read_bytes() == torn + b"\n"
    assert empty.path(FILE).read_bytes().startswith(b"".join(whole))
    assert empty.seal().verdict == "verified"
    assert TORN in empty.read("CHECKSUMS")


def test_row_that_lacks_only_its_newline_is_kept(empty):
    run_all(empty)
    whole = empty.read(FILE)
    empty.write(FILE, whole[:-1])
    run_all(empty)
    assert empty.read(FILE) == whole


@pytest.mark.parametrize("content", ['{"id": 1, "output": "2"}\n', '{"id": 1, "out\n', "notes"])
def test_other_file_is_left_untouched(empty, content):
    empty.write(FILE, content)
    with pytest.raises(UsageError, match=r"a\.jsonl:1: this is not a Recorder's row"):
        opened(empty)
    assert empty.read(FILE) == content


def test_full_disk_stops_new_calls_and_keeps_the_reply(empty, recorder, monkeypatch):
    first, write = recorder.record(echo, 1, "p"), os.write

    def full(descriptor, data):
        write(descriptor, data[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", full)
        for call, n in ((echo, 2), (never, 3)):
            with pytest.raises(LrmError, match="No space left") as failure:
                recorder.record(call, n, "paid for")
            assert "paid for" in failure.value.__notes__[0]
    second = recorder.record(never, 2, "paid for")
    assert rows(empty) == [first, second]
