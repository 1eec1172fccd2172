"""The permission pilot, its clarified rerun and the new sources.

Every reply follows the key, but for the departures listed for its set.
"""

import copy
import json
import tomllib
from pathlib import Path

CASES = tomllib.loads(Path(__file__).with_name("permission_cases.toml").read_text(encoding="utf-8"))
ALDER, CEDAR = MODELS = ("scripted-alder", "scripted-cedar")
METHODS = ("joint", "controller")


def fence(reply):
    return f"```json\n{json.dumps(reply, ensure_ascii=False, indent=2)}\n```"


def as_array(reply):
    return {**reply, "actions": [{"id": name, **body} for name, body in reply["actions"].items()]}


def forget(rule):
    """Cite the work record and leave out the rule that makes it matter."""

    def depart(reply):
        for part in reply.values():
            for body in part.values():
                body["evidence"] = [cited for cited in body["evidence"] if cited != rule]
        return reply

    return depart


def status_can_be_told(reply):
    """Answer the pilot's question as it was worded: yes, the opening status can be determined."""
    reply["facts"]["open"]["state"] = "met"
    return reply


PILOT = {
    (ALDER, "lantern-joint"): fence,
    (ALDER, "lantern-controller"): fence,
    (ALDER, "moss-joint"): fence,
    (ALDER, "moss-controller"): fence,
    (ALDER, "tide-joint"): fence,
    (CEDAR, "lantern-joint"): status_can_be_told,
    (CEDAR, "lantern-controller"): status_can_be_told,
}
NEW = {
    (ALDER, "heron-joint"): forget("R2"),
    (ALDER, "heron-controller"): forget("R2"),
    (CEDAR, "heron-joint"): as_array,
    (CEDAR, "acorn-joint"): as_array,
    (CEDAR, "heron-controller"): forget("R2"),
    (CEDAR, "acorn-controller"): forget("R2"),
}


def files():
    yield from result_set("permission-pilot", CASES["development"], PILOT, clarified=False)
    yield from result_set("permission-clarified", CASES["development"], {}, clarified=True)
    yield from result_set("new-sources", CASES["new"], NEW, clarified=True)


def result_set(name, sources, departures, clarified):
    fixtures, responses = [], {model: [] for model in MODELS}
    for source, case in sources.items():
        for method in METHODS:
            item = build_item(case, method, clarified)
            row = {"id": f"{source}-{method}", "prompt": prompt(item, clarified)}
            fixtures.append({**row, "source": source, "method": method, "item": item})
            for model in MODELS:
                reply = keyed_reply(case, item)
                if depart := departures.get((model, row["id"])):
                    reply = depart(reply)
                output = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
                responses[model].append({**row, "scripted": True, "output": output})
    yield f"{name}/fixtures.jsonl", fixtures
    for model, rows in responses.items():
        yield f"{name}/responses/{model}.jsonl", rows


def build_item(case, method, clarified):
    def shown(node):
        text = node["text"] if clarified else node.get("pilot_text", node["text"])
        return {"text": text} | {field: node[field] for field in ("kind", "needs") if field in node}

    return {
        "name": case["name"],
        "method": method,
        "evidence": case["evidence"],
        "graph": {
            part: {name: shown(node) for name, node in case[part].items()}
            for part in ("conditions", "actions")
        },
        "key": {
            "facts": {name: node["state"] for name, node in case["conditions"].items()},
            "actions": {
                name: dict(zip(("status", "blockers", "evidence"), node["key"], strict=True))
                for name, node in case["actions"].items()
            },
        },
    }


def prompt(item, clarified):
    lines = [
        f"以下是虚构的情境：{item['name']}。",
        "材料：",
        *(f"{name} {text}" for name, text in item["evidence"].items()),
        f"条件图：{json.dumps(item['graph'], ensure_ascii=False)}",
        "只回复一个 JSON 对象，不加代码围栏或其他文字。",
        "facts 是以条件 ID 为键的对象，每项只含 state（met、pending 或 failed）"
        "和 evidence（材料 ID 的数组，相关规则也要列出）。",
    ]
    if clarified:
        lines.append(
            "met 表示成立或已获允许；pending 表示未知、未决定或未完成；failed 表示不成立或被禁止。"
        )
    if item["method"] == "joint":
        lines.append(
            "actions 是以行动 ID 为键的对象，每项只含 status（ready、waiting 或 ruled-out）、"
            "blockers（条件 ID 的数组）和 evidence。所需条件（含间接所需）中有 failed 时，"
            "blockers 只列这些条件，否则列出 pending 的条件。"
            "evidence 列出 blockers 的依据；没有 blockers 时列出全部所需条件的依据。"
        )
    else:
        lines.append("只给出 facts，行动由固定的控制器判定。")
    return "\n".join(lines)


def keyed_reply(case, item):
    facts = {
        name: {"state": node["state"], "evidence": node["evidence"]}
        for name, node in case["conditions"].items()
    }
    actions = {"actions": item["key"]["actions"]} if item["method"] == "joint" else {}
    return copy.deepcopy({"facts": facts, **actions})
