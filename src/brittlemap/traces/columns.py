"""Decide which of a user's columns holds what. Where a name could mean two things, ask."""

import re
import shlex
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.traces.paths import ABSENT, at, object_at
from brittlemap.traces.rows import Rows

# Our name, then the names that mean the same. A later group counts only without an earlier one.
ALIASES = {
    "id": [
        "id",
        "trace_id",
        "uid uuid unique_id sample_id example_id",
        "question_id qid idx custom_id",
    ],
    "question": [
        "question",
        "problem questions question_text problem_text problem_statement",
        "query",
        "prompt",
        "input model_input",
        "instruction messages conversations",
    ],
    "response": [
        "response",
        "responses model_response llm_response raw_response reply completion completions output "
        "outputs model_output model_outputs llm_output raw_output generation generations "
        "generated_text generated_solution model_solution",
        "prediction predictions pred",
        "reasoning trace reasoning_trace cot chain_of_thought messages conversations",
    ],
    "steps": ["steps", "reasoning_steps"],
    "thinking": ["thinking", "reasoning_content reasoning"],
    "gold": [
        "gold",
        "gold_answer golden_answer ground_truth groundtruth ground_truth_answer gt gts gt_answer "
        "correct_answer true_answer expected_answer reference_answer target_answer answer_key",
        "target expected expected_output gold_label",
        "label",
    ],
    "correct": ["correct", "is_correct correctness passed"],
    "answer": [
        "model_answer predicted_answer pred_answer extracted_answer parsed_answer",
        "prediction pred",
        "answer final_answer",
    ],
    "reference": ["reference", "reference_solution gold_solution worked_solution", "solution"],
    "model": ["model", "model_name model_id generator llm"],
    "finish_reason": ["finish_reason", "stop_reason done_reason", "is_truncated", "truncated"],
    "choices": ["choices", "options"],
    "epoch": ["epoch", "sample_index sample_idx repeat"],
    "group": ["group", "group_id template_id"],
    "skill": ["skill"],
    "error": ["error"],
    "log_correct": ["log_correct"],
    "format_fault": ["format_fault"],
    "story": [],
    "prompt": [],
}
# Names with other meanings too. One is taken when it is free and its values are of the right kind.
LIKELY = {
    "skill": "subject task task_name category topic data_source",
    "story": "body story passage context",
    "prompt": "system_prompt system prompt",
    "finish_reason": "status",
    "error": "status",
}
_STATUSES = {  # a `status` with other words may be a verdict
    "finish_reason": {"completed", "truncated", "aborted"},
    "error": {"ok", "success", "error", "timeout"},
}
# A log's verdict on the whole reply, and one of several functions that add up to its reward.
_WHOLE_SCORE = re.compile(
    r"""(?:(?:total|final|rewards?|scores?|metrics?)_)?
        (?:acc|accuracy|exact_match|em|scores?|rewards?|rating|verdict|judge?ment)
      | (?:is_)?(?:pass|solved|resolved)""",
    re.X,
)
_PART_SCORE = re.compile(
    r"""(?!.*format) (?: .*_(?:acc|accuracy|correct|match|verdict)
      | (?=.*(?:reward|score|rating))(?:.*_)?(?:acc|correct|judge|match|llm).* )""",
    re.X,
)
EXTRACTED = re.compile("extracted|parsed|pred", re.I)  # a harness's reading of the reply's answer
KNOWN_NAMES = {name for groups in ALIASES.values() for group in groups for name in group.split()}
_CHATS = ("messages", "conversations")  # they hold both the question and the response
_REASONING = {*ALIASES["response"][-1].split(), *ALIASES["steps"]}
EITHER_ANSWER = ("answer", "final_answer")
Sources = dict[str, list[str]]  # our name -> the user's columns; a row uses the first that it has


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """`Ground Truth`, `groundTruth` and `ground-truth` are all `ground_truth`."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID\b)", "_", name)
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def flag(ours: str, theirs: str) -> str:
    return f"--column {shlex.quote(f'{ours}={theirs}')}"


def pick(fields: Mapping[str, Any], sources: Sources) -> dict[str, Any]:
    """A row's values under our names."""
    picked: dict[str, Any] = {}
    for ours, paths in sources.items():
        for path in paths:
            if picked.get(ours) in (None, "") and (found := at(fields, path, ABSENT)) is not ABSENT:
                picked[ours] = found
    return picked


def find_sources(rows: Rows, given: Sources, aliases: Mapping[str, list[str]]) -> Sources:
    """Which columns give each of our fields in one file, beside those that are given."""
    sources = dict(given)
    has_reasoning = any(plain_name(name) in _REASONING for name in rows.names)
    for ours in (ours for ours in aliases if ours not in given):
        for group in aliases[ours]:
            if ours == "response" and "prediction" in group and has_reasoning:
                continue  # beside reasoning, a prediction is the final answer
            found = [name for name in rows.names if plain_name(name) in group.split()]
            found = [name for name in found if name not in used(sources) or name in _CHATS]
            if found and ours not in sources:
                _check_agreement(rows, ours, found)
                sources[ours] = found
            elif found and not rows.has(sources[ours][0], found[0]):
                sources[ours] += found  # another row's name for the same thing
    return sources


def likely_sources(rows: Rows, sources: Sources) -> Sources:
    """The columns that are still free, and whose values fit their names."""
    free = {plain_name(name): name for name in rows.names if name not in used(sources)}
    likely: Sources = {}
    for ours, names in LIKELY.items():
        found = [free[name] for name in names.split() if name in free]
        fitting = [name for name in found if _fits(ours, rows.values(name))]
        if fitting and ours not in sources:
            likely[ours] = fitting[:1]
    if sources.get("question") == ["input"] and "instruction" in free and "story" not in sources:
        likely |= {"story": [free["instruction"]], "question": ["input", free["instruction"]]}
    if "gold" not in sources and sources.get("response") and sources.get("reference"):
        solutions = rows.values(sources["reference"][0])
        if solutions and all(len(str(solution).split()) < 6 for solution in solutions):
            likely |= {"gold": sources["reference"], "reference": []}
    return likely


def score_columns(rows: Rows, sources: Sources, *, with_parts: bool = True) -> list[str]:
    """The free columns that are named like scores or verdicts."""
    patterns = [_WHOLE_SCORE, _PART_SCORE] if with_parts else [_WHOLE_SCORE]
    inner = [f"{name}.{key}" for row in rows.sample for name in row for key in object_at(row, name)]
    paths = dict.fromkeys(
        rows.names + [p for p in inner if p.startswith(("reward", "score", "metric"))]
    )
    named = [name for p in patterns for name in paths if p.fullmatch(plain_name(name))]
    return [name for name in named if name not in used(sources)]


def used(sources: Sources) -> set[str]:
    return {name for chosen in sources.values() for name in chosen}


def _fits(ours: str, values: list[Any]) -> bool:
    if ours in _STATUSES:
        return {str(value).lower() for value in values} <= _STATUSES[ours]
    longest = 80 if ours == "skill" else float("inf")
    return ours == "prompt" or all(isinstance(v, str) and len(v) <= longest for v in values)


def are_grades(values: Sequence[Any]) -> bool:
    written = {str(value).strip().lower() for value in values} - {""}
    return bool(written) and written <= {"0", "1", "0.0", "1.0", "true", "false"}


def _check_agreement(rows: Rows, ours: str, found: list[str]) -> None:
    if len(found) == 1:
        return
    for line, row, _ in rows:
        if len({str(row[name]).strip() for name in found if row.get(name) not in (None, "")}) > 1:
            raise BrittlemapError(
                f"{rows.file}: {' and '.join(map(repr, found))} could each be the {ours}, and "
                f"they differ on line {line}. Choose with {flag(ours, found[0])}."
            )
