"""Cards that compare models."""

from collections.abc import Iterator

from brittlemap.core.findings import Finding, Topic
from brittlemap.core.runs import Run
from brittlemap.report.findings.modes import Cards, first
from brittlemap.report.words import card
from brittlemap.stats.permutation import ALPHA


def cards(run: Run) -> Iterator[Finding]:
    if "weaknesses" not in run:
        if len(run.notes("traces")["models"]) > 1:
            yield card(Topic.MODELS, "not_compared", run.notes("traces"))
        return
    if len(differences := run["differences"]) == 1:
        row, in_a_mode = differences.iloc[0], (run["paired"]["p_adjusted"] <= ALPHA).any()
        facts = {"row": row, "differ": row["p"] <= ALPHA, "differ_in_a_mode": in_a_mode}
        yield card(Topic.OVERVIEW, "pair", facts)
    own, make = run["weaknesses"].query("scope == 'own'"), Cards(run)
    for row in first(own):
        yield make.of("own_weakness", row, Topic.MODELS)
    if own.empty:
        yield card(Topic.MODELS, "no_own_weakness", {})
