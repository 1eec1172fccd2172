"""Which claims the terminal shows, so that a pass fits one screen."""

from collections.abc import Mapping, Sequence

from lrm_verify.claims.matching import Status
from lrm_verify.claims.result import ClaimResult
from lrm_verify.report.model import SetSummary

_MATCHES_SHOWN = 8  # in the whole report


def worth_showing(
    sets: Sequence[SetSummary], claims: Mapping[str, list[ClaimResult]]
) -> dict[str, list[ClaimResult]]:
    """Failures first. A caveat is never folded away, nor the figure that a diagnostic revisits."""
    share = max(_MATCHES_SHOWN // max(len(sets), 1), 1)
    shown: dict[str, list[ClaimResult]] = {}
    for summary in sorted(sets, key=lambda each: each.of is None):
        later = [claim for each in sets if each.of == summary.name for claim in shown[each.name]]
        shown[summary.name] = _of_one_set(claims[summary.name], share, later)
    return {summary.name: shown[summary.name] for summary in sets}


def _of_one_set(
    claims: list[ClaimResult], share: int, post_hoc: list[ClaimResult]
) -> list[ClaimResult]:
    wrong = [claim for claim in claims if claim.status in (Status.MISMATCH, Status.ROUNDING)]
    unsupported = [claim for claim in claims if claim.status is Status.UNSUPPORTED]
    right = [claim for claim in claims if claim.status is Status.MATCH]
    kept = {at for at, claim in enumerate(right) if at < share or claim.caveats}
    for later in post_hoc[:_MATCHES_SHOWN]:
        alike = [at for at, claim in enumerate(right) if claim.slices == later.slices]
        same_metric = [at for at in alike if right[at].metrics.keys() & later.metrics.keys()]
        kept.update((same_metric or alike)[:1])
    return wrong + unsupported[:_MATCHES_SHOWN] + [right[at] for at in sorted(kept)]
