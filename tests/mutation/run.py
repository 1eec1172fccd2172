"""Disable one check at a time in a copy of the committed source, and see that a test fails.

Exits 0 only if every mutant is killed or is listed, with its reason, in equivalent.toml.
"""

import argparse
import compileall
import gc
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from mutants import rewrite
from trials import PROCESSES, Forker, Trial

HERE = Path(__file__).resolve().parent
PACKAGE = "verifier/lrm_verify/"
AREAS = {
    "signature": "signing/check signing/sshsig signing/keys signing/wire signing/trust "
    "pipeline/integrity",
    "checksum": "archive/checksums study/manifest study/freeze",
    "coverage": "readers/join readers/coverage",
    "claims": "claims/checker claims/matching claims/support claims/sealed_results claims/printed "
    "claims/caveats claims/noise",
    "glue": "pipeline/steps pipeline/one_set findings replay/rescore replay/drift "
    "replay/stored_scores",
}
FILES = {f"{name}.py": area for area, names in AREAS.items() for name in names.split()}
# The quick tests that bear on these files. Leaving a test out can only add survivors.
TESTS = (
    "checks test_tampering.py archive/test_checksums.py study/test_coverage.py "
    "study/test_freeze.py study/test_diagnostics.py claims/test_printed.py "
    "claims/test_expressions.py replay/test_determinism.py replay/test_functions.py "
    "signing/test_sshsig.py signing/test_trust.py signing/test_newer_signatures.py "
    "claims/test_cheap_matches.py replay/test_head_start.py"
)


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("files", nargs="*", help=f"under {PACKAGE} (default: all that hold checks)")
    add("--tests", nargs="+", default=TESTS.split(), help="under tests/")
    add("--most", type=int, metavar="N", help="try at most N tests on each mutant")
    add("--record", type=Path, help="keeps each mutant's killer, which the next run tries first")
    add("--survivors", action="store_true", help="skip the mutants that --record has as killed")
    options = parser.parse_args()
    options.files = [file.rpartition(PACKAGE)[2] for file in options.files] or list(FILES)
    options.record = options.record and options.record.resolve()
    for file in options.files:
        if not (HERE.parents[1] / PACKAGE / file).is_file():
            parser.error(f"{PACKAGE}{file} is not a file")
    return options


def make_copy(root, files):
    """Unpack the last commit, put the switches in, and make it what `import` finds."""
    packed = subprocess.check_output(["git", "archive", "HEAD"], cwd=HERE.parents[1])
    subprocess.run(["tar", "-xC", root], input=packed, check=True)
    mutants = []
    for file in files:
        path = root / PACKAGE / file
        path.write_text(rewrite(path.read_text("utf-8"), file, mutants), "utf-8")
    compileall.compile_dir(root / PACKAGE, quiet=1)
    paths = [str(root / "verifier"), str(root / "scorer"), str(HERE)]
    sys.path[:0] = paths
    os.environ.update(PYTHONPATH=os.pathsep.join(paths), XDG_CONFIG_HOME=str(root / "config"))
    os.chdir(root)
    return mutants


def warm_up(root):
    """What is imported on first use is then imported once, not once for each mutant."""
    import lrm_verify
    from builder import Study

    assert Path(lrm_verify.__file__).is_relative_to(root)
    study = Study(root / "warm")
    study.seal()
    assert study.verify().verdict == "verified"
    gc.freeze()


class Hunt:
    def __init__(self, mutants, options):
        self.mutants, self.options = mutants, options
        self.seconds, self.touching = {}, defaultdict(list)
        self.kills = Counter()  # by file, function and test
        self.sound, self.broken = set(), set()  # tests that pass and that fail with no mutant
        record = options.record
        self.record = json.loads(record.read_text()) if record and record.exists() else {}
        self.finished = False

    def work(self, forker):
        warm_up(Path.cwd())
        tests = list(forker.items)
        forker.run(self.baseline(tests[at::PROCESSES]) for at in range(PROCESSES))
        print(f"{len(self.seconds)} tests pass with no mutant", flush=True)
        skip = self.options.survivors
        forker.run(self.hunt(m) for m in self.mutants if not (skip and self.record.get(m.name)))
        self.finished = True

    def baseline(self, tests):
        for result in (yield Trial(dict.fromkeys(tests, 600), stop_at_failure=False)):
            if result.outcome == "passed":
                self.seconds[result.test] = result.seconds
                for number in result.touched:
                    self.touching[number].append(result.test)
            elif result.outcome != "skipped":
                self.broken.add(result.test)

    def caps(self, tests, patience=1):
        return {test: patience * (15 + 5 * self.seconds[test]) for test in tests}

    def likeliest(self, mutant):
        def rank(test):
            kills = 1 + 20 * self.kills[mutant.file, mutant.function, test]
            kills += 2 * self.kills[mutant.file, test]
            return test != self.record.get(mutant.name), (self.seconds[test] + 0.05) / kills

        return sorted(self.touching[mutant.number], key=rank)[: self.options.most]

    def hunt(self, mutant):
        tests, killer = self.likeliest(mutant), None
        while tests and not killer:
            results = yield Trial(self.caps(tests), mutant.number)
            last, tests = results[-1], tests[len(results) :]
            if last.outcome == "stopped":  # the machine may only be busy
                [last] = yield Trial(self.caps([last.test], patience=4), mutant.number)
            if last.outcome in ("failed", "stopped") and (yield from self.passes(last.test)):
                killer = last.test
        self.kills.update([(mutant.file, killer), (mutant.file, mutant.function, killer)])
        self.record[mutant.name] = killer
        if self.options.record:
            self.options.record.write_text(json.dumps(self.record, indent=0))
        if not killer:
            tried = f"{len(self.likeliest(mutant))} of {len(self.touching[mutant.number])} tests"
            print(f"survived (line {mutant.line}, {tried}): {mutant.name}", flush=True)

    def passes(self, test):
        """A kill is real only if the test, alone and with no mutant, passes."""
        if test not in self.sound:
            [result] = yield Trial(self.caps([test], patience=4))
            (self.sound if result.outcome == "passed" else self.broken).add(test)
        return test in self.sound


def summarise(mutants, equivalent, record):
    counts = defaultdict(Counter)
    for mutant in mutants:
        killed = "killed" if record.get(mutant.name) else "survived"
        for area in FILES.get(mutant.file, "other"), "all":
            counts[area].update(["mutants", "equivalent" if mutant.name in equivalent else killed])
    columns = ("mutants", "killed", "equivalent", "survived")
    print(" " * 10 + "".join(f"{column:>12}" for column in columns))
    for area in sorted(counts, key=lambda area: area == "all"):
        print(f"{area:10}" + "".join(f"{counts[area][column]:12}" for column in columns))
    return counts["all"]["survived"]


def main():
    options = arguments()
    listed = tomllib.loads((HERE / "equivalent.toml").read_text("utf-8"))["equivalent"]
    equivalent = {name for entry in listed if entry["reason"] for name in entry["mutants"]}
    with tempfile.TemporaryDirectory(prefix="lrm-mutate-") as folder:
        root = Path(folder).resolve() / "copy"
        root.mkdir()
        tempfile.tempdir = folder
        mutants = make_copy(root, options.files)
        print(f"{len(mutants)} mutants", flush=True)
        hunt = Hunt([mutant for mutant in mutants if mutant.name not in equivalent], options)
        flags = ["-qq", "--tb=no", "--assert=plain", "--capture=sys", "-p", "no:cacheprovider"]
        flags += ["-m", "not hypothesis"]
        pytest.main([*flags, *(f"tests/{path}" for path in options.tests)], [Forker(hunt.work)])
        os.chdir(HERE)
    if not hunt.finished:
        return "the run did not finish"
    for name in sorted(equivalent - {mutant.name for mutant in mutants}):
        if name.split()[0] in options.files:
            print(f"listed in equivalent.toml, but no longer a mutant: {name}")
    for test in sorted(hunt.broken):
        print(f"fails with no mutant: {test}")
    return 1 if summarise(mutants, equivalent, hunt.record) or hunt.broken else 0


if __name__ == "__main__":
    sys.exit(main())
