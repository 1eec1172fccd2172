"""Do many small archives give the same reports locally and on Dask, and how long do they take?

    python benchmarks/many.py [COUNT]

The archives are seeded and scripted: 20 rows each, under one policy. In every 50, one overclaims,
one was tampered with, one is cut short and one has a scorer of its own. The cluster is on loopback
with a worker for each core, and one of them is killed halfway. Exits 1 if any report differs.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import psutil
from distributed import Client, LocalCluster

import lrm_verify
from lrm_verify.options import usable_cores

ROWS = 20
PLAN = """\
title = "Sums (scripted)"
fixtures = {files = "fixtures.jsonl", id = "id"}
responses = {files = "responses.jsonl", id = "id", output = "output"}
scorer.entry = "marks:score"
metrics.accuracy = "mean(correct)"
"""
SCORER = "def score(item, output):\n    return {'correct': output == item['answer']}\n"
OVERCLAIMS, TAMPERED, CUT_SHORT, OWN_SCORER = 10, 20, 30, 40
WANTED = {
    OVERCLAIMS: "refuted",
    TAMPERED: "refuted",
    CUT_SHORT: "incomplete",
    OWN_SCORER: "refuted",
}
COMMAND = [sys.executable, "-m", "lrm_verify"]


def make(folder: Path, number: int) -> None:
    chance, kind = random.Random(number), number % 50
    right = [chance.random() < 0.7 for _ in range(ROWS)]
    claimed = (sum(right) + 3 * (kind == OVERCLAIMS)) / ROWS
    fixtures = ({"id": n, "answer": 2 * n} for n in range(ROWS))
    responses = ({"id": n, "output": 2 * n if right[n] else -number - 1} for n in range(ROWS))
    files = {
        "evidence/sums/plan.toml": PLAN,
        "evidence/sums/claims.toml": (
            f'claim = [{{name = "Accuracy", printed = "{claimed:.2f}", value = "accuracy"}}]'
        ),
        "evidence/sums/fixtures.jsonl": "\n".join(map(json.dumps, fixtures)),
        "evidence/sums/responses.jsonl": "\n".join(map(json.dumps, responses)),
        "scorer/marks.py": SCORER + "# mine\n" * (kind == OWN_SCORER),
    }
    archive = folder / f"{number:05}.zip"
    with tempfile.TemporaryDirectory() as study:
        for name, text in files.items():
            Path(study, name).parent.mkdir(parents=True, exist_ok=True)
            Path(study, name).write_text(text)
        lrm_verify.seal(study, archive, allow_findings=True, jobs=1)
    if kind == TAMPERED:
        with zipfile.ZipFile(archive, "a") as members:
            members.writestr("scorer/added.py", "")
    elif kind == CUT_SHORT:
        archive.write_bytes(archive.read_bytes()[:-100])


def batch(work: Path, out: str, *options: str, halfway=None, count: int = 0) -> list[dict]:
    command = [*COMMAND, "batch", "inbox", "--policy", "policy.toml", "--jsonl", out, *options]
    with subprocess.Popen(command, cwd=work, stdout=subprocess.DEVNULL) as process:
        while halfway and process.poll() is None:
            time.sleep(0.25)
            if (work / out).exists() and (work / out).read_bytes().count(b"\n") >= count // 2:
                halfway()
                break
    if process.returncode not in (0, 1, 3):
        sys.exit(f"the batch exited with {process.returncode}")
    return list(map(json.loads, (work / out).read_bytes().splitlines()))


def timed(name: str, count: int, work):
    start = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - start
    print(f"{name}: {seconds:.1f} s, {1000 * seconds / count:.0f} ms an archive", flush=True)
    return result


def main(count: int, work: Path) -> int:
    os.environ["XDG_CONFIG_HOME"] = str(work / "config")  # a throwaway signing key
    (inbox := work / "inbox").mkdir()
    make(inbox, 0)
    with ProcessPoolExecutor(usable_cores()) as pool:
        list(pool.map(partial(make, inbox), range(1, count), chunksize=10))
    policy = subprocess.check_output([*COMMAND, "policy", inbox / "00000.zip"])
    (work / "policy.toml").write_bytes(policy)
    print(f"{count:,} archives, {usable_cores()} cores", flush=True)

    local = timed("Local", count, lambda: batch(work, "local.jsonl"))
    resumed = timed("Resumed", count, lambda: batch(work, "local.jsonl"))
    with (
        LocalCluster(
            n_workers=usable_cores(),
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=work / "dask",
            silence_logs=50,
        ) as cluster,
        Client(cluster) as client,
    ):
        victim = psutil.Process(min(client.run(os.getpid).values()))
        options = ("dask.jsonl", "--scheduler", cluster.scheduler_address)
        on_dask = timed(
            "Dask, with a worker killed",
            count,
            lambda: batch(work, *options, halfway=victim.kill, count=count),
        )

    verdicts = [line["verdict"] for line in local]
    as_built = verdicts == [WANTED.get(number % 50, "verified") for number in range(count)]
    same = sum(a == b == c for a, b, c in zip(local, resumed, on_dask, strict=False))
    print(f"Verdicts: {dict(Counter(verdicts))}, {'as' if as_built else 'NOT as'} built")
    print(f"Identical reports: {same:,} of {count:,}")
    return 0 if as_built and same == count else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1000, Path(folder)))
