"""Did a change help, and what did it break? A base's map and findings, applied to new traces."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from brittlemap.core.draft import Draft, output_of
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.findings import Finding
from brittlemap.core.messages import say
from brittlemap.core.runs import MANIFEST, Run
from brittlemap.core.spreadsheet import csv_text
from brittlemap.core.stages import CHECK
from brittlemap.core.study import Study
from brittlemap.modes.map import ModeMap, find_modes
from brittlemap.modes.members import holds_table, members_table
from brittlemap.pipeline import sides
from brittlemap.pipeline.fingerprints import input_hashes
from brittlemap.report import check as report
from brittlemap.report.cards import as_text
from brittlemap.stats.check.change import WORSENED
from brittlemap.stats.check.tables import Tables, check_tables
from brittlemap.stats.judge import by_skill, judge
from brittlemap.stats.permutation import check_settings
from brittlemap.traces.alike import load_alike
from brittlemap.traces.files import Input

if TYPE_CHECKING:
    from matplotlib.figure import Figure

NO_MAP = (
    "The base is a run of an earlier release, which kept no map. A map was fitted to its traces, "
    "so the findings may differ from that run's. Its grades are that release's: to have both sides "
    "graded alike, give its log as the base."
)


@dataclass(frozen=True, repr=False)
class Check(Tables):
    """`changes` has a row for each new model, and `findings` one for each of its findings and new
    changes. `cards` says the same in words, and so does printing the check."""

    base: str = ""
    cards: list[Finding] = field(default_factory=list)

    def __repr__(self) -> str:
        return as_text(self.cards)

    @property
    def regressed(self) -> bool:
        """Is any new model shown to be worse: overall, or in a mode or task?"""
        return WORSENED in {*self.changes["change"], *self.findings["change"]}

    def plot(self) -> "Figure":
        """The change in each new model, overall and on the base's weaknesses."""
        from brittlemap.report.check.trend import plot_trend

        return plot_trend(self.changes, self.findings, self.base)


def check(
    base: Input | Run,
    new: Input | Sequence[Input] | Mapping[str, Input],
    out: str | os.PathLike[str] | None = None,
    *,
    modes: ModeMap | None = None,
    base_model: str | None = None,
    permutations: int = 4999,
    seed: int = 0,
    **reading: Any,
) -> Check:
    """Compare new traces with a base: overall, on each of its findings, and in every mode and task.

    `base` is a run folder, a log or a DataFrame. `new` is a log or a DataFrame, a list of them, or
    a dict of them by name. Without a run's map or `modes`, a map is fitted to the base. `reading`
    takes the options of `load_traces`. With `out`, the tables, report and explorer go there.

    Between two draws from one model, at most 5% of checks claim any change.
    """
    names = list(map(str, new)) if isinstance(new, Mapping) else None
    given: Any = list(new.values()) if isinstance(new, Mapping) else new
    sources = [_opened(s) for s in (base, *(given if isinstance(given, list | tuple) else [given]))]
    if len(sources) < 2:
        raise BrittlemapError("A check needs at least one new log.")
    check_settings(permutations, seed)
    if out is not None:
        output_of(Run(Path(out)), "check").must_own(["check.html", "check.csv", "explorer.html"])

    logs, notes = load_alike(sources, **reading)
    traces = sides.joined(logs, sources, names, base_model)
    name = traces["model"].iloc[0]
    before = traces[traces["model"] == name]
    run = sources[0] if isinstance(sources[0], Run) else None
    if run and run.has("map/map.json") and modes is None:
        modes, judged = ModeMap.load(run.folder), run["modes"]
        judged = judged[judged["model"] == sides.base_model(logs, base_model)].assign(model=name)
    else:
        if modes is None:
            say(f"Fitting a map to {name}. A run folder as the base would already have one.")
            modes = find_modes(before, seed=seed, **(run.study.modes.model_dump() if run else {}))
            notes += [NO_MAP] if run else []
        judged = judge(before, modes, permutations=permutations, seed=seed)

    tables = check_tables(traces, modes, judged, permutations, seed)
    cards = report.cards(tables, traces, name, notes + sides.ungraded(logs, sources))
    result = Check(**vars(tables), base=name, cards=cards)
    if out is not None:
        draft = Draft(Path(out), CHECK, _study(sources, permutations, seed))
        _write(draft, result, traces, modes, judged)
        draft.commit(kind="check", inputs=input_hashes(draft.study, draft), finished=True)
    return result


def _opened(source: Any) -> Any:
    """A run, if the source is one or names its folder."""
    run = Run(Path(source)) if isinstance(source, str | os.PathLike) else source
    if not isinstance(run, Run) or not (run is source or run.has(MANIFEST)):
        return source
    if kind := run.manifest.get("kind"):
        raise BrittlemapError(f"{run.folder} holds a {kind}. Name a run folder or a log.")
    if "modes" not in run:
        raise BrittlemapError(f"The run in {run.folder} is not finished. Run it again first.")
    return run


def _study(sources: Sequence[Any], permutations: int, seed: int) -> Study:
    """A check's folder is like a run's, so that the explorer and `open_run` can read it."""
    given = (s.folder / "traces.parquet" if isinstance(s, Run) else s for s in sources)
    files = [str(Path(s).expanduser().resolve()) for s in given if isinstance(s, str | os.PathLike)]
    chosen = {
        "traces": {"files": files or ["DataFrames"]},
        "verdicts": {"permutations": permutations},
    }
    return Study.model_validate({"name": "check", "quick": True, "seed": seed, **chosen})


def _write(
    run: Run, result: Check, traces: pd.DataFrame, modes: ModeMap, judged: pd.DataFrame
) -> None:
    placement, new = modes.place(traces), result.changes["model"].tolist()
    run.save("traces", traces)
    run.save("tree", modes.table)
    run.save("sentences", placement.sentences.assign(mode_id=placement.leaf))
    run.save("sentence_modes", holds_table(placement.holds))
    run.save("members", members_table(traces, placement.members))
    run.save("modes", pd.concat([judged, result.modes], ignore_index=True))
    run.save("by_skill", by_skill(traces))
    run.save("pairs", result.pairs)
    tables = {"changes": result.changes, "check": result.findings, "shifts": result.shifts}
    for name, table in tables.items():
        run.save(name, table)
        rows = table.astype(object).where(table.notna(), None).itertuples(index=False)
        run.write_text(f"{name}.csv", csv_text(list(table), rows))
    run.note("traces", models=[result.base, *new])
    run.note("check", base=result.base, new=new)
    report.write(run, result, result.cards)
