"""Grade many small cases in one call of `bm.load_traces`."""

import pandas as pd

import brittlemap as bm


def loaded(rows, **options):
    """A trace for each row, in order. One that was left out has only the status `unknown`."""
    defaults = {"question": "What is it?", "gold": "3"}
    log = [defaults | row for row in [*rows, {"response": "3", "gold": "3"}]]
    frame = pd.DataFrame(log, dtype=object).assign(id=list(map(str, range(len(log)))))
    traces = bm.load_traces(frame, columns={"response": "response"}, references=False, **options)
    assert all(row["kind"] == "unknown" for row in traces.attrs["rejected"])
    found = traces.set_index("trace_id").reindex(frame["id"][:-1]).reset_index(drop=True)
    return found.assign(status=found["status"].fillna("unknown"))


def statuses(cases, **options):
    """The status of each (response, gold) or (response, gold, question)."""
    rows = [dict(zip(("response", "gold", "question"), case, strict=False)) for case in cases]
    rows = [row | {"question": row.get("question") or "What is it?"} for row in rows]
    return dict(zip(cases, loaded(rows, **options)["status"], strict=True))
