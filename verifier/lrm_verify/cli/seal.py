"""lrm-verify seal DIR"""

from typing import Literal

import click

from lrm_verify.author.refusal import Refused
from lrm_verify.author.seal import seal
from lrm_verify.cli.output import say, show_report
from lrm_verify.cli.shared_options import (
    ask_passphrase,
    key_option,
    report_options,
    run_options,
    timestamp_option,
)
from lrm_verify.options import RunOptions


@click.command("seal")
@click.argument("folder", metavar="DIR")
@key_option
@click.option("-o", "--output", metavar="FILE", help="Also write the archive as this zip.")
@click.option("--allow-findings", is_flag=True, help="Seal a study that does not verify.")
@click.option(
    "--compression",
    type=click.Choice(["deflate", "zstd"]),
    default="deflate",
    help="zstd suits large studies, but stock unzip cannot read it.",
)
@timestamp_option
@report_options
@run_options
def command(
    folder: str,
    key: str | None,
    output: str | None,
    allow_findings: bool,
    compression: Literal["deflate", "zstd"],
    timestamp: str | None,
    as_json: bool,
    everything: bool,
    run: RunOptions,
) -> int:
    """Verify a study, then sign it and write its archive."""
    try:
        report = seal(
            folder,
            output,
            key=key,
            passphrase=ask_passphrase,
            allow_findings=allow_findings,
            compression=compression,
            timestamp=timestamp,
            **run,
        )
    except Refused as refusal:
        show_report(refusal.report, as_json, everything)
        faults = {"timestamp-failed", "io-error", "file-changed"}  # the flag cannot help with these
        faulted = any(finding.code in faults for finding in refusal.report.findings)
        hint = " To seal a study with findings, add --allow-findings."
        hint = "" if allow_findings or faulted else hint
        say(f"Not sealed; nothing was written.{hint}", to_stderr=True)
        return refusal.report.exit_code
    show_report(report, as_json, everything)
    written = f"wrote {output}" if output else "add -o archive.zip for a zip"
    say(f"Sealed {folder}; {written}. Publish the digest with your results.", to_stderr=as_json)
    return 0
