"""What the explorer's page holds: the run's tables as columns, which refer to rows by position."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core.cases import CATEGORIES, UNCATEGORIZED
from brittlemap.core.columns import KEY
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.findings import CAUSES, HEADINGS, HypothesisId
from brittlemap.core.runs import Run
from brittlemap.modes.sentences import trace_rows
from brittlemap.report.explorer.packing import columns, gaps, woven
from brittlemap.report.words import paragraphs

MAX_SENTENCES = 150_000
# The columns that the page takes from each table. A folder may lack any table but its traces.
TABLES = {
    "sentences": "model trace_id problem_id step text mode_id cluster_id x y",
    "sentence_modes": "sentence mode_id",
    "members": "mode_id model trace_id",
    "tree": "mode_id parent_id kind base_id label examples",
    "modes": """mode_id model n_problems correct_rate low high baseline score p_adjusted verdict
        reported expected_rate expected_low expected_high held_out_rate held_out_problems
        failure_share p_skill_adjusted within_effect within_problems first_errors first_error_rate
        first_error_baseline""",
    "diagnoses": "model trace_id step category explanation confidence",
    "cluster_rates": "cluster_id label sentences problems correctness p p_two_sided starred side",
    "doubtful_gold": "problem_id answer",
    "by_skill": "model skill problems correct_rate low high",
    "changes": "model n_problems",
    "check": """model mode_id label n_problems correct_rate baseline p_adjusted holds change finding
        n_paired before after difference low high p_change reported verdict""",
    "pairs": "model problem_id before after outcome",
}
TASK = ["problem_id", "question", "gold", "reference"]  # stored once for all of its traces
STATUSES = {
    "correct": "Correct",
    "wrong": "Wrong answer",
    "no_answer": "No answer",
    "truncated": "Truncated",
    "refused": "Refused",
}


def contents(
    run: Run, trace_id: str | None = None, hypothesis: HypothesisId | None = None
) -> dict[str, Any]:
    """A large run is sampled, but keeps its doubtful problems and that of the trace `trace_id`."""
    every = run["traces"]
    tables = {
        name: (run[name] if name in run else pd.DataFrame()).reindex(columns=names.split())
        for name, names in TABLES.items()
    }
    if hypothesis:
        tables |= _with_hypothesis(tables, hypothesis, every)
    sentences, tree, holds = tables["sentences"], tables["tree"], tables["sentence_modes"]
    holds = holds[holds["mode_id"].isin(tree.loc[tree["base_id"].isna(), "mode_id"])]
    problems = {*_sample(every, sentences, run.study.seed), *tables["doubtful_gold"]["problem_id"]}
    problems |= set(every["problem_id"][every["trace_id"] == trace_id])
    traces = every[every["problem_id"].isin(problems)].reset_index(drop=True)
    kept = sentences["problem_id"].isin(problems).to_numpy()
    position = np.where(kept, np.cumsum(kept) - 1, -1)[holds["sentence"].to_numpy(int)]
    sentences, members = sentences[kept], tables["members"]
    rows, mapped = trace_rows(sentences, traces), bool(sentences["x"].notna().any())
    places = sentences[["x", "y"]].astype(float).round(3).assign(trace=rows)
    if "modes" in run and "check" not in run:
        readings = (paragraphs("readings", "caveats", row=row) for row in run["modes"].itertuples())
        tables["modes"]["reading"] = list(map(" ".join, readings))
    return {
        "title": run.title,
        "credit": run.credit(),
        "allProblems": every["problem_id"].nunique(),
        "caveats": [_notes(run, "clusters").get(name) for name in ("clustering", "map")],
        "analyst": _notes(run, "analyst").get("accuracy", ""),
        "cards": list(map(asdict, run.cards)) if _notes(run, "findings") else [],
        "base": _notes(run, "check").get("base"),
        "floor": 1 / (run.study.verdicts.permutations + 1),
        "mapped": mapped,
        "headings": list(HEADINGS.items()),
        "statuses": list(STATUSES.items()),
        "causes": list(CAUSES.items()),
        "categories": [name for name in CATEGORIES if name != UNCATEGORIZED],
        "accuracy": every["correct"].mean(),
        "accuracies": list(every.groupby("model")["correct"].mean().items()),
        "tasks": columns(traces[TASK].drop_duplicates()),
        "traces": _traces(traces, tables["diagnoses"]) | _texts(traces, sentences, rows),
        "sentences": columns(sentences[["step", "text", "cluster_id", "mode_id"]].join(places)),
        "tree": {
            **columns(tree.assign(examples=tree["examples"].map(list))),
            "sentences": gaps(holds["mode_id"], position, tree["mode_id"]),
            "traces": gaps(members["mode_id"], trace_rows(members, traces), tree["mode_id"]),
        },
        "modes": columns(tables["modes"]),
        "clusters": columns(tables["cluster_rates"]),
        "doubtful": columns(tables["doubtful_gold"]),
        "skills": columns(tables["by_skill"]),
        "changes": columns(tables["changes"]),
        "checked": columns(tables["check"]),
        "pairs": columns(tables["pairs"]),
    }


def _with_hypothesis(
    tables: dict[str, pd.DataFrame], hypothesis: HypothesisId, traces: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The tree and the members, with one more mode."""
    members = pd.DataFrame(hypothesis.traces, columns=KEY).assign(mode_id=int(hypothesis))
    if (trace_rows(members, traces) < 0).any():
        raise BrittlemapError(
            f"The hypothesis '{hypothesis.label}' holds traces that are not this run's. Judge it "
            'on run["traces"].'
        )
    mode = {"mode_id": int(hypothesis), "kind": "hypothesis", "label": hypothesis.label}
    added = {"tree": pd.DataFrame([mode | {"examples": []}]), "members": members}
    return {
        name: pd.concat([tables[name], rows], ignore_index=True) for name, rows in added.items()
    }


def _sample(traces: pd.DataFrame, sentences: pd.DataFrame, seed: int) -> pd.Index:
    """Problems in random order, for as long as their sentences fit. There is always one."""
    counts = traces.groupby("problem_id").size()
    sizes = sentences.groupby("problem_id").size().reindex(counts.index, fill_value=0)
    sizes = sizes.clip(lower=counts).sample(frac=1, random_state=np.random.default_rng(seed))
    return sizes.index[: max(1, (sizes.cumsum() <= MAX_SENTENCES).sum())]


def _notes(run: Run, name: str) -> dict[str, Any]:
    return run.notes(name) if run.has(f"notes/{name}.json") else {}


def _traces(traces: pd.DataFrame, diagnoses: pd.DataFrame) -> dict[str, list[Any]]:
    facts = "status answer skill cause cause_detail log_correct our_correct thinking_steps"
    table = traces.reindex(columns=[*KEY, *facts.split()])
    table = table.join(diagnoses.set_index(KEY).reindex(pd.MultiIndex.from_frame(table[KEY])), KEY)
    return columns(table.assign(task=traces.groupby(TASK, sort=False).ngroup()))


def _texts(traces: pd.DataFrame, sentences: pd.DataFrame, rows: np.ndarray) -> dict[str, list[Any]]:
    """Steps in terms of their sentences, and the thinking and the reply in terms of the steps."""
    steps = [list(own) for own in traces["steps"]]
    within: list[list[list[str]]] = [[[] for _ in own] for own in steps]
    for row, step, text in zip(rows, sentences["step"], sentences["text"].tolist(), strict=True):
        within[row][step].append(text)
    return {
        "steps": [list(map(woven, own, parts)) for own, parts in zip(steps, within, strict=True)],
        **{name: list(map(woven, traces[name], steps)) for name in ("thinking", "response")},
    }
