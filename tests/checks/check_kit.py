"""Studies that are checked without starting a process, so that each mutant costs little."""

from builder import responses

STORED = 'error = "error"\nrecorded.correct = "correct"'


def store_scores(study):
    """Each response carries the score that the scorer would give it."""
    study.edit("plan.toml", 'error = "error"', STORED)
    for model in "ab":
        study.write(f"responses/{model}.jsonl", marked(model))


def marked(model):
    return [each | {"correct": each["output"] != "no idea"} for each in responses(model)]


def listed(findings):
    return [f"{finding.severity} {finding.code}" for finding in findings]


def said(report, code):
    return [finding.message for finding in report.findings if finding.code == code]


def checks(report):
    return {check.name: (check.status, check.detail) for check in report.checks}
