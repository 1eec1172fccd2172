"""lrm-verify freeze DIR SET"""

import click

from lrm_verify.author.freeze import freeze
from lrm_verify.author.refusal import Refused
from lrm_verify.cli.output import say, show
from lrm_verify.cli.shared_options import ask_passphrase, key_option, run_options, timestamp_option
from lrm_verify.options import RunOptions
from lrm_verify.report.terminal import finding_lines


@click.command("freeze")
@click.argument("folder", metavar="DIR")
@click.argument("name", metavar="SET")
@key_option
@click.option("--replace", is_flag=True, help="Replace an earlier freeze whose files have changed.")
@timestamp_option
@run_options
def command(
    folder: str, name: str, key: str | None, replace: bool, timestamp: str | None, run: RunOptions
) -> int:
    """Sign a set's plan, fixtures and scorer before any model is called."""
    try:
        frozen = freeze(
            folder,
            name,
            key=key,
            passphrase=ask_passphrase,
            replace=replace,
            timestamp=timestamp,
            **run,
        )
    except Refused as refusal:
        show(finding_lines(refusal.report.findings), to_stderr=True)
        say("Not frozen; nothing was written.", to_stderr=True)
        return refusal.report.exit_code
    show(finding_lines(frozen.findings), to_stderr=True)
    when = "A freeze by itself does not show when it was made. Publish this digest, with a date:"
    if frozen.timestamp:
        when = f"Its timestamp states {frozen.timestamp}; --tsa-root checks that. Its digest is:"
    say(f"Froze {name}, signed by {frozen.signer}.", when, to_stderr=True)
    print(frozen.digest)
    return 0
