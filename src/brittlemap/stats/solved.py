"""How often each problem is solved."""

import numpy as np
import pandas as pd

SOLVED = ("always", "sometimes", "never")


def solved(traces: pd.DataFrame) -> pd.DataFrame:
    """A row a model and problem: its `samples`, how many were `correct`, and whether it is `solved`
    always, sometimes or never."""
    counts = {"samples": ("correct", "size"), "correct": ("correct", "sum")}
    texts = {name: (name, "first") for name in ("skill", "question", "gold")}
    table = traces.groupby(["model", "problem_id"], as_index=False).agg(**counts, **texts)
    cases = [table["correct"] == table["samples"], table["correct"] > 0]
    table.insert(4, "solved", np.select(cases, SOLVED[:2], SOLVED[2]))
    return table
