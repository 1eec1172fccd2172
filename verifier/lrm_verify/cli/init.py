"""lrm-verify init DIR"""

import shlex

import click

from lrm_verify.author.init import init
from lrm_verify.cli.output import say


@click.command("init")
@click.argument("folder", metavar="DIR")
def command(folder: str) -> None:
    """Start a study."""
    started = init(folder)
    own = [path for path in started.files if path.parent.name != "lrm_scorer"]
    say("Wrote:", *(f"  {path}" for path in own))
    if len(own) < len(started.files):
        say(f"  {started.files[-1].parent} (scoring blocks, sealed with the study)")
    say(*started.notes, f"Next: lrm-verify check {shlex.quote(folder)}")
