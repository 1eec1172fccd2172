"""Real Inspect runs of a scripted model, through `init` and `check`."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
from inspect_ai import Epochs, Task, score
from inspect_ai import scorer as s
from inspect_ai.log import ProvenanceData, TagsEdit, edit_eval_log, read_eval_log, write_eval_log

import lrm_verify

logs = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("make_logs.py"))))
VERIFIABLE = [logs.built_in, logs.reducers, logs.metrics, logs.choices, logs.judged]


def checked(path):
    lrm_verify.init(path.with_name("study"), path)
    return lrm_verify.check(path.with_name("study"))


def assert_same_figures(report, log):
    figures = [each.value for entry in log.results.scores for each in entry.metrics.values()]
    assert figures
    assert [claim.recomputed[0] for claim in report.claims] == pytest.approx(figures, abs=1e-12)


def unreduced():
    return Task(logs.questions(), scorer=s.includes(), epochs=Epochs(3, [])), logs.answer


def fractions():
    epochs = Epochs(3, ["median", "min", "pass_at_2", "at_least_1"])
    return Task(logs.questions(), scorer=s.f1(), epochs=epochs), logs.answer


def groups():
    metric = s.grouped(s.mean(), "topic", all="groups", name_template="of {group_name}")
    return Task(logs.questions()[1:], scorer=s.f1(), metrics=[metric], epochs=2), logs.answer


@pytest.mark.parametrize("ending", ["eval", "json"])
@pytest.mark.parametrize(
    "make",
    [*VERIFIABLE, unreduced, fractions, groups],
)
def test_every_figure_is_recomputed_from_the_text(make, ending, tmp_path):
    log = logs.run(*make(), path := tmp_path / f"log.{ending}")
    report = checked(path)
    assert report.verdict == "verified", report.findings
    assert_same_figures(report, log)


def test_dict_scores_leave_out_unscored_samples(tmp_path):
    log = logs.run(*logs.custom(), path := tmp_path / "log.eval")
    assert checked(path).verdict == "incomplete"
    [plan] = tmp_path.glob("study/evidence/*/plan.toml")
    plan.write_text(plan.read_text() + 'shape_length_longest = "max(shape_length)"\n')
    assert_same_figures(lrm_verify.check(tmp_path / "study"), log)


def test_an_error_is_left_out_of_the_figure_and_is_reported(tmp_path):
    log = logs.run(*logs.errored(), path := tmp_path / "log.eval")
    report = checked(path)
    assert report.verdict == "incomplete"
    assert_same_figures(report, log)


@pytest.mark.parametrize("options", [{"limit": (1, 4)}, {"sample_id": ["two", "a/b"]}])
def test_a_chosen_part_of_the_dataset_is_complete(options, tmp_path):
    logs.run(*logs.built_in(), path := tmp_path / "log.eval", **options)
    assert checked(path).verdict == "verified"


@pytest.mark.parametrize("action", ["append", "overwrite"])
def test_a_log_that_was_scored_again(action, tmp_path):
    logs.run(*logs.includes(8), path := tmp_path / "log.eval")
    scorer, model = s.match("begin"), logs.scripted(logs.answer)
    log = score(read_eval_log(str(path)), scorer, action=action, model=model, display="none")
    write_eval_log(log, str(path))
    report = checked(path)
    assert report.verdict == "verified", report.findings
    assert_same_figures(report, log)


def test_a_log_whose_tags_were_edited_in_place(tmp_path):
    logs.run(*logs.includes(8), path := tmp_path / "log.eval")
    log = read_eval_log(str(path), header_only=True)
    log = edit_eval_log(log, [TagsEdit(tags_add=["final"])], ProvenanceData(author="test"))
    write_eval_log(log, str(path), header_only=True)
    assert checked(path).verdict == "verified"
