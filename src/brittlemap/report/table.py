"""A table, written as CSV for programs and as Markdown and LaTeX for readers."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from brittlemap.core.runs import Run
from brittlemap.core.spreadsheet import csv_text

_NUMERIC = re.compile(r"[\d<–+-][\d\s.,%*×()<–eto+-]*|")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"×": r"$\times$", "÷": r"$\div$", "−": "$-$", "≤": r"$\le$", "≥": r"$\ge$", "≠": r"$\ne$"}
    | {"≈": r"$\approx$", "√": r"$\surd$", "π": r"$\pi$", "“": "``", "”": "''", "–": "--"}
    | {"*": "{*}"}
)


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    data: pd.DataFrame  # numbers, for the CSV
    shown: pd.DataFrame  # text, for readers
    notes: Sequence[str] = ()

    def save(self, run: Run, beside: "Table | None" = None) -> "Table":
        """Write the table. The Markdown and LaTeX files go on with `beside`."""
        credit = run.credit()
        run.save(self.name, self.data.assign(source=credit))
        write_csv(run, self.name, self.data.assign(source=credit))
        parts = [(self, credit)] + ([(beside, "")] if beside else [])
        for kind, render in (("md", Table._markdown), ("tex", Table._latex)):
            run.write_text(f"{self.name}.{kind}", "\n".join(render(*p) for p in parts))
        header, *rows = self._cells()
        notes, right = list(self.notes), self._right_aligned()
        run.note(
            f"table-{self.name}",
            title=self.title,
            header=header,
            rows=rows,
            notes=notes,
            right=right,
        )
        return self

    def _cells(self) -> list[list[str]]:
        rows = [list(self.shown.columns), *self.shown.to_numpy().tolist()]
        return [[" ".join(str(cell).split()) for cell in row] for row in rows]

    def _right_aligned(self) -> list[bool]:
        return [
            all(map(_NUMERIC.fullmatch, column[1:])) for column in zip(*self._cells(), strict=True)
        ]

    def _markdown(self, credit: str) -> str:
        header, *rows = ([markdown(cell) for cell in row] for row in self._cells())
        rule = ["---:" if right else "---" for right in self._right_aligned()]
        grid = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
        notes = [markdown(note) for note in (*self.notes, credit) if note]
        return "\n\n".join([f"**{markdown(self.title)}**", *[grid] * bool(rows), *notes]) + "\n"

    def _latex(self, credit: str) -> str:
        header, *rows = (" & ".join(map(latex, row)) + r" \\" for row in self._cells())
        columns = "".join("r" if right else "l" for right in self._right_aligned())
        caption = re.sub(r"^Table \d\. ", "", self.title)
        lines = [
            r"% Needs \usepackage{booktabs,adjustbox}",
            r"\begin{table}\centering",
            rf"\caption{{{latex(caption)}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{columns}}}",
            *[r"\toprule", header, r"\midrule", *rows, r"\bottomrule"],
            r"\end{tabular}\end{adjustbox}",
            rf"\par\smallskip{{\footnotesize {latex(' '.join([*self.notes, credit]))}\par}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def _repr_html_(self) -> str:
        grid = self.shown.to_html(index=False) if len(self.shown) else ""
        notes = "".join(f"<p><small>{html.escape(note)}</small></p>" for note in self.notes)
        body = f"<b>{html.escape(self.title)}</b>{grid}{notes}"
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def write_csv(run: Run, name: str, data: pd.DataFrame) -> None:
    """Six significant digits, so that the last bits of a sum cannot make two runs differ."""

    def cell(value: object) -> object:
        if pd.isna(value):
            return None
        return float(f"{value:.6g}") if isinstance(value, float) else value

    rows = ([cell(value) for value in row] for row in data.astype(object).to_numpy())
    run.write_text(f"{name}.csv", csv_text(list(data.columns), rows))


def clipped(text: str, width: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1].rstrip() + "…"


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|$~])", r"\\\1", html.escape(" ".join(text.split()), quote=False))


def latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)
