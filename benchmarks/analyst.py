"""The local analyst's speed, false alarms, abstentions and accuracy in other styles.

Run with `python benchmarks/analyst.py`. Accuracy is always that of weights fitted without the
problem at hand.
"""

import csv
import hashlib
import json
import re
import time
from collections import Counter
from functools import cache
from pathlib import Path

import analyst_styles as styles
from harness import main

import brittlemap as bm
from brittlemap.core import sources
from brittlemap.core.cases import Case
from brittlemap.diagnosis import fitting, labelled
from brittlemap.diagnosis.checked import check
from brittlemap.diagnosis.local import ranker
from brittlemap.diagnosis.local.analyst import decide, examine, local_analyst
from brittlemap.diagnosis.local.evidence import single_number
from brittlemap.diagnosis.scoring import score
from brittlemap.grading.replies import parse_reply
from brittlemap.text.questions import problem_id, question_key
from brittlemap.traces.references import gsm8k_solutions

CLEAR = "IBM/CLEAR/src/clear_eval/sample_data/gsm8k/gsm8k_default_predictions.csv"
PROCESS_BENCH = "RUCBM/DeepCritic/data/ProcessBench/olympiadbench.json"
SLIPS = Path(__file__).parents[1] / "tests/fixtures/mistakes/slips.jsonl.xz"
# Model-labelled: the first wrong step of wrong traces drawn at random, known by a hash of its end.
LABELS = Path(__file__).with_name("analyst_labels.csv")


@cache
def recorded(task: str) -> dict[str, list[Case]]:
    """Every recorded reply to `gsm` or `math-l5`, right or wrong, by model."""
    solutions = gsm8k_solutions()

    def case(question: str, response: str, gold: str = "") -> Case:
        reference = solutions.get(question_key(question), "")
        reply = parse_reply(response)
        gold = reference.rpartition("#### ")[2] or gold
        return Case(question, list(reply.steps), reply.answer(question), gold, reference)

    found = {}
    for name in sources.pins():
        if f"/result_dirs/{task}/" in name:
            rows = json.loads(sources.fetch(name).read_text(encoding="utf-8"))
            found[Path(name).stem] = [
                case(row.get("question") or row["problem"], row["output"][0], row["answer"])
                for row in rows
            ]
    if task == "gsm":
        with sources.fetch(CLEAR).open(encoding="utf-8-sig", newline="") as stream:
            found["CLEAR"] = [
                case(row["question"], row["response"]) for row in csv.DictReader(stream)
            ]
    return found


def is_correct(case: Case) -> bool:
    return single_number(case.answer) == single_number(case.gold)


def analyst() -> dict:
    """Beside Math-Verify, which only finds and parses the final answer of the same solutions."""
    from math_verify import parse

    wrong = [case for cases in recorded("gsm").values() for case in cases if not is_correct(case)]
    parse("$1 + 1$")

    def rate(cases: list) -> float:
        start = time.process_time()
        local_analyst(cases)
        return len(cases) / (time.process_time() - start)

    apart = rate(list({case.question: case for case in wrong}.values()))
    ours = rate(wrong)
    start = time.process_time()
    for case in wrong[::10]:
        parse("\n".join(case.steps))
    peer = len(wrong[::10]) / (time.process_time() - start)
    return {
        "traces": len(wrong),
        "per_second": round(ours),
        "per_second_when_no_problem_repeats": round(apart),
        "math_verify_per_second": round(peer),
        "ratio": round(ours / peer, 2),
    }


def false_steps() -> dict:
    """ProcessBench's OlympiadBench solutions. The rules were written against one half only."""
    found: dict[str, Counter] = {"development": Counter(), "held out": Counter()}
    for row in labelled.read_rows(PROCESS_BENCH):
        half = (
            "held out" if hashlib.sha256(row["problem"].encode()).digest()[0] % 2 else "development"
        )
        kind = "wrong" if row["label"] >= 0 else "error-free"
        found[half][kind] += 1
        if slips := check(Case(row["problem"], row["steps"])).slips:
            found[half][f"{kind}, flagged"] += 1
            found[half]["first slip at the labelled step"] += slips[0].step == row["label"]
            found[half]["first slip before it"] += slips[0].step < row["label"]
    return found


def recorded_slips() -> dict:
    """Right and wrong recorded traces, those with a slip, and those that exact arithmetic mends."""
    found: dict[str, Counter] = {}
    for name, pattern in {"GSM8K": "/result_dirs/gsm/", "MATH": "/math-l5/", "slips": ""}.items():
        paths = (
            [sources.fetch(pin) for pin in sources.pins() if pattern in pin] if pattern else [SLIPS]
        )
        found[name] = counts = Counter()
        for row in (row for path in paths for row in bm.load_traces(path).itertuples()):
            if row.correct or row.cause == "reasoning":
                kind = "right" if row.correct else "wrong"
                checked = check(Case(row.question, list(row.steps), row.answer, row.gold))
                counts.update({kind: 1, f"{kind}, flagged": bool(checked.slips)})
                counts["mended"] += checked.mended and not row.correct
    return found


def abstentions() -> dict:
    """The share of all recorded replies on which the analyst would abstain."""
    found = {}
    for task in ("gsm", "math-l5"):
        cases = [case for cases in recorded(task).values() for case in cases][::7]
        found[task] = round(sum(one.step is None for one in local_analyst(cases)) / len(cases), 4)
    return found


def other_tasks() -> dict:
    """The wrong replies of each pinned file that is not word problems, and those given a step."""
    found = {}
    for name in sources.pins():
        if re.search(r"/crux/|lineage-bench/.*csv|/zero-shot/.*json", name):
            traces = bm.load_traces(sources.fetch(name)).drop(columns="cause")
            steps = bm.diagnose(traces[~traces["our_correct"].isin([True])])["step"]
            found[Path(name).stem] = [int(steps.count()), len(steps)]
    return found


def model_labelled(sample: str) -> list[labelled.Labelled]:
    found = []
    with LABELS.open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream):
            if row["sample"] != sample:
                continue
            cases = recorded("gsm")[row["model"]]
            case = next(case for case in cases if problem_id(case.question) == row["problem_id"])
            endings = [re.sub("[^a-z0-9]", "", step.lower())[-40:] for step in case.steps]
            hashes = [hashlib.sha256(ending.encode()).hexdigest()[:8] for ending in endings]
            found.append(labelled.Labelled(case, (hashes.index(row["step_hash"]),)))
    return found


def other_styles() -> dict:
    sets = labelled.labelled_sets()
    everything = [one for solutions in sets.values() for one in solutions]
    trainer = fitting.Trainer(everything, ranker.REFERENCE)
    weights = [
        ranker.fitted_weights()
        | {ranker.REFERENCE: trainer.fit([one for one in everything if one.fold == fold])}
        for fold in range(labelled.FOLDS)
    ]
    correct = [case for cases in recorded("gsm").values() for case in cases if is_correct(case)]
    trials = {
        f"rewritten: {style.__name__}": [
            style(one) for one in sets[labelled.MR] if one.case.reference
        ]
        for style in (styles.bare, styles.latex, styles.paragraphs)
    }
    for kind in ("result", "operator", "operand"):
        spoilt = (styles.planted(case, kind) for case in correct[::11])
        trials[f"planted: {kind}"] = [one for one in spoilt if one]
    for sample in ("development", "untouched"):
        trials[f"model-labelled: {sample}"] = model_labelled(sample)
    found = {}
    for name, trial in trials.items():
        judged = [(one, decide(examine(one.case), weights[one.fold])) for one in trial]
        result = score(judged, name, ranker.REFERENCE, "cross-validated")
        found[name] = {field: result[field] for field in ("solutions", "abstained", "exact")}
        found[name]["constant"] = result["constant"]["exact"]
    return found


if __name__ == "__main__":
    main(analyst, false_steps, recorded_slips, abstentions, other_tasks, other_styles)
