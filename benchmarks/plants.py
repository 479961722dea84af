"""How well the modes recover planted weaknesses: `python benchmarks/plants.py [--row NAME]`.

Try a change to the modes on `operations` and the `development_` rows. The others are only measured.
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import MODELS, main

import brittlemap as bm
from brittlemap.core import sources
from brittlemap.core.frames import checked
from brittlemap.stats import verdicts
from brittlemap.stats.permutation import ALPHA
from brittlemap.stats.units import Units
from brittlemap.stats.validation import checks, methods, plants
from brittlemap.wordproblems import word_problems

REPORTED_MODEL = "gpt-3.5-turbo-0125"
LINEAGE = "fairydreaming/lineage-bench/results/{}.csv"
R1 = ("deepseek-r1-distill-qwen-14b_8", "deepseek-r1-distill-qwen-14b_16")
QWQ = ("qwq-32b-preview_16", "qwq-32b-preview_32")
NUMBER = r"\$?\d[\d,]*(?:\.\d+)?"
QUANTITY = rf"{NUMBER}(?: [a-z]+){{0,2}}"
DEVELOPMENT = {
    "finding what remains": r"\bremain|\bleft\b",
    "doubling": r"\btwice\b|\bdoubl",
    "totalling a cost": r"total cost",
    "working with ages": r"years? old|\bages?\b|older|younger",
    "finding earnings": r"\bearn|\bprofit|\brevenue",
    "scaling to a week": r"\bweek",
    "multiplying, by name": r"\bmultipl",
    "measuring lengths": r"\b(feet|foot|inch(es)?|meters?)\b",
    "simplifying": r"\bsimplif|\bsubstitut",
    "adding three terms": rf"{QUANTITY} ?\+ ?{QUANTITY} ?\+ ?{NUMBER}",
    "using decimals": r"\d\.\d",
    "dividing by two": r"\d ?[/÷] ?2\b",
    "converting by 60": r"[*/×] ?60\b|\b60 ?[*×]",
    "adding to a product": r"[*×][^=,]*\+|\+[^=,]*[*×]",
    "subtracting money": r"\$[\d,.]+ ?- ?\$\d",
    "large numbers": r"\d{4}|\d,\d{3}",
}
DEVELOPMENT_HABITS = (
    *(r"\bwait\b", r"\b(?:maybe|perhaps)\b", r"\balternatively\b", r"\blet me\b", r"\bbut\b"),
    *(r"\b(?:therefore|thus)\b", r"\?$", r"\b(?:check|verify|confirm)", r"\bchains?\b"),
)
REPORTED_HABITS = (
    *(r"\bcommon ancestor", r"\b(?:seems?|appears?)\b", r"\b(?:connect|link)", r"\bif\b"),
    *(r"\b(?:not|no)\b", r"\b(?:earlier|previous)", r"\boptions?\b", r"\bboth\b", r"\bdirect"),
    *(r"\blet's\b", r"\bmeans?\b", r"\b(?:parent|child)"),
)
WEAK_SHARE = (0.15, 0.4)  # of the traces, drawn afresh each time: those with most of the habit
DRAWS, NULL_DRAWS = 10, 400

# ZeroEval's MATH has no field for the subject, but keeps MATH's order. These first rows of each
# subject were found by reading the questions (model-labelled).
MATH = "WildEval/ZeroEval/result_dirs/math-l5/gpt-3.5-turbo-0125.json"
SUBJECTS = {
    **{0: "algebra", 185: "counting and probability", 238: "geometry"},
    **{282: "intermediate algebra", 427: "number theory", 569: "prealgebra", 686: "precalculus"},
}
DEVELOPMENT_SUBJECTS = {"algebra", "geometry", "number theory", "precalculus"}
OLYMPIAD = (
    "open-thought/reasoning-gym-eval/reasoninggym-paper-experiments/math-evals/Qwen/"
    "Qwen2.5-3B-Instruct/math_eval/olympiadbench/test_qwen25-math-cot_-1_seed0_t0.0_s0_e-1.jsonl"
)


def evidence(traces: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, Units]:
    modes = bm.find_modes(traces)
    placed = modes.place(traces)
    return modes.table, placed.sentences, Units.of(traces, placed.members, placed.sentences)


def share_of(pattern: str, sentences: pd.DataFrame, units: Units) -> np.ndarray:
    """For each of one model's traces, the share of its sentences that match."""
    used = sentences["text"].astype(object).map(re.compile(pattern, re.I).search).notna()
    shares = used.groupby(sentences["trace_id"]).mean()
    return shares.reindex(units.traces["trace_id"], fill_value=0).to_numpy()


def recovery(units: Units, weak: np.ndarray, rng: np.random.Generator) -> float:
    planted = units.with_outcomes(plants.planted_failures(weak, rng))
    return checks.f1(methods.top_brittle(planted, rng), weak)


def operations(run: Path = MODELS) -> dict[str, float]:
    """The development plants, in each model of the `models` study but the default study's."""
    rng, rows = np.random.default_rng(0), []
    for model, traces in bm.open_run(run)["traces"].groupby("model"):
        if model != REPORTED_MODEL:
            _, sentences, units = evidence(traces)
            for name, pattern in DEVELOPMENT.items():
                weak = share_of(pattern, sentences, units) > 0
                if plants.COVERAGE[0] <= weak.mean() <= plants.COVERAGE[1]:
                    rows += [(name, recovery(units, weak, rng)) for _ in range(DRAWS)]
    means = pd.DataFrame(rows).groupby(0)[1].mean()
    return means.round(2).to_dict() | {"mean": means.mean()}


def thinking_traces(names: Sequence[str] = QWQ) -> pd.DataFrame:
    return bm.load_traces([sources.fetch(LINEAGE.format(name)) for name in names])


def planted_habits(traces: pd.DataFrame, patterns: Sequence[str]) -> dict[str, Any]:
    """F1 by share and by presence alone; and the share of draws with a false alarm, when outcomes
    are shuffled and when they depend on a trace's sentences or characters alone."""
    table, sentences, units = evidence(traces)
    rng, rows = np.random.default_rng(0), []
    present = units.members[:, np.flatnonzero(table["measure"] != "share")]
    rivals = {"f1": units, "f1_by_presence": units.with_modes(present)}
    for pattern in patterns:
        share = share_of(pattern, sentences, units)
        for _ in range(DRAWS):
            weak = share > np.quantile(share, 1 - rng.uniform(*WEAK_SHARE))
            rows.append({name: recovery(rival, weak, rng) for name, rival in rivals.items()})
    found = pd.DataFrame(rows, index=np.repeat(patterns, DRAWS))

    def alarms(test: Any, draw: Any) -> float:
        nulls = (units.with_outcomes(draw(at)) for at in range(NULL_DRAWS))
        return float(np.mean([test(n, methods.PERMUTATIONS, rng).p.min() <= ALPHA for n in nulls]))

    return found.mean().to_dict() | {
        "f1_of_each": found["f1"].groupby(level=0, sort=False).mean().round(2).to_dict(),
        "false_alarms": alarms(verdicts.plain_test, lambda _: checks.shuffled(units, rng)),
        "false_alarms_beyond_length": alarms(
            verdicts.length_test, lambda at: checks.by_length(units, at % 2, rng)
        ),
    }


def development_habits() -> dict[str, Any]:
    return planted_habits(thinking_traces(R1), DEVELOPMENT_HABITS)


def habits() -> dict[str, Any]:
    return planted_habits(thinking_traces(QWQ), REPORTED_HABITS)


def weak_subjects(questions: Sequence[str], subjects: Sequence[str]) -> pd.DataFrame:
    """A weakness is planted in each subject in turn. The F1 of the top brittle mode of the problem,
    with the topics and without them."""
    rows = pd.DataFrame({"question": questions, "subject": subjects, "correct": True})
    table, _, units = evidence(checked(rows.assign(steps=[[]] * len(rows))))
    others = units.with_modes(units.members[:, np.flatnonzero(table["measure"] != "topic")])
    rng, found = np.random.default_rng(0), []
    for subject in np.repeat(sorted(set(subjects)), 4 * DRAWS):
        weak = (units.traces["subject"] == subject).to_numpy()
        found.append([subject, recovery(units, weak, rng), recovery(others, weak, rng)])
    found = pd.DataFrame(found, columns=["subject", "f1", "without_topics"])
    return found.groupby("subject").mean()


def summary(found: pd.DataFrame) -> dict[str, Any]:
    return found.mean().round(2).to_dict() | {"f1_of_each": found["f1"].round(2).to_dict()}


def math_subjects() -> pd.DataFrame:
    rows = pd.read_json(sources.fetch(MATH))
    return weak_subjects(rows["problem"], rows["id"].map(SUBJECTS).ffill())


def development_subjects() -> dict[str, Any]:
    return summary(math_subjects().loc[sorted(DEVELOPMENT_SUBJECTS)])


def subjects() -> dict[str, Any]:
    rows = pd.DataFrame(map(json.loads, sources.fetch(OLYMPIAD).read_text().splitlines()))
    found = math_subjects()
    return {
        "math": summary(found),
        "math_unseen": summary(found.drop(DEVELOPMENT_SUBJECTS)),
        "olympiadbench": summary(weak_subjects(rows["question"], rows["subfield"])),
    }


def problem_kinds() -> dict[str, float]:
    """A weakness is planted in each of 15 skills in turn, on two stories. The F1 of the top mode of
    the problem, as it then places the problems of the six other stories."""
    problems, rng, found = pd.DataFrame(word_problems(20)), np.random.default_rng(0), {}
    seen = problems["group"].str.endswith(("orchard", "school"))
    for name, left_out in (("with_references", []), ("without", ["reference"])):
        fit, pool = (problems[rows].drop(columns=[*left_out, "group"]) for rows in (seen, ~seen))
        traces = bm.load_traces(fit.assign(response="The answer is 0."))
        modes, scores = bm.find_modes(traces), []
        placed, new = modes.place(traces), modes.place_problems(pool).toarray()
        units = Units.of(traces, placed.members, placed.sentences)
        for skill in np.repeat(sorted(set(fit["skill"])), DRAWS):
            failed = plants.planted_failures((units.traces["skill"] == skill).to_numpy(), rng)
            test = verdicts.plain_test(units.with_outcomes(failed), methods.PERMUTATIONS, rng)
            top = np.argmax(test.score)
            chosen = new[:, top] & (test.p[top] <= ALPHA)
            scores.append(checks.f1(chosen, (pool["skill"] == skill).to_numpy()))
        found[name] = float(np.mean(scores))
    return found


if __name__ == "__main__":
    main(operations, development_habits, habits, development_subjects, subjects, problem_kinds)
