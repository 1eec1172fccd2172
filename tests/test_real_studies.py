"""Other people's published results, against figures that independent scripts gave."""

import pytest

import lrm_verify
from builder import codes, copy_of, found, shared


def seal_and_verify(name, tmp_path):
    folder = copy_of(shared(f"studies/{name}"), tmp_path / name)
    lrm_verify.seal(folder, tmp_path / "archive.zip", allow_findings=True)
    report = lrm_verify.verify(tmp_path / "archive.zip")
    assert codes(report, "warning") == set()
    wrong = {claim.printed: claim.recomputed for claim in report.claims if claim.status != "match"}
    return report, (report.verdict, report.sets[0].rows, len(report.claims)), wrong


def test_bbh(tmp_path):
    report, headline, wrong = seal_and_verify("bbh", tmp_path)
    assert (headline, codes(report)) == (("refuted", 13_022, 58), {"claim-mismatch"})
    assert wrong == {"73.9 (+16.7)": pytest.approx([73.93, 17.31], abs=0.005), "19.8": [19.2]}


def test_vicuna(tmp_path):
    report, headline, wrong = seal_and_verify("vicuna", tmp_path)
    assert (headline, wrong) == (("refuted", 320, 10), {"694.0": [696], "655.5": [657.5]})
    assert sorted(
        (f.file.rpartition("/")[2], f.line, f.message[:7])
        for f in found(report, "recorded-score-differs")
    ) == [
        ("review_bard_vicuna-13b.jsonl", 70, "item 70"),
        ("review_llama-13b_vicuna-13b.jsonl", 70, "item 70"),
    ]


def test_tau_airline(tmp_path):
    report, headline, wrong = seal_and_verify("tau-airline", tmp_path)
    assert (headline, wrong, codes(report)) == (("incomplete", 200, 4), {}, {"no-scorer"})
