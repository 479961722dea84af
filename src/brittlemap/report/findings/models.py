"""Cards that compare models."""

from collections.abc import Iterator

from brittlemap.core.findings import Finding, Topic
from brittlemap.core.runs import Run
from brittlemap.report.findings.modes import SHOWN, mode_card
from brittlemap.report.words import card
from brittlemap.stats.permutation import ALPHA


def cards(run: Run) -> Iterator[Finding]:
    if "weaknesses" not in run:
        if len(run.notes("traces")["models"]) > 1:
            yield card(Topic.MODELS, "not_compared", run.notes("traces"))
        return
    weaknesses, doubtful = run["weaknesses"], run["doubtful_gold"]
    if len(differences := run["differences"]) == 1:
        row, in_a_mode = differences.iloc[0], (run["paired"]["p_adjusted"] <= ALPHA).any()
        facts = {"row": row, "differ": row["p"] <= ALPHA, "differ_in_a_mode": in_a_mode}
        yield card(Topic.OVERVIEW, "pair", facts)
    own = weaknesses[weaknesses["scope"] == "own"].join(run["tree"]["examples"], on="mode_id")
    for row in own.head(SHOWN).assign(verdict="brittle").itertuples():
        yield mode_card("own_weakness", row, {}, Topic.MODELS)
    if own.empty:
        yield card(Topic.MODELS, "no_own_weakness", {})
    if len(doubtful):
        facts = {"doubtful": len(doubtful), "holding": weaknesses["holds_without_doubtful"]}
        yield card(Topic.MODELS, "doubtful_gold", facts)
