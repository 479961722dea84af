"""The samples that lm-evaluation-harness writes with --log_samples."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from brittlemap.grading.equality import split_gold
from brittlemap.grading.marks import last_box
from brittlemap.traces.cells import as_list
from brittlemap.traces.formats import Log, no_replies
from brittlemap.traces.golds import are_tests
from brittlemap.traces.paths import at
from brittlemap.traces.rows import Record, Rows
from brittlemap.traces.scores import are_verdicts, numbers

_QUESTIONS = ("question", "problem", "Question", "Problem", "query", "input", "prompt")
_STORIES = ("body", "Body", "story", "passage", "context")
_SKILLS = ("subject", "category", "type", "task")
_SAMPLE = ("doc_id", "doc", "resps")
PROMPT, PASSED = "(prompt)", "(any-score)"
_COLUMNS = """id=doc_id prompt=(prompt) response=resps reference=solution model=(folder)
choices=doc.choices|doc.options"""


def read(rows: Rows) -> Log | None:
    if not rows.has(*_SAMPLE):
        return None
    task = re.fullmatch(r"samples_(.+)_\d{4}-\d\d-\d\dT.*", rows.path.name)
    rows = _samples(rows, {"(folder)": _model(rows.path), "(file)": task[1] if task else ""})

    def in_doc(*names: str) -> str:
        paths = [f"doc.{name}" for name in names]
        return rows.first(*(p for p in paths if isinstance(at(rows.sample[0], p), str)))

    def distinct(path: str) -> int:
        return len({str(at(row, path)) for row in rows.sample})

    # A task that runs tests or checks rules has code or a placeholder for its target.
    names = sorted({name for row in rows.sample for name in row["scores"]})
    metrics = " ".join(names)
    is_tested = "pass" in metrics and any(map(are_tests, rows.values("target")))
    is_checked = is_tested or (distinct("target") == 1 and "match" not in metrics)
    grade = f"correct={PASSED}" if is_checked and rows.first(PASSED) else "gold=target"
    question, story = in_doc(*_QUESTIONS), in_doc(*_STORIES)
    if not question or (not story and distinct(question) < distinct(PROMPT) / 2):
        question, story = PROMPT, ""  # what tells the problems apart is in some other field
    found = f"question={question} story={story} skill={in_doc(*_SKILLS) or '(file)'} {grade}"
    scores = [PASSED] if rows.first(PASSED) else [f"scores.{name}" for name in names]
    return Log("lm-evaluation-harness samples", rows, f"{_COLUMNS} {found}", scores=scores)


def _samples(rows: Rows, shared: dict[str, str]) -> Rows:
    """The harness writes all the samples once for every filter. A sample's lines are one trace."""
    first_rows: dict[bytes, int] = {}
    scores: dict[int, dict[str, Any]] = {}  # by the number of each sample's first row
    for number, (_, row, fault) in enumerate(rows):
        continuation = at(row, "arguments.gen_args_0.arg_1")
        if isinstance(continuation, str) or isinstance(at(row, "resps.0.0"), list | float):
            raise no_replies(rows.file)
        key = json.dumps([number if fault else 0, *map(row.get, _SAMPLE)], default=str)
        first = first_rows.setdefault(hashlib.sha256(key.encode()).digest(), number)
        metrics = row.get("metrics")
        names = map(str, metrics if isinstance(metrics, list) else ["exact_match"])
        found = {f"{name},{row.get('filter', 'none')}": row.get(name) for name in names}
        scores.setdefault(first, {}).update(found)
    graded = {n for own in scores.values() for n in own if not are_verdicts(numbers(own[n]))}

    def read() -> Iterator[Record]:
        for number, (line, row, fault) in enumerate(rows):
            if number in scores:
                yield Record(line, row | shared | _derived(row, scores[number], graded), fault)

    return replace(rows, read=read)


def _derived(row: dict[str, Any], scores: dict[str, Any], graded: set[str]) -> dict[str, Any]:
    """The `graded` metrics give partial credit, so 1 need not be a pass."""
    solutions = [str(at(row, f"doc.{name}")) for name in ("solution", "answer")]
    solution = next((s for s in solutions if split_gold(s)[1]), "")
    verdicts = [score for name, score in scores.items() if score in (0, 1) and name not in graded]
    return {
        PROMPT: at(row, "arguments.gen_args_0.arg_0") or at(row, "arguments.0.0"),
        PASSED: any(verdicts) if verdicts else None,
        "solution": solution,
        "target": _target(row.get("target"), solution),
        "scores": scores,
    }


def _target(target: Any, solution: str) -> Any:
    """A list of names is written as text, and `minerva_math` mangles its solution's answer."""
    if not isinstance(target, str):
        return target
    if target.startswith(("['", '["')):
        return as_list(target) or target
    boxed = box.content if (box := last_box(solution)) else ""
    is_same = re.sub(r"\D", "", boxed).endswith(re.sub(r"\D", "", target))
    return boxed if boxed and is_same and ("\\" in boxed or "=" in boxed) else target


def _model(path: Path) -> str:
    """The samples do not name the model. The results beside them do, and so does their folder."""
    results = path.with_name(f"results_{path.stem.rpartition('_')[2]}.json")
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        return str(json.loads(results.read_bytes())["model_name"])
    folder = path.absolute().parent.name
    return folder.replace("__", "/") if "__" in folder else ""
