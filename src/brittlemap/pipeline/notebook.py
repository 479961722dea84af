"""The first and last calls of a stage's notebook, whether papermill runs it or a person does."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from brittlemap.core import sources
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import atomic, home
from brittlemap.core.messages import say
from brittlemap.core.runs import Run
from brittlemap.core.study import Study, load_study
from brittlemap.pipeline import runner, stages
from brittlemap.pipeline.ledger import HOLDER, Ledger, StageRun, claimed, must_be_for_a_run
from brittlemap.pipeline.stages import Stage
from brittlemap.traces.published import published_accuracy

if TYPE_CHECKING:
    from brittlemap.modes.map import ModeMap

DEFAULTS = ("", "gsm8k", "models")  # what `study` is when nobody has set it, in any release
# The notebooks of release 4e99041 do not say which stage they are. Their first file tells.
UNNAMED = Stage("notebook", ())
FIRST_FILES = {
    "traces.parquet": stages.GENERATE,
    "diagnoses.parquet": stages.DIAGNOSE,
    "sentences.parquet": stages.CLUSTER,
    "accuracy.parquet": stages.ANALYZE,
    "figures/shuffles.png": stages.VALIDATE,
    "figures/profiles.png": stages.COMPARE,
}


class NotebookRun(StageRun):
    def writing(self, name: str) -> AbstractContextManager[Path]:  # type: ignore[override]
        if self.stage is UNNAMED and name in FIRST_FILES:
            self.stage = FIRST_FILES[name]
            if self.has("explorer.html"):
                say(
                    "This notebook is an earlier release's, and does not remake the findings, "
                    "explorer.html or paper.pdf. They go if its results differ; the command that "
                    "made the folder brings them back."
                )
        return atomic(self.folder / name) if self.stage is UNNAMED else super().writing(name)

    def save_traces(self, traces: pd.DataFrame) -> pd.DataFrame:
        """Keep the result of `load_traces`, sorted so that nothing depends on their order."""
        from brittlemap.modes.sentences import in_fixed_order
        from brittlemap.report.table import write_csv

        rejected = pd.DataFrame(traces.attrs.get("rejected"), columns=["file", "line", "reason"])
        models = traces.groupby("problem_id")["model"].nunique()
        self.save("traces", ordered := in_fixed_order(traces))
        self.save("rejected", rejected)
        write_csv(self, "rejected", rejected)
        self.note(
            "traces",
            models=sorted(set(traces["model"])),
            common_problems=int((models == traces["model"].nunique()).sum()),
            published_accuracy=published_accuracy(self.study),
            had_references=bool((traces["reference"] != "").all()) or sources.have_gsm8k(),
            reading=traces.attrs.get("reading", []),
        )
        return ordered

    def save_modes(self, modes: ModeMap, traces: pd.DataFrame, sentences: pd.DataFrame) -> None:
        """Keep a map, and which of its modes hold each sentence and each trace."""
        from brittlemap.modes.members import holds_table

        placement = modes.place(traces)
        self.save("map", modes)
        self.save("tree", modes.table)
        self.save("sentences", sentences.assign(mode_id=placement.leaf))
        self.save("sentence_modes", holds_table(placement.holds))
        self.save("members", modes.apply(traces))
        self.note("modes", unplaced=placement.unplaced)

    def load_modes(self) -> ModeMap:
        """The folder's map. It knows where the folder's traces lie, and need not place them."""
        from brittlemap.core.matrices import incidence
        from brittlemap.modes.map import ModeMap, Placement
        from brittlemap.modes.members import holds_matrix
        from brittlemap.modes.sentences import trace_rows

        modes, traces = ModeMap.load(self.folder), self["traces"]
        sentences, members, size = self["sentences"], self["members"], len(modes.table)
        placement = Placement(
            sentences,
            holds_matrix(self["sentence_modes"], len(sentences), size).tocsc(),
            sentences["mode_id"].to_numpy(),
            incidence(trace_rows(members, traces), members["mode_id"], (len(traces), size)),
            self.notes("modes")["unplaced"],
        )
        modes.recall(traces, placement)
        return modes

    def done(self) -> None:
        """Record the stage as complete. By hand, this also remakes the findings, page and PDF."""
        self.close(runner.BY_HAND)
        if os.environ.get(HOLDER) == str(self.folder):
            return
        with claimed(self):
            ledger = Ledger(self.folder)
            ledger.store(libraries=stages.library_versions())
            if self.stage is stages.GENERATE:
                ledger.store(inputs=runner.input_hashes(self.study))
            wanted = [s for s in stages.NOTEBOOKS if stages.applies(s, self.study, self)]
            missing = [stage.name for stage in wanted if not ledger.is_intact(stage)]
            if stages.ANALYZE.name not in missing:
                for report in stages.REPORTS:
                    runner.write_report(report, self.study, self)
                say(f"The findings, explorer.html and paper.pdf in {self.folder} are up to date.")
            if missing:
                say(
                    f"Still to run, since they are missing or rested on this: {', '.join(missing)}."
                )
            else:
                runner.finish(Ledger(self.folder))


def start(
    study: str = "",
    out: str | Path = "",
    stage: str = "",
    settings: Mapping[str, object] | None = None,
) -> NotebookRun:
    """The run folder, for a stage to write to. `run.study` has the settings.

    A folder keeps the settings that its results were made with. `settings` changes this stage's,
    by their dotted names; None changes nothing.
    """
    pd.set_option("display.html.use_mathjax", False)  # a "$" in a table is a dollar sign
    _check_parameters(["study", "out", *(key.rpartition(".")[2] for key in settings or {})])
    known = {each.name: each for each in stages.NOTEBOOKS} | {"": UNNAMED}
    if stage not in known:
        raise BrittlemapError(f"There is no stage '{stage}'. There are: {', '.join(known)}")
    folder = Run(out or home() / "runs" / load_study(str(study or "gsm8k")).name).folder
    overrides = {key: value for key, value in (settings or {}).items() if value is not None}
    if os.environ.get(HOLDER) == str(folder):
        chosen = load_study(str(study))
    else:
        chosen = _by_hand(str(study), folder, known[stage], named_folder=bool(out))
    return NotebookRun(folder, known[stage], chosen.changed(overrides), overrides)


def _by_hand(study: str, folder: Path, stage: Stage, named_folder: bool) -> Study:
    """The folder's own settings. A study that is named brings those of this stage."""
    must_be_for_a_run(stored := Run(folder))
    if not stored.has("study.json"):
        return load_study(study or "gsm8k")
    chosen = stored.study
    unset = not study or (stage is UNNAMED and named_folder and study in DEFAULTS)
    if not unset and Path(study).resolve() != folder / "study.json":
        named = load_study(study)
        if stage in (stages.GENERATE, UNNAMED):
            return named
        if named.name != chosen.name and Path(study).name != runner.REQUEST:
            raise BrittlemapError(
                f"{folder} holds the study '{chosen.name}', not '{named.name}'. Leave `study` "
                "empty to use the folder's own, or start from 01_generate."
            )
        settled = {name for s in stages.NOTEBOOKS if stage.rests_on(s) for name in s.settings}
        chosen = chosen.changed(named.model_dump(include=set(stage.settings) - settled))
    if chosen.quick and stage is stages.CLUSTER:
        return chosen.changed({"quick": False})
    if chosen.quick and stage in (stages.ANALYZE, stages.VALIDATE):
        raise BrittlemapError(f"{folder} is a quick run, with no clusters. Run 03_cluster first.")
    if stage.rests_on(stages.CLUSTER) and "tree" in stored and not stored.has("map"):
        raise BrittlemapError(
            f"{folder} was made before brittlemap saved its map of modes. Run 03_cluster first."
        )
    return chosen


def _check_parameters(parameters: list[str]) -> None:
    """Papermill only warns of a misspelt parameter, and would go on with the default."""
    from IPython import get_ipython

    shell = get_ipython()
    injected = [c for c in (shell.user_ns["In"] if shell else []) if c.startswith("# Parameters\n")]
    given = re.findall(r"(?m)^(\w+) = ", "".join(injected[-1:]))
    for name in sorted(set(given) - set(parameters)):
        close = difflib.get_close_matches(name, parameters, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else "Other settings go in the study file."
        raise BrittlemapError(
            f"Unknown parameter '{name}': this notebook takes {', '.join(parameters)}. {hint}"
        )
