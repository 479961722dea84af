"""A run folder as a stage's steps use it, in a notebook or in a quick run."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from brittlemap.account.failures import failures
from brittlemap.account.points import lost_points
from brittlemap.core import sources
from brittlemap.core.draft import Draft
from brittlemap.core.files import sha256
from brittlemap.modes.sentences import in_fixed_order
from brittlemap.report.table import write_csv
from brittlemap.traces.published import published_accuracy

if TYPE_CHECKING:
    from brittlemap.modes.map import ModeMap

REJECTED = "file line reason kind model trace_id problem_id question answer gold"
# The map last saved here, by its file's hash. It remembers where its traces lie.
_fitted: dict[str, ModeMap] = {}


class StageRun(Draft):
    def save_traces(self, traces: pd.DataFrame) -> pd.DataFrame:
        """Keep the result of `load_traces`, sorted so that nothing depends on their order."""
        rejected = pd.DataFrame(traces.attrs.get("rejected"), columns=REJECTED.split())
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

    def save_mistakes(self, traces: pd.DataFrame, found: pd.DataFrame) -> None:
        """Keep the result of `mistakes`, every failure, and the account of each task."""
        self.save("mistakes", found)
        self.note("mistakes", kinds=found.attrs.get("kinds", []))
        self.save("failures", failed := failures(traces, found))
        write_csv(self, "failures", failed)
        self.save("account_by_skill", lost_points(traces, found, by_skill=True))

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
        _fitted.clear()
        _fitted[sha256(self.path("map/map.json"))] = modes

    def load_modes(self) -> ModeMap:
        """The folder's map."""
        from brittlemap.modes.map import ModeMap

        stored = self.path("map/map.json")
        return _fitted.pop(sha256(stored), None) or ModeMap.load(stored.parent)
