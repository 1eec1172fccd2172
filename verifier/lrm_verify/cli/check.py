"""lrm-verify check DIR"""

import click

from lrm_verify.cli.output import show_report
from lrm_verify.cli.shared_options import report_options, run_options
from lrm_verify.options import RunOptions
from lrm_verify.pipeline import check


@click.command("check")
@click.argument("folder", metavar="DIR")
@report_options
@run_options
def command(folder: str, as_json: bool, everything: bool, run: RunOptions) -> int:
    """Try a study before sealing it. Writes nothing."""
    report = check(folder, **run)
    show_report(report, as_json, everything)
    return report.exit_code
