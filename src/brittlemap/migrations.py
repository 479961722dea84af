"""What earlier releases stored, as this one reads it. Opening a folder never changes it.

A notebook may remake one stage of an old folder, so each stage's record keeps its own `format`.
"""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from brittlemap.core.files import sha256

if TYPE_CHECKING:
    import pandas as pd

    from brittlemap.core.runs import Run

UNKNOWN = ""  # the hash of a file that an earlier release may have written: it is set aside
NO_CAUSES = (
    "An earlier release read these traces, and took every failure for one of reasoning. Run the "
    "same command again for their causes, and for what to expect on new problems."
)


def owners(folder: Path) -> dict[str, dict[str, str]]:
    """Who wrote what in a folder of format 1 or 2, whose manifest was its only record."""
    try:
        stored = json.loads((folder / "manifest.json").read_bytes())
        records = manifest(stored, folder)["stages"].values()
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return _saved_map_owners(folder)  # the folder has no manifest of ours
    files = {}
    if stored["format_version"] == 1:  # it recorded no executed notebook, and none run by hand
        for path in folder.glob("notebooks/0?_*.ipynb" if stored.get("finished") else "**/*.*"):
            files[path.relative_to(folder).as_posix()] = UNKNOWN
    for record in records:
        files |= record["files"]
    present = [name for name in ("manifest.json", "study.json") if (folder / name).is_file()]
    return {"run": files | {name: sha256(folder / name) for name in present}}


def manifest(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Formats 1 and 2 deleted what was stale, so all that they hold rests on what is there."""
    if (version := stored["format_version"]) >= 3:
        return stored
    from brittlemap.core import stages

    settings = stored.get("settings")
    if not settings and (folder / "study.json").is_file():
        settings = json.loads((folder / "study.json").read_bytes())
    new = stored | {"settings": study(settings or {}), "stages": {}}
    for stage in (*stages.STAGES, stages.CHECK):
        if record := stored.get("stages", {}).get(stage.name):
            rests_on = stages.basis(stage, new)
            files = dict(record["files"])
            new["stages"][stage.name] = {"files": files, "rests_on": rests_on, "format": version}
    # This copy of the settings could hold a key. As no stage's file, it goes with the next run.
    if (request := folder / ".requested.json").is_file():
        new["stages"]["request"] = {"files": {request.name: sha256(request)}}
    return new


def study(stored: dict[str, Any]) -> dict[str, Any]:
    """Formats 1 and 2 named OpenAI's key for every server, though the user had not."""
    unnamed = {
        role: endpoint | {"key_variable": None}
        for role, endpoint in stored.items()
        if isinstance(endpoint, dict) and endpoint.get("key_variable") == "OPENAI_API_KEY"
    }
    return stored | unnamed


def study_file(path: Path, stored: dict[str, Any]) -> dict[str, Any]:
    """A run folder's study.json can be given as a study file."""
    from brittlemap.core.runs import Run

    is_old = path.name == "study.json" and format_of(Run(path.parent), path.name) < 3
    return study(stored) if is_old else stored


def format_of(run: Run, name: str) -> int:
    """The format in which one of a folder's files was written."""
    manifest = run.manifest
    for record in manifest["stages"].values():
        if name in record["files"]:
            return record.get("format", 3)
    return manifest["format_version"]


def has_only_csv(run: Run, name: str) -> bool:
    """Format 1 kept some tables only as CSV."""
    return run.has(f"{name}.csv") and format_of(run, f"{name}.csv") == 1


def csv_table(run: Run, name: str) -> pd.DataFrame:
    import pandas as pd

    text = dict.fromkeys(("model", "trace_id", "problem_id", "label"), str)
    found = pd.read_csv(run.path(f"{name}.csv"), dtype=text, keep_default_na=False, na_values=[""])
    return found.replace(r"^'(?=[\t\r]|\s*[=+@-])", "", regex=True)


def table(run: Run, name: str, stored: pd.DataFrame) -> pd.DataFrame:
    """A table with every column that this release reads. None that was stored is taken away."""
    if (version := format_of(run, f"{name}.parquet")) >= 3:
        return stored
    if name == "traces" and version == 1:
        stored = stored.assign(cause=stored["correct"].map({True: "", False: "reasoning"}))
        stored = stored.assign(cause_detail="", thinking="")
    if name == "rejected":
        stored = stored.assign(kind="unusable", model="")
    if name in ("tree", "modes") and "parent_id" in stored:
        stored = _named_by(stored)
    if name == "modes" or (name == "table3" and version == 2):
        stored = _judged(stored, version, run.study.verdicts.permutations)
    return _with_present_ids(run, name, stored) if "problem_id" in stored else stored


def _judged(stored: pd.DataFrame, version: int, permutations: int) -> pd.DataFrame:
    from brittlemap.stats.judge import COLUMNS

    table = stored.reindex(columns=list(dict.fromkeys([*stored, *COLUMNS.split()])))
    if version == 1:  # its held-out problems had a part in choosing the findings
        texts = ["task", "task_names", "within", "basis", "measure", "length"]
        table = table.assign(**{name: "" for name in texts if name not in stored})
        table = table.assign(p_floor=1 / (permutations + 1), held_out_rate=float("nan"))
    strength = table["score"].abs().where(table["reported"])
    strength = strength.groupby([table["mode_id"], table["verdict"]]).transform("max")
    rank = strength.where(table["reported"]).rank(method="dense", ascending=False)
    return table.assign(rank=rank.astype("Int64"))


def _with_present_ids(run: Run, name: str, stored: pd.DataFrame) -> pd.DataFrame:
    """A question was the whole prompt, and its id was hashed after a faulty repair of mojibake."""
    import pandas as pd

    from brittlemap.core.columns import KEY
    from brittlemap.text.questions import own_text
    from brittlemap.traces.chats import question_text
    from brittlemap.traces.identity import with_problem_ids

    if name == "traces":
        own = {prompt: own_text(question_text(prompt)) for prompt in set(stored["question"])}
        traces = stored.assign(prompt=stored["question"], question=stored["question"].map(own))
        return with_problem_ids(traces)
    old = pd.read_parquet(run.path("traces.parquet"))
    key = KEY if set(KEY) <= set(stored) else ["problem_id"]
    new = old[key].assign(new=with_problem_ids(old)["problem_id"]).drop_duplicates(key)
    ids = stored[key].merge(new, how="left")["new"].set_axis(stored.index)
    return stored.assign(problem_id=ids.fillna(stored["problem_id"]))


def notes(run: Run, name: str, stored: dict[str, Any]) -> dict[str, Any]:
    if name == "findings" and "cards" not in stored:
        # Format 1 kept sentences only, and said "held-out" of problems that chose the finding.
        said = [re.sub(r"; \d+% on held-out problems", "", text) for text in stored["findings"]]
        return {"cards": [{"topic": "note", "headline": text} for text in [*said, NO_CAUSES]]}
    return stored


def namer(run: Run) -> str:
    """What named a run's groups, when no served model did."""
    return "typical phrases" if format_of(run, "tree.parquet") == 1 else "brittlemap's own rules"


# A saved map of format 1 keyed its notation and its acts by their English labels.
_SPOKEN = {
    **{"adding": "+", "subtracting": "−", "multiplying": "×", "dividing": "÷", "powers": "^"},
    **{"approximating": "≈", "skipping terms with “…”": "…", "square roots": "√", "pi": "π"},
    **{"degrees": "°", "absolute values": "|", "plus or minus": "±", "inequalities": "<"},
    **{"money": "money", "a percentage": "percentage", "a clock time": "clock"},
    **{"a number over another (a/b)": "ratio", "a fraction": "fraction", "a decimal": "decimal"},
    **{"a decimal below 1": "small", "a number over 999": "large", "an unknown": "unknown"},
}
_SHAPES = {  # @ is one of _SPOKEN, or a number
    **{"does": "@", "uses": "using @", "has": "working with @", "with": "@ with @", "by": "@ by @"},
    **{"factor": "multiplying or dividing by @", "result": "getting @(?: in the result)?"},
    **{"twice": "@ repeatedly .*", "then": r"@ then @ \(.*", "run": "@ four or more terms"},
    **{"both": "@ and @ in one expression", "mixed": "mixing .*", "several": "doing several .*"},
    **{"many": "doing three .*", "part": "dividing, .*", "brackets": "calculating with brackets"},
    **{"chain": "chaining .*", "equation": "writing .*", "multiple": "taking a multiple .*"},
    **{"value": "giving the value .*", "negative": "getting a negative result"},
}


def saved_map(
    table: pd.DataFrame, readers: dict[str, dict[str, Any]]
) -> tuple[pd.DataFrame, dict[str, dict[str, Any]]]:
    """A format-1 map's table, and the state of its readers with their arrays."""
    import numpy as np

    from brittlemap.modes.book import Entries

    new = {kind: dict(state) for kind, state in readers.items()}
    if state := new.get("operation"):  # it also had axes of meaning, learnt from an embedder
        meaning = state.pop("meaning")
        state["axes"] = np.hstack([meaning, state["axes"]])
        state["blocks"] = [
            [0, meaning.shape[1], 0.8],
            [meaning.shape[1], state["axes"].shape[1], 1],
        ]
    if state := new.get("notation"):
        state["cues"] = list(map(_notation_cue, state["cues"]))
    if state := new.get("wording"):
        state["shown"] = {}
    if state := new.get("act"):
        acts = Entries.fit("act")
        key = dict(zip(acts.labels(), acts.cues, strict=True))
        new["act"] = vars(acts) | {"cues": [key[label] for label in state["cues"]]}
    if state := new.get("problem"):
        state["shown"] = {}
        state["cues"] = [
            [family, _notation_cue(cue) if family in ("stated", "solution") else cue]
            for family, cue in state["cues"]
        ]
    return _named_by(table).drop(columns=["pattern", "name_fit"]), new


def _notation_cue(label: str) -> str:
    spoken = rf"({'|'.join(map(re.escape, _SPOKEN))}|[^ a-z]+)"
    for shape, pattern in _SHAPES.items():
        if found := re.fullmatch(pattern.replace("@", spoken), label):
            return " ".join([shape, *(_SPOKEN.get(word, word) for word in found.groups())])
    raise ValueError(f"'{label}' is no notation")


def _named_by(modes: pd.DataFrame) -> pd.DataFrame:
    """Tables of modes had a name's `pattern` and `name_fit` instead. The oldest had neither."""
    old = modes.reindex(columns=["pattern", "name_fit"])
    guessed = old["pattern"].notna() & (old["pattern"] != "")
    operation = (modes["kind"] == "operation") & modes["parent_id"].notna()
    quoted = modes["label"].str.startswith(("writing steps like", "taking assorted steps"))
    cases = [(operation & (quoted | ("pattern" not in modes)), "sentence"), (guessed, "entry")]
    named_by = (
        modes["kind"].map(lambda _: "definition").case_when([*cases, (operation, "labeller")])
    )
    return modes.assign(named_by=named_by.astype(str))


def _saved_map_owners(folder: Path) -> dict[str, dict[str, str]]:
    """A map of format 1 recorded the hashes of its other two files."""
    try:
        stored = json.loads((folder / "map.json").read_bytes())
        files = {name: stored["sha256"][name] for name in ("table.parquet", "arrays.npz")}
    except (OSError, ValueError, LookupError, TypeError):
        return {}
    return {"map": files | {"map.json": sha256(folder / "map.json")}}
