"""Decide which of a user's columns holds what. Where a name could mean two things, ask."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.traces.paths import ABSENT, at, leaves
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
    "finish_reason": ["finish_reason", "stop_reason done_reason"],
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
    "log_correct": "acc accuracy exact_match score accuracy_reward",
}
KNOWN_NAMES = {name for groups in ALIASES.values() for group in groups for name in group.split()}
_CHATS = ("messages", "conversations")  # they hold both the question and the response
EITHER_ANSWER = ("answer", "final_answer")
Sources = dict[str, list[str]]  # our name -> the user's columns; a row uses the first that it has


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """`Ground Truth`, `groundTruth` and `ground-truth` are all `ground_truth`."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID\b)", "_", name)
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_")


def check_mapping(mapping: Mapping[str, str]) -> dict[str, str]:
    checked = {
        plain_name(ours).replace("trace_id", "id"): theirs for ours, theirs in mapping.items()
    }
    for ours, theirs in checked.items():
        if ours not in ALIASES:
            raise BrittlemapError(
                f"--column {ours}={theirs}: '{ours}' is not one of our names, which go on the "
                f"left: {', '.join(ALIASES)}."
            )
    return checked


def pick(fields: Mapping[str, Any], sources: Sources) -> dict[str, Any]:
    """A row's values under our names."""
    picked: dict[str, Any] = {}
    for ours, paths in sources.items():
        for path in paths:
            if picked.get(ours) in (None, "") and (found := at(fields, path, ABSENT)) is not ABSENT:
                picked[ours] = found
    return picked


def named_sources(rows: Rows, mapping: Mapping[str, str]) -> Sources:
    """The columns that the user named and that this file has. An empty name means none."""
    sources: Sources = {}
    for ours, theirs in mapping.items():
        if not theirs:
            sources[ours] = []
        elif any(at(row, theirs, ABSENT) is not ABSENT for row in rows.sample):
            sources[ours] = [theirs]
        elif alike := [name for name in names_of(rows) if plain_name(name) == plain_name(theirs)]:
            sources[ours] = alike
    return sources


def find_sources(rows: Rows, given: Sources, aliases: Mapping[str, list[str]]) -> Sources:
    """Which columns give each of our fields in one file, beside those that are given."""
    names = names_of(rows)
    sources = dict(given)
    taken = {name for chosen in sources.values() for name in chosen}
    for ours, groups in aliases.items():
        for group in groups if ours not in given else []:
            found = [name for name in names if plain_name(name) in group.split()]
            found = [name for name in found if name not in taken or name in _CHATS]
            if not found or (
                ours == "response" and "prediction" in group and _has_reasoning(names)
            ):
                continue  # beside reasoning, a prediction is the final answer
            if ours not in sources:
                _check_agreement(rows, ours, found)
            elif rows.has(sources[ours][0], found[0]):
                continue  # another thing, not another row's name for the same thing
            sources.setdefault(ours, []).extend(found)
            taken.update(found)
    return sources


def likely_sources(rows: Rows, sources: Sources) -> Sources:
    """The columns that are still free, and whose values fit their names."""
    taken = {name for chosen in sources.values() for name in chosen}
    free = {plain_name(name): name for name in names_of(rows) if name not in taken}
    likely: Sources = {}
    for ours, names in LIKELY.items():
        if ours != "log_correct" or (sources.get("gold") and "correct" not in sources):
            found = [free[name] for name in names.split() if name in free]
            if found := [name for name in found if _fits(ours, rows.values(name))]:
                likely[ours] = found[:1]
    return {ours: found for ours, found in likely.items() if ours not in sources}


def _fits(ours: str, values: list[Any]) -> bool:
    if ours == "log_correct":
        return are_grades([value for _, value in leaves(values)])
    longest = 80 if ours == "skill" else float("inf")
    return ours == "prompt" or all(isinstance(v, str) and len(v) <= longest for v in values)


def are_grades(values: Sequence[Any]) -> bool:
    written = {str(value).strip().lower() for value in values} - {""}
    return bool(written) and written <= {"0", "1", "0.0", "1.0", "true", "false"}


def names_of(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for row in rows.sample for name in row))


def _has_reasoning(names: list[str]) -> bool:
    reasoning = {*ALIASES["response"][-1].split(), "steps", "reasoning_steps"}
    return any(plain_name(name) in reasoning for name in names)


def _check_agreement(rows: Rows, ours: str, found: list[str]) -> None:
    for line, row, _ in rows if len(found) > 1 else []:
        if len({str(row[name]).strip() for name in found if row.get(name) not in (None, "")}) > 1:
            raise BrittlemapError(
                f"{rows.file}: {' and '.join(map(repr, found))} could each be the {ours}, and "
                f"they differ on line {line}. Choose with --column {ours}={found[0]}."
            )
