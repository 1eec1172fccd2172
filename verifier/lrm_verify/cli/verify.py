"""lrm-verify ARCHIVE"""

import click

from lrm_verify.cli.output import show_report
from lrm_verify.cli.shared_options import pin_options, report_options, run_options
from lrm_verify.options import RunOptions
from lrm_verify.pipeline import verify


@click.command("verify")
@click.argument("archive")
@pin_options
@report_options
@run_options
def command(
    archive: str,
    signer: tuple[str, ...] | None,
    digest: str | None,
    freeze: tuple[str, ...],
    as_json: bool,
    everything: bool,
    run: RunOptions,
) -> int:
    """Verify a zip or a sealed folder (the default command)."""
    report = verify(archive, signer=signer, digest=digest, freeze=freeze, **run)
    show_report(report, as_json, everything)
    return report.exit_code
