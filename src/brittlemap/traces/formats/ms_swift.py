"""ms-swift's `completions.jsonl`, in which a line is a batch, with a list for each column."""

from collections.abc import Iterator
from dataclasses import replace

from brittlemap.traces.formats import Log
from brittlemap.traces.rows import Record, Rows


def read(rows: Rows) -> Log | None:
    if not rows.first("step.0") or not rows.has("prompt", "completion"):
        return None

    def samples() -> Iterator[Record]:
        for line, batch, fault in rows:
            lists = {name: held for name, held in batch.items() if isinstance(held, list)}
            for n in range(max(map(len, lists.values()), default=1)):
                yield Record(line, {k: v[n] for k, v in lists.items() if n < len(v)}, fault)

    return Log("ms-swift completions", replace(rows, read=samples), is_plain=True)
