"""Fuzz our parsers with atheris: python tests/fuzz/run.py [NAME...] [--seconds 300]

Each target's corpus, log and failing inputs are kept in build/fuzz/NAME, so a run goes on from
the last. To see one failure again: python tests/fuzz/run.py NAME --replay FILE
"""

import argparse
import hashlib
import importlib
import importlib.util
import re
import subprocess
import sys
import traceback
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
RSS_MB, HANG_SECONDS = 2048, 25


def load_targets():
    sys.path.insert(0, str(TESTS))
    return importlib.import_module("fuzz.targets").TARGETS


def fuzz_here(name, flags):
    """libFuzzer ends the process that it runs in, so each target gets its own."""
    import atheris

    # Some readers are imported on first use, so the hook stays on while fuzzing.
    with atheris.instrument_imports(include=["lrm_verify"], enable_loader_override=False):
        target = load_targets()[name]
        target.seeds()
        atheris.Setup([sys.argv[0], *flags], target.check)
        atheris.Fuzz()


def fuzz(name, target, folder, seconds):
    """Whether the target came through."""
    corpus, log, words = folder / "corpus", folder / "log", folder / "words"
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in target.seeds():
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in target.words)
    words.write_text("".join(f'"{word}"\n' for word in escaped))
    flags = {
        "max_total_time": seconds,
        "max_len": target.longest,
        "rss_limit_mb": RSS_MB,
        "timeout": HANG_SECONDS,
        "dict": words,
        "artifact_prefix": f"{folder}/",
        "print_final_stats": 1,
    }
    command = [sys.executable, __file__, "--child", name, str(corpus)]
    command += [f"-{flag}={value}" for flag, value in flags.items()]
    with log.open("wb") as out:
        status = subprocess.run(command, stdout=out, stderr=out).returncode
    text = log.read_text(errors="replace")
    stats = dict(re.findall(r"stat::(\w+): +(\d+)", text))
    runs = int(stats.get("number_of_executed_units", 0))
    print(f"{name}: {runs:,} executions, {stats.get('peak_rss_mb', '?')} MB at most", flush=True)
    if status or not runs:
        print(*text.splitlines()[-40:], f"{name}: FAILED; the log is {log}", sep="\n")
        return False
    return not target.second_opinion or ask_tools(name, target, corpus)


def ask_tools(name, target, corpus):
    """Another program is too slow to ask about every input, so it sees those that were kept."""
    for path in sorted(corpus.iterdir()):
        try:
            target.second_opinion(path.read_bytes())
        except Exception:
            traceback.print_exc()
            print(f"{name}: FAILED on {path}")
            return False
    return True


def main():
    if sys.argv[1:2] == ["--child"]:
        return fuzz_here(sys.argv[2], sys.argv[3:])
    targets = load_targets()
    parser = argparse.ArgumentParser(description=__doc__.partition(":")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(targets)}")
    parser.add_argument("--seconds", type=int, default=300, help="for each target (default 300)")
    parser.add_argument("--folder", type=Path, default=TESTS.parent / "build" / "fuzz")
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run one input, and no more")
    options = parser.parse_args()
    if unknown := set(options.names) - set(targets):
        parser.error(f"no target is called {min(unknown)}; there are {', '.join(targets)}")
    if options.seconds < 1:
        parser.error("--seconds must be 1 or more")  # libFuzzer takes 0 for no limit
    if options.replay:
        if len(options.names) != 1 or not options.replay.is_file():
            parser.error("--replay needs one NAME, and a file")
        target, data = targets[options.names[0]], options.replay.read_bytes()
        print("accepted" if target.check(data) else "refused")
        if target.second_opinion:
            target.second_opinion(data)
        return 0
    if not importlib.util.find_spec("atheris"):
        parser.error("atheris is not installed; run: pip install -e '.[fuzz]'")
    names = options.names or targets
    passed = [fuzz(name, targets[name], options.folder / name, options.seconds) for name in names]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
