"""The logs of evaluation and training tools. Each file has `read(rows)`: a Log, or None."""

from brittlemap.traces.formats import (
    api_replies,
    helm,
    inspect_ai,
    lighteval,
    lineage_bench,
    lm_eval,
    opencompass,
    promptfoo,
    qwen_math,
    reasoning_gym,
    verl,
    zero_eval,
)
from brittlemap.traces.formats.log import Log
from brittlemap.traces.rows import Rows

FORMATS = [
    *(inspect_ai, helm, reasoning_gym, promptfoo, opencompass),  # the file is one object
    *(lm_eval, zero_eval, lighteval, qwen_math, verl, lineage_bench, api_replies),
]
__all__ = ["Log", "recognise"]


def recognise(rows: Rows) -> Log:
    logs = (module.read(rows) for module in FORMATS)
    return next(filter(None, logs), Log(f"a {rows.kind} table", rows, is_plain=True))
