"""A card for each of the strongest modes: hard problems, apart from suspect steps."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from brittlemap.core.findings import Finding, Topic
from brittlemap.core.phrasing import percent, plural, who
from brittlemap.core.runs import Run
from brittlemap.report import readings
from brittlemap.report.table import clipped
from brittlemap.stats.verdicts import RESTATES

SHOWN = 3  # brittle modes of each kind that get a card; Table 3 has them all
FEW_MODELS = 3  # up to so many, a card gives each one's rate; past it, their mean
SAME = 0.4  # with several models, a mode with this overlap (Jaccard) repeats an earlier card


def cards(run: Run) -> Iterator[Finding]:
    modes, power = run["modes"], run.notes("analysis")["power"]
    found = modes[modes["reported"]].assign(
        restates=lambda t: t["task"] == RESTATES,
        models=lambda t: t.groupby(["mode_id", "verdict"])["model"].transform("size"),
        strength=lambda t: t["score"].abs(),
    )
    listed = found
    if len(power) > FEW_MODELS and "weaknesses" in run:
        shared = run["weaknesses"].query("scope == 'shared'")
        described = run["tree"][["examples", "measure"]]
        shared = shared.join(described, on="mode_id").assign(
            model=None,
            verdict="brittle",
            restates=shared["task"] == RESTATES,
            models=shared["n_models"],
            strength=-shared["p_adjusted"],
        )
        # One model's finding is in Table 3, and gets a card only if it is that model's own.
        others = found[found["models"] > 1] if len(shared) else found
        found = pd.concat([shared, others], ignore_index=True)
    order = {"restates": True, "models": False, "strength": False}
    found = found.sort_values(list(order), ascending=list(order.values()))
    brittle, is_problem = found["verdict"] == "brittle", found["kind"] == "problem"
    parts = [found[brittle & is_problem], found[brittle & ~is_problem]]
    problems, steps = (_distinct(part, run) if len(power) > 1 else part for part in parts)
    another_length = (problems["measure"] == "length") & problems["measure"].duplicated()
    shown = [problems[~another_length], _other_sentences(steps, run)]
    robust = found[~brittle & ~found["restates"]].head(int(len(power) <= FEW_MODELS))
    shown = [part[part["restates"].cumsum() <= 1].head(SHOWN) for part in shown] + [robust]
    if listed["restates"].any():
        yield _tasks(run["by_skill"], listed.loc[listed["restates"], "model"].iloc[0])
    carded = pd.concat(shown)
    for row in carded.itertuples():
        if pd.isna(row.model):
            yield _shared_card(row, len(power))
            continue
        same = modes[modes["mode_id"] == row.mode_id]
        yield _card(row, same, power[row.model])
    if more := int((~listed["mode_id"].isin(carded["mode_id"])).sum()):
        yield Finding(Topic.NOTE, f"Table 3 lists {plural(more, 'more finding')}.")
    quiet = [model for model in power if model not in set(listed["model"])]
    yield from _quiet(quiet, power, ", taken alone" * carded["model"].isna().any().item())


def _tasks(by_skill: pd.DataFrame, model: str) -> Finding:
    """Where findings only restate tasks, the tasks themselves say it better."""
    own = by_skill[by_skill["model"] == model]
    lowest = own.nsmallest(min(SHOWN, len(own) - 1), "correct_rate")
    rates = (f"{row.skill} ({percent(row.correct_rate, 0)})" for row in lowest.itertuples())
    return Finding(
        Topic.PROBLEM,
        f"{who(model)} scores lowest on: {', '.join(rates)}.",
        "by_skill.csv has every task, with an interval.",
        model=model,
    )


def _distinct(found: pd.DataFrame, run: Run) -> pd.DataFrame:
    """One row a mode, without the modes by which other models report much the same traces."""
    found, members = found.drop_duplicates("mode_id"), run["members"]
    members = members[members["mode_id"].isin(found["mode_id"])]
    sets = {
        mode: set(zip(rows["model"], rows["trace_id"], strict=True))
        for mode, rows in members.groupby("mode_id")
    }
    kept: list[int] = []
    for mode in found["mode_id"]:
        own = sets[mode]
        if all(len(own & sets[k]) < SAME * len(own | sets[k]) for k in kept):
            kept.append(mode)
    return found[found["mode_id"].isin(kept)].drop_duplicates("label")


def _other_sentences(found: pd.DataFrame, run: Run) -> pd.DataFrame:
    """Without the modes that point to mostly the same sentences as an earlier one."""
    holds, kept = run["sentence_modes"], dict[int, set[int]]()
    for mode in found["mode_id"]:
        own = set(holds["sentence"][holds["mode_id"] == mode])
        if all(2 * len(own & other) <= min(len(own), len(other)) for other in kept.values()):
            kept[mode] = own
    return found[found["mode_id"].isin(kept)]


def _shared_card(row: Any, models: int) -> Finding:
    is_problem, problems = row.kind == "problem", plural(row.n_problems, "problem")
    count = f"All {models}" if row.n_models == models else f"{row.n_models:.0f} of the {models}"
    where = f"these {problems}" if is_problem else f"the {problems} where several of them do"
    length = f" Reading: {row.length}." if pd.notna(row.length) and row.length else ""
    return Finding(
        Topic.PROBLEM if is_problem else Topic.TRACE,
        f"{count} models fail more {'on' if is_problem else 'when'} {row.label}.",
        f"On average the models are {percent(row.correct_rate, 0)} correct on {where}, against "
        f"{percent(row.baseline, 0)} overall. {readings.expectation(row)}"
        + f" This mostly restates the task: {row.task_names}."
        * row.restates,
        [clipped(example, 200) for example in list(dict.fromkeys(row.examples))[:2]],
        readings.TRAIN.format(row.mode_id),
        f"Mode {row.mode_id}: adjusted {readings.p_of(row, 'p_adjusted')}, for the models' mean. "
        f"A model is counted when it leans that way.{length}",
        mode_id=row.mode_id,
        verdict="brittle",
        rate=row.correct_rate,
        baseline=row.baseline,
    )


def _card(row: Any, same: pd.DataFrame, power: dict[str, Any]) -> Finding:
    is_problem, alike = row.kind == "problem", int((same["verdict"] == row.verdict).sum())
    how = f"{'more' if row.verdict == 'brittle' else 'less'} {'on' if is_problem else 'when'}"
    subject, evidence = f"{who(row.model)} fails", readings.evidence(row)
    if alike > 1:
        count = "All" if alike == len(same) > 2 else f"{alike} of the"
        subject = (
            "Both models fail" if alike == len(same) == 2 else f"{count} {len(same)} models fail"
        )
        evidence = f"Take {row.model}. {evidence}"
    if 1 < len(same) <= FEW_MODELS:
        for other in same[(same["model"] != row.model) & (same["n_problems"] > 0)].itertuples():
            evidence += (
                f" {other.model} has {percent(other.correct_rate, 0)} on "
                f"{plural(other.n_problems, 'problem')}, against {percent(other.baseline, 0)}."
            )
    small = [f"Mode {row.mode_id}: adjusted {readings.p_of(row, 'p_adjusted')}."]
    small.append(readings.small_print(row))
    if left_out := sum(power.get("left_out", {}).values()):
        small.append(
            f"Judged on reasoning failures, without the {plural(left_out, 'trace')} that failed "
            "for another cause."
        )
    return Finding(
        Topic.PROBLEM if is_problem else Topic.TRACE,
        f"{subject} {how} {row.label}.",
        evidence,
        [clipped(example, 200) for example in list(dict.fromkeys(row.examples))[:2]],
        readings.advice(row) if row.verdict == "brittle" else "",
        " ".join(filter(None, small)),
        model=row.model,
        mode_id=row.mode_id,
        verdict=row.verdict,
        rate=row.correct_rate,
        baseline=row.baseline,
        failure_share=row.failure_share,
    )


def _quiet(models: list[str], power: dict[str, dict[str, Any]], alone: str) -> Iterator[Finding]:
    several = len(power) > 1
    caution = "That does not show a difference from the other models." * (len(models) < len(power))
    limited = [model for model in models if power[model].get("limit")]
    clear = [model for model in models if model not in limited]
    if len(clear) > 2:
        detectable = f"Table 3 says what could have been detected. {caution}".strip()
        yield Finding(Topic.NOTE, f"No mode stands out for {', '.join(clear)}{alone}.", detectable)
    for model in limited + clear * (len(clear) <= 2):
        lead = "Modes cannot be judged" if model in limited else "No mode stands out"
        statement = f"{power[model]['statement']} {caution * (model in clear)}".strip()
        whose = f" for {model}{alone}" * several
        yield Finding(Topic.NOTE, f"{lead}{whose}.", statement, model=model)
