"""Cards for what the paper's clusters and any repair experiment say."""

from collections.abc import Iterator

from brittlemap.core.findings import Finding, Topic
from brittlemap.core.runs import Run
from brittlemap.report.words import card


def cards(run: Run) -> Iterator[Finding]:
    if "repair" in run:
        headline, *rest = run.notes("repair")["summary"]
        yield Finding(Topic.OVERVIEW, headline, " ".join(rest), kind="repair")

    if "cluster_rates" in run:
        shuffles = run.notes("validation")["shuffles"] if "validation" in run else None
        facts = {"clusters": run["cluster_rates"], "sentences": len(run["sentences"])}
        yield card(Topic.NOTE, "clusters", {"shuffles": shuffles, **facts})
