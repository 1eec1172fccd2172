"""lrm-verify sign ARCHIVE"""

import click

from lrm_verify.author.cosign import cosign
from lrm_verify.author.refusal import Refused
from lrm_verify.cli.output import say, show_report
from lrm_verify.cli.shared_options import ask_passphrase, key_option, report_options, run_options
from lrm_verify.options import RunOptions


@click.command("sign")
@click.argument("archive")
@key_option
@click.option("--allow-findings", is_flag=True, help="Sign an intact archive that does not verify.")
@report_options
@run_options
def command(
    archive: str,
    key: str | None,
    allow_findings: bool,
    as_json: bool,
    everything: bool,
    run: RunOptions,
) -> int:
    """Add a co-author's signature, without changing the digest."""
    try:
        report = cosign(
            archive, key=key, passphrase=ask_passphrase, allow_findings=allow_findings, **run
        )
    except Refused as refusal:
        show_report(refusal.report, as_json, everything)
        say("Not signed; nothing was written.", to_stderr=True)
        return refusal.report.exit_code
    show_report(report, as_json, everything)
    say(f"Signed {archive}; its digest is unchanged.", to_stderr=as_json)
    return 0
