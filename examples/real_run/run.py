"""Freeze, record, seal and verify a real run of a small open model on the outage pairs.

    pip install torch transformers
    python examples/real_run/run.py STUDY [--key KEY]

It writes the folder STUDY and the archive STUDY.zip. If it is stopped, run it again to resume.
"""

import argparse
import importlib
import json
import shutil
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomli_w

import lrm_verify
from lrm_verify import Recorder

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent
SET = "outage-pairs"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SETTINGS = {"temperature": 0, "max_new_tokens": 64}

Record = dict[str, Any]


def build(study: Path) -> None:
    """A study starts as a plan, its fixtures and a scorer."""
    folder = study / "evidence" / SET
    folder.mkdir(parents=True)
    shutil.copy(HERE / "plan.toml", folder)
    shutil.copy(REPOSITORY / "evidence" / SET / "fixtures.jsonl", folder)
    shutil.copytree(REPOSITORY / "scorer/lrm_scorer", study / "scorer/lrm_scorer")
    shutil.copy(REPOSITORY / "scorer/outage.py", study / "scorer")


def load_model() -> Callable[..., Recorder.Reply]:
    """The only part that knows the model. Put your own client here."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)

    def ask(prompt: str, temperature: float, max_new_tokens: int) -> Recorder.Reply:
        inputs = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            add_generation_prompt=True,
            return_dict=True,
            return_tensors="pt",
        )
        # transformers has no temperature 0: that is greedy decoding.
        decoding = {"do_sample": temperature > 0, "max_new_tokens": max_new_tokens}
        if temperature > 0:
            decoding["temperature"] = temperature
        asked = inputs["input_ids"].shape[1]
        tokens = model.generate(**inputs, **decoding)[0, asked:]
        return Recorder.Reply(
            tokenizer.decode(tokens, skip_special_tokens=True),
            effective_settings={
                "temperature": "unsupported at 0; greedy decoding",
                **decoding,
                "dtype": str(model.dtype),
                "torch": torch.__version__,
                "transformers": transformers.__version__,
            },
            usage={"input_tokens": asked, "output_tokens": len(tokens)},
        )

    return ask


def record(study: Path, fixtures: list[Record]) -> list[Record]:
    rows = []
    with Recorder(study, SET, "responses.jsonl") as recorder:
        ask = load_model()
        for fixture in fixtures:
            row = recorder.record(
                ask, fixture["id"], fixture["prompt"], labels={"model": MODEL}, settings=SETTINGS
            )
            print(row["id"], row["error"] or ascii(row["output"][:60]), flush=True)
            rows.append(row)
    return rows


def write_claims(study: Path, fixtures: list[Record], rows: list[Record]) -> None:
    """Count the figures as an author would for an article. The verifier counts them again."""
    sys.path.insert(0, str(study / "scorer"))
    score = importlib.import_module("outage").score
    scores = [score(f["item"], row["output"]) for f, row in zip(fixtures, rows, strict=True)]
    right, total = sum(each["correct"] for each in scores), len(scores)
    pairs = {f["pair"] for f in fixtures}
    failed = {f["pair"] for f, each in zip(fixtures, scores, strict=True) if not each["correct"]}
    figures = [
        ("Accuracy", f"{right / total:.1%} ({right}/{total})", ["accuracy", "right", "answered"]),
        ("Pairs passed", f"{len(pairs - failed)} of {len(pairs)}", ["pairs_passed", "pairs"]),
    ]
    for outcome, count in sorted(Counter(each["outcome"] for each in scores).items()):
        figures.append((f"Outcome {outcome}", str(count), [f"sum(outcome == '{outcome}')"]))
    claims = [{"name": name, "printed": text, "value": value} for name, text, value in figures]
    with (study / "evidence" / SET / "claims.toml").open("wb") as file:
        tomli_w.dump({"claim": claims}, file)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("study", type=Path, help="a new folder, or one to resume")
    parser.add_argument("--key", help="an SSH private key; by default, lrm-verify's own")
    arguments = parser.parse_args()
    study, key = arguments.study.resolve(), arguments.key
    archive = study.with_name(study.name + ".zip")

    if not (study / "evidence" / SET).exists():
        build(study)
    frozen = lrm_verify.freeze(study, SET, key=key)
    print(f"Publish this freeze digest, with a date: {frozen.digest}", flush=True)

    lines = (study / "evidence" / SET / "fixtures.jsonl").read_bytes().splitlines()
    fixtures = [json.loads(line) for line in lines]
    write_claims(study, fixtures, record(study, fixtures))

    sealed = lrm_verify.seal(study, archive, key=key)
    report = lrm_verify.verify(
        archive, digest=sealed.digest, signer=frozen.signer, freeze=frozen.digest
    )
    for claim in report.claims:
        print(f"{claim.name}: {claim.printed} ({claim.status})")
    print(f"{archive.name} is {report.verdict}. A reviewer runs:")
    pins = f"--digest {sealed.digest} --signer {frozen.signer} --freeze {frozen.digest}"
    print(f"lrm-verify {archive.name} {pins}")
    return report.exit_code


if __name__ == "__main__":
    try:
        sys.exit(main())
    except lrm_verify.LrmError as error:
        sys.exit(str(error))
