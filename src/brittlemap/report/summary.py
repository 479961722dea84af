"""summary.json and problems.csv: a run's results for programs. docs/report.md lists the keys."""

import json
from typing import Any

import pandas as pd

from brittlemap.account.points import accounts_of
from brittlemap.core.runs import Run
from brittlemap.report.table import write_csv
from brittlemap.stats.findings import findings
from brittlemap.stats.solved import SOLVED, solved
from brittlemap.tables import accuracy

VERSION = 1  # raised when a key goes or changes its meaning
GRADES = "model traces correct ungraded accuracy lowest highest"
LISTS = {
    "account": "mistake_id label source traces points basis remedy advice examples example_ids",
    "causes": "cause traces points",
    "skills": "skill problems correct_rate low high",
    "modes": "mode_id label kind verdict n_problems correct_rate low high baseline p_adjusted",
}


def write(run: Run) -> None:
    traces, rejected = run["traces"], run["rejected"]
    run.save("problems", problems := solved(traces))
    write_csv(run, "problems", problems)
    tables = {"causes": run["causes"], "skills": run["by_skill"], "modes": findings(run["modes"])}
    tables["account"] = accounts_of(run)[0]
    models = records(accuracy(traces, rejected=rejected).data[GRADES.split()])
    for model in models:
        its = problems["solved"][problems["model"] == model["model"]]
        model |= {"problems": len(its), "solved": {how: (its == how).sum() for how in SOLVED}}
        for name, keys in LISTS.items():
            table = tables[name]
            model[name] = records(table.loc[table["model"] == model["model"], keys.split()])
    summary = {"kind": "run", "version": VERSION, "rejected": len(rejected), "models": models}
    run.write_json("summary.json", summary)


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as JSON holds them: a missing number is null."""
    return json.loads(table.to_json(orient="records", double_precision=10))
