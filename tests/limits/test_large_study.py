"""The default limits are well above real use."""

import gzip
import json

from builder import jsonl
from limits.capped import capped

ITEMS = 65_110  # with two models, ten times the 13,022 rows of the BIG-Bench Hard study
TOPICS = 270
REASONING = "Let us think about this step by step. " * 16


def test_study_of_ten_times_the_usual_size_is_verified(study):
    numbers = range(ITEMS)
    study.write(
        "fixtures.jsonl",
        [{"id": n, "topic": n % TOPICS, "question": f"{n}+{n}?", "answer": 2 * n} for n in numbers],
    )
    study.edit(
        "scorer/marks.py", 'output == item["answer"]', "output.endswith(f\" {item['answer']}\")"
    )
    study.edit("plan.toml", "{model}.jsonl", "{model}.jsonl.gz")
    for model in "ab":  # a is always right, and b on the even topics
        answers = ((n, 2 * n + (model == "b" and n % 2)) for n in numbers)
        rows = [{"id": n, "prompt": f"{n}+{n}?", "output": f"{REASONING}{a}"} for n, a in answers]
        study.path(f"responses/{model}.jsonl").unlink()
        study.write(f"responses/{model}.jsonl.gz", gzip.compress(jsonl(rows).encode(), 1))
    cells = [[str(topic), "1.00", "0.00" if topic % 2 else "1.00"] for topic in range(TOPICS)]
    columns = [f"accuracy(model='{model}')" for model in "ab"]
    keys = f'name = "T"\nrow = "topic"\ncolumns = {json.dumps(columns)}\nrows = {json.dumps(cells)}'
    study.write("claims.toml", f"[[table]]\n{keys}\n")

    assert capped("seal", study.root, "-o", study.zip, seconds=60).returncode == 0
    report = json.loads(capped(study.zip, seconds=60).stdout)
    assert report["verdict"] == "verified"
    assert [claim["status"] for claim in report["claims"]] == ["match"] * 2 * TOPICS
    assert report["sets"][0]["rows"] == 130_220
