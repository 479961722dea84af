"""Table 3: the modes that are findings."""

import pandas as pd

from brittlemap.core.phrasing import DASH, intervals, p_bound, percent
from brittlemap.report.table import Table
from brittlemap.report.words import paragraphs
from brittlemap.stats.findings import WORD, findings, says_little


def table3(modes: pd.DataFrame) -> Table:
    """The findings of `bm.judge`. A column with nothing to show is left out."""
    power, models = modes.attrs.get("power", {}), modes["model"].unique()
    data = findings(modes).drop(columns=["reported", "examples"])
    word = says_little(data).map({WORD: "the word may have several meanings"}).fillna("")
    readings = data[["length", "task", "within"]].assign(word=word).to_numpy()
    columns = {
        "Model": data["model"] if len(models) > 1 else [],
        "Mode": data["label"],
        "Verdict": data["verdict"],
        "Problems": data["n_problems"],
        "Correct": intervals(data, "correct_rate", "low", "high", digits=0),
        "Overall": data["baseline"].apply(percent, digits=0),
        "Expected": intervals(data, "expected_rate", "expected_low", "expected_high", digits=0),
        "Held out": data["held_out_rate"].apply(percent, digits=0),
        "p": list(map(p_bound, data["p_adjusted"], data["p_floor"])),
        "Reading": ["; ".join(filter(None, reading)) for reading in readings],
    }
    shown = {name: list(cells) for name, cells in columns.items() if set(cells) - {DASH, ""}}
    notes = paragraphs(
        "tables/modes",
        "table3",
        modes=modes,
        shown=shown,
        power=power,
        left_out=sum(sum(its["left_out"].values()) for its in power.values()),
        mended=sum(its.get("mended", 0) for its in power.values()),
        quiet=[model for model in models if model not in set(data["model"])],
    )
    return Table("table3", "Table 3. Brittle and robust modes", data, pd.DataFrame(shown), notes)
