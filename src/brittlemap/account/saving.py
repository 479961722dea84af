"""The account's tables in a run folder."""

import pandas as pd

from brittlemap.account.points import failures, lost_points
from brittlemap.core.runs import Run
from brittlemap.report.table import write_csv


def save_mistakes(run: Run, traces: pd.DataFrame, found: pd.DataFrame) -> None:
    """Keep the result of `mistakes`, every failure, and the account that they make."""
    run.save("mistakes", found)
    run.note("mistakes", kinds=found.attrs.get("kinds", []))
    run.save("failures", failed := failures(traces, found))
    write_csv(run, "failures", failed)
    run.save("account", lost_points(traces, found))
    run.save("account_by_skill", lost_points(traces, found, by_skill=True))
