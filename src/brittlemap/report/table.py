"""A table, written as CSV for programs and as Markdown and LaTeX for readers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from brittlemap.core.runs import Run
from brittlemap.core.spreadsheet import csv_text
from brittlemap.report.words import render

_NUMERIC = re.compile(r"[\d<≤–+-][\d\s.,%*×()<–eto+-]*|")


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    data: pd.DataFrame  # numbers, for the CSV
    shown: pd.DataFrame  # text, for readers
    notes: Sequence[str] = ()  # its caveats, which go wherever it is shown

    def save(self, run: Run, beside: "Table | None" = None) -> Self:
        """Write the table. The Markdown and LaTeX files go on with `beside`."""
        credit, record = run.credit(), self.record()
        data = self.data.assign(**{"credit" if "source" in self.data else "source": credit})
        run.save(self.name, data)
        if run.quick and data.empty:
            return self
        write_csv(run, self.name, data)
        run.note(f"table-{self.name}", **record)
        parts = [record | {"notes": [*self.notes, credit]}]
        parts += [beside.record()] if beside else []
        for kind in ["md"] if run.quick else ["md", "tex"]:
            text = "\n".join(render(f"table.{kind}", **part) for part in parts)
            run.write_text(f"{self.name}.{kind}", text)
        return self

    def record(self) -> dict[str, Any]:
        """What every renderer shows. A column of numbers is aligned to the `right`."""
        cells = self.shown.to_numpy().tolist()
        rows = [[" ".join(str(cell).split()) for cell in row] for row in cells]
        header = list(self.shown.columns)
        right = [all(_NUMERIC.fullmatch(row[at]) for row in rows) for at in range(len(header))]
        return dict(title=self.title, header=header, rows=rows, notes=self.notes, right=right)  # noqa: C408

    def _repr_html_(self) -> str:
        return render("table.html", **self.record())


def write_csv(run: Run, name: str, data: pd.DataFrame) -> None:
    """Six decimals, or six significant digits of a p-value."""

    def cell(column: str, value: object) -> object:
        if isinstance(value, str | int):
            return value
        if isinstance(value, list | np.ndarray):
            return " | ".join(map(str, value))
        if not isinstance(value, float):
            return None if pd.isna(value) else value
        # The last bits of a sum differ between processors. They go first, or they would break ties.
        exact = float(f"{value:.10g}")
        rounded = float(f"{exact:.6g}") if column.split("_")[0] == "p" else round(exact, 6)
        return None if pd.isna(value) else rounded or 0.0  # and never -0.0

    header = list(data.columns)
    rows = (map(cell, header, row) for row in data.astype(object).to_numpy().tolist())
    if len(data) or not run.quick:
        run.write_text(f"{name}.csv", csv_text(header, rows))
