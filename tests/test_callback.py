"""The training callback, as docs/weekly.md prints it."""

import re
import struct
import sys
from types import SimpleNamespace

from tensorboardX.proto.event_pb2 import Event

from brittlemap.core.files import ROOT


def scalars(folder):
    """An event file holds records: a length of 8 bytes, a checksum of 4, the data, a checksum."""
    found = {}
    for path in folder.glob("events.*"):
        data = path.read_bytes()
        while data:
            end = 12 + struct.unpack_from("<Q", data)[0]
            event, data = Event.FromString(data[12:end]), data[end + 4 :]
            found |= {(v.tag, event.step): v.simple_value for v in event.summary.value}
    return found


def sample(slips):
    """The "model" is the number of its four sums that it gets wrong."""
    totals = {n: n + 20 + 7 * (n < 10 + slips) for n in range(10, 14)}
    return [
        {
            "question": f"Ann has {n} pens and buys 20. How many has she now?",
            "response": f"She has {n} + 20 = {total} pens. The answer is {total}.",
            "gold": n + 20,
        }
        for n, total in totals.items()
    ]


def test_the_documented_callback_logs_to_tensorboard(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", SimpleNamespace(TrainerCallback=object))
    (code,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "weekly.md").read_text())
    exec(code, names := {})
    callback = names["LogMistakes"](sample, str(tmp_path))
    for step, slips, is_first in ((100, 3, True), (200, 1, True), (300, 0, False)):
        state = SimpleNamespace(global_step=step, is_world_process_zero=is_first)
        callback.on_evaluate(None, state, None, model=slips, metrics={})
    logged = scalars(tmp_path)
    assert {step for _, step in logged} == {100, 200}
    assert [logged["brittlemap/accuracy", step] for step in (100, 200)] == [0.25, 0.75]
    assert [logged["brittlemap/mistake/slip", step] for step in (100, 200)] == [0.75, 0.25]
