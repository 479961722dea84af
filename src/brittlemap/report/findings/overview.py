"""The first cards: the account of the lost points, and how the log was read."""

from collections.abc import Iterator

from brittlemap.account.mistakes import mistakes_of
from brittlemap.core.findings import Finding, Topic
from brittlemap.core.runs import Run
from brittlemap.report.findings import account
from brittlemap.report.words import card
from brittlemap.tables.grades import disputes


def cards(run: Run) -> Iterator[Finding]:
    traces, rejected = run["traces"], run["rejected"]
    yield from account.cards(traces, mistakes_of(run), rejected)
    if len(kinds := rejected["kind"][rejected["kind"] != "unknown"]):
        failed = (kinds == "failed").sum()
        yield card(Topic.OVERVIEW, "unusable", {"rows": len(kinds) - failed, "failed": failed})
    grades = traces.reindex(columns=["log_correct", "our_correct"]).astype("boolean")
    if logged := grades["log_correct"].count():
        agree = grades["log_correct"] == grades["our_correct"]
        counts = {"both": agree.count(), "agreed": agree.sum()}
        counts["disputes"] = len(disputes(traces).data)
        yield card(Topic.OVERVIEW, "grades", {"logged": logged, **counts})
