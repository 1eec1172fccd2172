"""What a reviewer would write instead, to run in an unpacked study. It checks nothing else."""

import glob
import json
import sys

sys.path.insert(0, "scorer")
score = __import__("marks").score

with open("evidence/bench/fixtures.jsonl") as file:
    fixtures = {item["id"]: item for item in map(json.loads, file)}
for name in sorted(glob.glob("evidence/bench/responses/*.jsonl")):
    right = rows = 0
    with open(name) as file:
        for line in file:
            response = json.loads(line)
            right += score(fixtures[response["id"]], response["output"])["correct"]
            rows += 1
    print(name, right / rows)
