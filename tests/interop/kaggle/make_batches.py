"""Write scripted batch files through the official SDKs' types: `python make_batches.py FOLDER`.

The OpenAI SDK has types for the bodies, and none for the line around them.
"""

import json
import sys
from pathlib import Path

from anthropic.types.messages import MessageBatchIndividualResponse
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

ITEMS = [{"id": n, "question": f"{n}+{n}?", "answer": str(n + n)} for n in range(1, 5)]
REPLIES = ["2", "It is 4.\u2028", "7", None]  # the last refuses


def dump(kind, value):
    return kind.model_validate(value).model_dump(mode="json", exclude_unset=True)


def openai_line(number, body, status=200):
    response = {"status_code": status, "request_id": f"req_{number}", "body": body}
    return {"id": f"b{number}", "custom_id": f"sum-{number}", "response": response, "error": None}


def chat(number, text):
    call = {"id": "c", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
    message = {"role": "assistant", "content": text, "refusal": None if text else "No."}
    message |= {"tool_calls": [call]} if number == 1 else {}
    body = {"id": "c", "object": "chat.completion", "created": 0, "model": "scripted-a-01"}
    body["choices"] = [{"index": 0, "finish_reason": "stop", "message": message}]
    body["usage"] = {"prompt_tokens": 5, "completion_tokens": 2, "total_tokens": 7}
    return openai_line(number, dump(ChatCompletion, body))


def responses(number, text):
    blocks = [{"type": "output_text", "text": part, "annotations": []} for part in halves(text)]
    message = {"type": "message", "id": "m", "role": "assistant", "status": "completed"}
    message["content"] = blocks or [{"type": "refusal", "refusal": "No."}]
    thought = {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": "99"}]}
    call = {"type": "function_call", "call_id": "c", "name": "add", "arguments": '{"a": 1}'}
    body = {"id": "r", "object": "response", "created_at": 0, "model": "scripted-b-01"}
    body |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": "completed"}
    body["output"] = [thought, message, *[call] * (number == 1)]
    if number == 3:
        body |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    return openai_line(number, dump(Response, body))


def halves(text):
    return [text[:1], text[1:]] if text else []


def anthropic_line(number, result):
    return dump(MessageBatchIndividualResponse, {"custom_id": f"sum-{number}", "result": result})


def anthropic(number, text):
    call = {"type": "tool_use", "id": "t", "name": "add", "input": {"a": 1}}
    content = [{"type": "thinking", "thinking": "99", "signature": "s"}]
    content += [{"type": "text", "text": part} for part in halves(text)] + [call] * (number == 1)
    message = {"id": "m", "type": "message", "role": "assistant", "model": "scripted-c"}
    message |= {"content": content, "stop_reason": "end_turn" if text else "refusal"}
    message["usage"] = {"input_tokens": 5, "output_tokens": 2}
    return anthropic_line(number, {"type": "succeeded", "message": message})


def requests(make):
    asked = ([{"role": "user", "content": f"Add: {item['question']}"}] for item in ITEMS)
    return [{"custom_id": f"sum-{n}", **make(messages)} for n, messages in enumerate(asked, 1)]


def files():
    def post(url, **body):
        return {"method": "POST", "url": url, "body": body}

    def results(make, replies=REPLIES):
        return [make(number, text) for number, text in enumerate(replies, 1)][::-1]

    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
    return {
        "fixtures": ITEMS,
        "chat": results(chat),
        "chat-requests": requests(
            lambda asked: post("/v1/chat/completions", model="scripted-a", messages=asked)
        ),
        "responses": results(responses, ["2", "5", "The sum", None]),
        "responses-requests": requests(
            lambda asked: post("/v1/responses", model="scripted-b", input=asked[0]["content"])
        ),
        "openai-errors": [
            openai_line(1, {"error": {"message": "Slow down", "type": "rate_limit"}}, 429),
            *(
                openai_line(number, None)
                | {"response": None, "error": {"code": code, "message": "Not run"}}
                for number, code in ((2, "batch_expired"), (3, "batch_cancelled"))
            ),
        ],
        "anthropic": results(anthropic),
        "anthropic-requests": requests(
            lambda asked: {"params": {"model": "scripted-c", "max_tokens": 9, "messages": asked}}
        ),
        "anthropic-errors": [
            anthropic_line(1, {"type": "errored", "error": overloaded}),
            anthropic_line(2, {"type": "expired"}),
            anthropic_line(3, {"type": "canceled"}),
        ],
    }


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files().items():
        text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
        (folder / f"{name}.jsonl").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
