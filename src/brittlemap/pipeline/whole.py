"""The whole analysis from Python."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import write_text
from brittlemap.core.runs import Run

if TYPE_CHECKING:
    from brittlemap.core.study import Study
    from brittlemap.traces.load import Input as Source


def run(
    traces: Source | Sequence[Source],
    out: str | os.PathLike[str],
    *,
    columns: Mapping[str, str] | None = None,
    model: str | None = None,
    strict: bool = False,
    settings: Mapping[str, object] | None = None,
) -> Run:
    """Analyse traces, given as files or DataFrames, and write every result to the folder `out`.

    `columns` maps brittlemap's column names to yours, and `model` names the model of rows that
    name none. With `strict`, an unusable row is an error. `settings` are a study's, by their
    dotted names: `{"clusters.min_samples": 3}`.
    """
    from brittlemap.pipeline import runner
    from brittlemap.pipeline.ledger import claimed

    given = list(traces) if isinstance(traces, list | tuple) else [traces]
    with claimed(target := Run(Path(out))):
        files = [_as_file(item, target.folder, n) for n, item in enumerate(given, 1)]
        study = user_study(files, settings, columns=dict(columns or {}), model=model, strict=strict)
        return runner.run_study(study, Path(out))


def run_study(
    study: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    settings: Mapping[str, object] | None = None,
) -> Run:
    """Run a built-in study, such as "demo", or a study file."""
    from brittlemap.core.study import load_study
    from brittlemap.pipeline import runner

    return runner.run_study(load_study(os.fspath(study), settings), Path(out))


def user_study(
    files: Sequence[str], settings: Mapping[str, object] | None, **reading: object
) -> Study:
    from brittlemap.core.study import make_study

    traces = {"files": list(files), **reading}
    return make_study({"name": "run", "traces": traces}, settings, Path.cwd(), "the settings")


def _as_file(item: object, out: Path, number: int) -> str:
    """The stages share nothing but files, so a DataFrame is kept in the run folder."""
    if isinstance(item, str | os.PathLike):
        return os.fspath(item)
    import pandas as pd

    if not isinstance(item, pd.DataFrame):
        raise BrittlemapError(f"Traces are files or DataFrames, not {type(item).__name__}.")
    if item.columns.has_duplicates:
        raise BrittlemapError(
            f"Two columns are named {item.columns[item.columns.duplicated()][0]}."
        )
    path = out / "inputs" / f"dataframe{number}.jsonl"
    rows = item.to_json(orient="records", lines=True, double_precision=15, default_handler=str)
    write_text(path, rows)
    return str(path)
