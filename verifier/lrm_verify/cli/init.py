"""lrm-verify init DIR"""

import shlex

import click

from lrm_verify.author.init import init
from lrm_verify.cli.output import say
from lrm_verify.cli.shared_options import limit_option
from lrm_verify.limits import Limits


@click.command("init")
@click.argument("folder", metavar="DIR")
@click.argument("more", nargs=-1, metavar="")
@click.option(
    "--from",
    "logs",
    multiple=True,
    metavar="LOG...",
    help="Logs or folders of them: Inspect, lm-eval, Kaggle, batch results, JSON, CSV.",
)
@click.option("--fixtures", multiple=True, metavar="FILE", help="Your questions and answer key.")
@limit_option
def command(
    folder: str,
    more: tuple[str, ...],
    logs: tuple[str, ...],
    fixtures: tuple[str, ...],
    limits: Limits,
) -> None:
    """Start a study, from an example or from your logs."""
    if more and not logs:
        raise click.UsageError("give one folder; logs go after --from")
    started = init(folder, [*logs, *more], fixtures=fixtures, limits=limits)
    own = [path for path in started.files if path.parent.name != "lrm_scorer"]
    say("Wrote:", *(f"  {path}" for path in own))
    if len(own) < len(started.files):
        say(f"  {started.files[-1].parent} (scoring blocks, sealed with the study)")
    say(*started.notes, f"Next: lrm-verify check {shlex.quote(folder)}")
