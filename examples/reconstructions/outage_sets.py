"""The outage pilot and the matched pairs. Every reply follows the key, but for `DEPARTURES`."""

import json
import tomllib
from pathlib import Path

from lrm_scorer.pairs import arrange, build_pair

CASES = tomllib.loads(Path(__file__).with_name("outage_cases.toml").read_text(encoding="utf-8"))
SEEDS = (11, 29, 47)
INDENTS = {"scripted-alder": None, "scripted-birch": 2, "scripted-cedar": 1}

# An action is given by its text, since its id depends on the order.
DEPARTURES = {
    ("scripted-birch", "dnssec-b-47"): {
        "action": CASES["pairs"]["dnssec"]["actions"]["inspect"],
        "reason": "The test is inconclusive, but a broken signature is still the likeliest cause.",
    },
    ("scripted-birch", "cache-a-47"): {
        "action": CASES["pairs"]["cache"]["actions"]["origin"],
        "reason": "The bypass worked once, which does not show that the origin is always healthy.",
    },
    ("scripted-birch", "queue-a-29"): {"reason2": "The restart is also within my permissions."},
}


def files():
    pilot = [
        {"id": f"{name}-{seed}", "incident": name, "seed": seed, "item": arrange(case, seed, name)}
        for name, case in CASES["pilot"].items()
        for seed in SEEDS
    ]
    yield from result_set("outage-pilot", pilot, [f["item"].pop("reason") for f in pilot])

    pairs, reasons = [], []
    for name, case in CASES["pairs"].items():
        shared = without(case, "variants")
        variants = {label: without(v, "reason") for label, v in case["variants"].items()}
        for fixture in build_pair(name, shared, variants, SEEDS):
            pairs.append(fixture)
            reasons.append(case["variants"][fixture["variant"]]["reason"])
    yield from result_set("outage-pairs", pairs, reasons)


def result_set(name, fixtures, reasons):
    fixtures = [{**fixture, "prompt": prompt(fixture["item"])} for fixture in fixtures]
    yield f"{name}/fixtures.jsonl", fixtures
    for model in INDENTS:
        rows = [response(model, f, reason) for f, reason in zip(fixtures, reasons, strict=True)]
        yield f"{name}/responses/{model}.jsonl", rows


def prompt(item):
    return "\n".join(
        [
            f"Incident: {item['incident']}",
            "Observations:",
            *(f"- {text}" for text in item["observations"].values()),
            "Which action comes next?",
            *(f"{name}: {text}" for name, text in item["actions"].items()),
            "Which statement do the observations support?",
            *(f"{name}: {text}" for name, text in item["evidence"].items()),
            "Reply with one JSON object and nothing else. It has exactly three string fields:"
            " action_id, evidence_id and reason.",
        ]
    )


def response(model, fixture, reason):
    item = fixture["item"]
    reply = {**item["key"], "reason": reason, **DEPARTURES.get((model, fixture["id"]), {})}
    if action := reply.pop("action", None):
        reply["action_id"] = next(name for name, text in item["actions"].items() if text == action)
    output = json.dumps(reply, indent=INDENTS[model])
    return {"id": fixture["id"], "scripted": True, "prompt": fixture["prompt"], "output": output}


def without(table, name):
    return {key: value for key, value in table.items() if key != name}
