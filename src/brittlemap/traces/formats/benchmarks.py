"""The results of promptfoo, and of benchmarks that bring their own scripts."""

from pathlib import Path
from typing import Any

from brittlemap.traces.formats import Log
from brittlemap.traces.paths import at, object_at, objects_at
from brittlemap.traces.rows import Rows

_PROMPTFOO = """question=prompt.raw response=response.output correct=success error=error
finish_reason=response.finishReason model=provider.label|provider.id"""
_EVALPLUS = "id=task_id question=task_id response=solution correct=(all-tests)"  # it has no prompts
_ZERO_EVAL = """id=id|session_id question=question|problem response=output
gold=correct_answer|answer model=generator"""
_QWEN = """id=idx question=question response=code gold=gt log_correct=score
reference=(answer)|solution|gt_cot finish_reason=finish_reason skill=subject|type|(folder)"""
_RELATIONS = ("ANCESTOR", "DESCENDANT", "COMMON_ANCESTOR", "COMMON_DESCENDANT", "OTHER")


def read(rows: Rows) -> Log | None:
    if at(results := objects_at(rows.whole, "results.results"), "prompt.raw"):
        return Log("promptfoo results", rows.holding(results), _PROMPTFOO)
    tasks = object_at(rows.whole, "eval")
    if at(samples := [each for task in tasks for each in objects_at(tasks, task)], "base_status"):
        return Log("EvalPlus results", rows.holding(samples).adding(_of_evalplus), _EVALPLUS)
    if rows.has("session_id", "output", "generator"):
        named = rows.adding(lambda row: _of_zero_eval(row, rows.path))
        return Log("ZeroEval results", named, _ZERO_EVAL)
    if rows.has("question", "gt", "code", "pred"):
        *_, model, marker, task, _ = ["", "", "", *rows.path.parts]
        model, task = (model, task) if marker == "math_eval" else ("", "")
        worked = "answer" if "####" in str(rows.sample[0].get("answer")) else ""
        placed = rows.adding(lambda row: {"(folder)": task, "(answer)": row.get(worked)})
        return Log("Qwen's maths evaluation", placed, _QWEN, model)
    if rows.is_headless and rows.has("6") and rows.sample[0]["2"] in _RELATIONS:
        columns = f"question=4 response={len(rows.sample[0])} gold=3 model=5 skill=size"
        sized = rows.adding(lambda row: {"size": f"size {row['1']}"})
        return Log("lineage-bench results", sized, columns)
    return None


def _of_evalplus(row: dict[str, Any]) -> dict[str, Any]:
    return {"(all-tests)": {row.get("base_status"), row.get("plus_status") or "pass"} == {"pass"}}


def _of_zero_eval(row: dict[str, Any], path: Path) -> dict[str, Any]:
    """The published summaries go by the file's name, unless it has since been renamed."""
    model = str(row.get("generator") or "").rpartition("/")[2]
    stem = path.name.removesuffix(".gz").removesuffix(".json")
    is_own = stem.startswith((f"{model}@", f"{model}.")) or path.parts[-3:-2] == ("result_dirs",)
    return {"generator": stem if is_own else model}
