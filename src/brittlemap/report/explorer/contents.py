"""What the explorer's page holds: the run's tables as columns, which refer to rows by position."""

from collections.abc import Collection
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core.cases import CATEGORIES, UNCATEGORIZED
from brittlemap.core.columns import KEY, Cause
from brittlemap.core.findings import CAUSES, HEADINGS
from brittlemap.core.phrasing import plural
from brittlemap.core.runs import Run
from brittlemap.modes.sentences import trace_rows
from brittlemap.report.explorer.packing import columns, gaps, woven

# The columns that the page takes from each table. A folder may lack any table but its traces.
TABLES = {
    "sentences": "model trace_id problem_id step text mode_id cluster_id x y",
    "sentence_modes": "sentence mode_id",
    "members": "mode_id model trace_id",
    "tree": "mode_id parent_id kind base_id label examples",
    "diagnoses": "model trace_id step category explanation confidence",
    "cluster_rates": "cluster_id label sentences problems correctness p p_two_sided starred side",
    "doubtful_gold": "problem_id answer",
    "by_skill": "model skill problems correct_rate low high",
    "changes": "model n_problems",
    "check": """model mode_id label n_problems correct_rate baseline p_adjusted holds change finding
        n_paired before after difference low high p_change reported verdict""",
    "pairs": "model problem_id before after outcome",
}
MODE_NUMBERS = """mode_id model n_problems correct_rate low high baseline score p_adjusted verdict
reported expected_rate expected_low expected_high held_out_rate held_out_problems failure_share
p_skill_adjusted within_effect within_problems first_errors first_error_rate
first_error_baseline reading"""
TASK = ["problem_id", "question", "gold", "reference"]  # stored once for all of its traces
OLD = (
    "An earlier release read these traces, and took every failure for one of reasoning. Run the "
    "same command again for their causes, and for what to expect on new problems."
)
STATUSES = {
    "correct": "Correct",
    "wrong": "Wrong answer",
    "no_answer": "No answer",
    "truncated": "Truncated",
    "refused": "Refused",
}


def contents(run: Run, max_sentences: int, wanted: Collection[str] = ()) -> dict[str, Any]:
    """A large run is sampled, but keeps its doubtful problems and those of the `wanted` traces."""
    every, tables = run["traces"], {name: _table(run, name) for name in TABLES}
    sentences, tree, holds = tables["sentences"], tables["tree"], tables["sentence_modes"]
    holds = holds[holds["mode_id"].isin(tree.loc[tree["base_id"].isna(), "mode_id"])]
    named = every.loc[every["trace_id"].isin(wanted), "problem_id"]
    problems = sample_problems(every, sentences, max_sentences, run.study.seed)
    problems = problems.union(list({*named, *tables["doubtful_gold"]["problem_id"]}))
    traces = every[every["problem_id"].isin(problems)].reset_index(drop=True)
    kept = sentences["problem_id"].isin(problems).to_numpy()
    position = np.where(kept, np.cumsum(kept) - 1, -1)
    sentences, members = sentences[kept], tables["members"]
    rows, mapped = trace_rows(sentences, traces), bool(sentences["x"].notna().any())

    remarks = _notes(run, "clusters")
    sampling = (
        f"To stay quick, this page holds {len(problems):,} of the run's "
        f"{plural(every['problem_id'].nunique(), 'problem')}, drawn at random, with all of their "
        "traces. The map, lists, search and export cover those. The findings and the numbers of "
        "modes and clusters are the whole run's."
    )
    return {
        "title": run.title,
        "credit": run.credit(),
        "sampling": sampling * (len(traces) < len(every)),
        "caveats": [remarks.get("clustering"), remarks.get("map"), OLD * ("cause" not in every)],
        "analyst": _notes(run, "analyst").get("accuracy", ""),
        "cards": list(map(asdict, run.cards)) if run.has("notes/findings.json") else [],
        "floor": 1 / (run.study.verdicts.permutations + 1),
        "mapped": mapped,
        "scale": _scale() if mapped else [],
        "headings": list(HEADINGS.items()),
        "statuses": list(STATUSES.items()),
        "causes": list(CAUSES.items()),
        "categories": [name for name in CATEGORIES if name != UNCATEGORIZED],
        "accuracy": every["correct"].mean(),
        "accuracies": list(every.groupby("model")["correct"].mean().items()),
        "tasks": columns(traces[TASK].drop_duplicates()),
        "traces": _traces(traces, tables["diagnoses"]) | _texts(traces, sentences, rows),
        "sentences": columns(
            sentences[["step", "text", "cluster_id", "mode_id"]]
            .join(sentences[["x", "y"]].astype(float).round(3))
            .assign(trace=rows)
        ),
        "tree": columns(tree.drop(columns="examples"))
        | {
            "examples": [list(examples) for examples in tree["examples"]],
            "sentences": gaps(
                holds["mode_id"], position[holds["sentence"].to_numpy(int)], tree["mode_id"]
            ),
            "traces": gaps(members["mode_id"], trace_rows(members, traces), tree["mode_id"]),
        },
        "modes": columns(_modes(run)),
        "clusters": columns(tables["cluster_rates"]),
        "doubtful": columns(tables["doubtful_gold"]),
        "skills": columns(tables["by_skill"]),
        "base": _notes(run, "check").get("base"),
        "changes": columns(tables["changes"]),
        "checked": columns(tables["check"]),
        "pairs": columns(tables["pairs"]),
    }


def sample_problems(
    traces: pd.DataFrame, sentences: pd.DataFrame, limit: int, seed: int
) -> pd.Index:
    """Problems in random order, for as long as their sentences fit. There is always one."""
    counts = traces.groupby("problem_id").size()
    sizes = sentences.groupby("problem_id").size().reindex(counts.index, fill_value=0)
    sizes = sizes.clip(lower=counts).sample(frac=1, random_state=np.random.default_rng(seed))
    return sizes.index[: max(1, (sizes.cumsum() <= limit).sum())]


def _stored(run: Run, name: str) -> pd.DataFrame:
    """Parquet only: a CSV is written for people, and changes their text."""
    return run[name] if run.has(f"{name}.parquet") else pd.DataFrame()


def _table(run: Run, name: str) -> pd.DataFrame:
    return _stored(run, name).reindex(columns=TABLES[name].split())


def _notes(run: Run, name: str) -> dict[str, Any]:
    return run.notes(name) if run.has(f"notes/{name}.json") else {}


def _modes(run: Run) -> pd.DataFrame:
    modes = _stored(run, "modes")
    if "p_adjusted" in modes and not _notes(run, "check"):
        from brittlemap.report.readings import complete, small_print

        modes = complete(modes)
        modes["reading"] = [small_print(row) for row in modes.itertuples()]
    return modes.reindex(columns=MODE_NUMBERS.split())


def _traces(traces: pd.DataFrame, diagnoses: pd.DataFrame) -> dict[str, list[Any]]:
    facts = "status answer skill cause cause_detail log_correct our_correct thinking_steps"
    table = traces.reindex(columns=[*KEY, *facts.split()])
    if "cause" not in traces:
        table["cause"] = np.where(traces["correct"], "", Cause.REASONING)
    table = table.join(diagnoses.set_index(KEY).reindex(pd.MultiIndex.from_frame(table[KEY])), KEY)
    return columns(table.assign(task=traces.groupby(TASK, sort=False).ngroup()))


def _texts(traces: pd.DataFrame, sentences: pd.DataFrame, rows: np.ndarray) -> dict[str, list[Any]]:
    """Steps in terms of their sentences, and the thinking and the reply in terms of the steps."""
    steps = [list(own) for own in traces["steps"]]
    within: list[list[list[str]]] = [[[] for _ in own] for own in steps]
    for row, step, text in zip(rows, sentences["step"], sentences["text"].tolist(), strict=True):
        within[row][step].append(text)
    whole = traces.reindex(columns=["thinking", "response"], fill_value="")
    return {
        "steps": [list(map(woven, own, parts)) for own, parts in zip(steps, within, strict=True)],
        **{name: list(map(woven, whole[name], steps)) for name in whole},
    }


def _scale() -> list[str]:
    from matplotlib.colors import to_hex

    from brittlemap.report.style import CORRECTNESS

    return [to_hex(CORRECTNESS(share)) for share in np.linspace(0, 1, 7)]
