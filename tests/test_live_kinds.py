"""The kinds of mistake that an LLM proposes and sorts failures into, on a scripted server."""

import json
import re

import pandas as pd
import pytest
from scripted_server import ScriptedServer, chat, error

import brittlemap as bm
from brittlemap.cli import main

KINDS = [
    {"label": label, "definition": f"It says {word}.", "remedy": "Prompt", "advice": "Ask."}
    for label, word in (("Ignores a negation", "despite"), ("Leans on a hunch", "surely"))
]
NEGATION, HUNCH, MINE = "kind_ignores_a_negation", "kind_leans_on_a_hunch", "kind_quotes_a_rumour"


@pytest.fixture(scope="module")
def traces():
    """Of 30 failures, 12 say "despite". A third of all traces say "surely", right or wrong."""
    words = ["despite"] * 12 + ["surely"] * 10 + ["rumour"] * 7 + ["oddly"]
    words += ["surely", "plainly", "plainly"] * 20
    rows = [
        {
            "id": f"t{n}",
            "question": f"Which city is on map {n}?",
            "response": f"I look. I go {word}. The answer is {'Rome' if n >= 30 else 'Oslo'}.",
            "gold": "Rome",
            "reference": "The atlas shows it.",
        }
        for n, word in enumerate(words)
    ]
    return bm.load_traces(pd.DataFrame(rows))


def job(call):
    instruction = call.body["messages"][0]["content"]
    return (
        "propose" if '"kinds"' in instruction else "sort" if '"kind"' in instruction else "explain"
    )


def analyst(call):
    if job(call) != "sort":
        return chat({"kinds": KINDS}) if job(call) == "propose" else None
    listed, _, solution = call.text.partition("Problem:")
    names = {"despite": "ignores a negation.", "surely": "Leans on a hunch", "oddly": "Other"}
    names["rumour"] = "Quotes a rumour" if "rumour" in listed else "other"
    kind = next((name for word, name in names.items() if word in solution), None)
    return chat({"explanation": "It\nsays so.", "step": kind and 1, "kind": kind})


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path))
    with ScriptedServer(analyst) as running:
        running.model = {"model": "m", "base_url": running.url, "checkpoint": "", "retries": 0}
        yield running


def sort(traces, server, kinds=None, **settings):
    found = bm.mistakes(traces, analyst=server.model | settings, kinds=kinds)
    return found[(found["source"] == "analyst") & (found["mistake_id"] != "other")], found.attrs[
        "kinds"
    ]


def test_a_kind_is_reported_only_if_it_is_commoner_in_failures(traces, server):
    rows, kinds = sort(traces, server, ["Quotes a rumour"])
    counts = rows.groupby(["mistake_id", "reported"]).size().to_dict()
    assert counts == {(NEGATION, True): 12, (MINE, True): 7, (HUNCH, False): 10}
    assert set(zip(rows["step"], rows["evidence"], strict=True)) == {(1, "It says so.")}
    mine, negation, hunch = json.loads(json.dumps(kinds))
    assert (mine["mistake_id"], negation["remedy"], hunch["asked_correct"]) == (MINE, "prompt", 50)
    assert negation["false_alarms"] == 0 and 10 <= hunch["false_alarms"] <= 20


def test_the_sorter_cannot_tell_which_traces_are_wrong(traces, server):
    sort(traces, server)
    sorting = [call for call in server.calls if job(call) == "sort"]
    assert len({str(call.body["messages"][:-1]) for call in sorting}) == 1
    assert not any("atlas" in call.text or "correct" in call.text for call in sorting)
    assert not any("Rome" in call.text for call in sorting if "Oslo" in call.text)


def test_nothing_is_paid_for_twice_and_the_cost_comes_first(traces, server, capsys):
    bm.diagnose(traces, server.model)
    capsys.readouterr()
    first, _ = sort(traces, server)
    said = capsys.readouterr().err
    assert said.index("~80") < said.index("answered")
    assert [job(call) for call in server.calls] == ["explain"] * 30 + ["propose"] + ["sort"] * 80
    assert sort(traces, server)[0].equals(first)
    assert len(server.calls) == 111


def test_saved_kinds_sort_another_log_and_none_is_proposed(traces, server):
    _, saved = sort(traces[:60], server)
    server.calls.clear()
    rows, kinds = sort(traces.assign(question="Where?" + traces["question"])[2:], server, saved)
    assert {job(call) for call in server.calls} == {"sort"}
    assert [kind["mistake_id"] for kind in kinds] == [NEGATION, HUNCH]
    assert (rows["mistake_id"] == NEGATION).sum() == 10


def test_with_no_correct_trace_nothing_is_reported(traces, server):
    rows, kinds = sort(traces[:30], server)
    assert len(rows) and not rows["reported"].any() and kinds[0]["asked_correct"] == 0


def test_with_no_failure_nothing_is_asked(traces, server):
    assert sort(traces[30:], server)[0].empty and not server.calls


def test_a_model_that_cannot_propose_still_sorts_into_the_users_kinds(traces, server):
    server.script = lambda call: chat({"kinds": []}) if job(call) == "propose" else analyst(call)
    assert sort(traces, server)[1] == []
    rows, _ = sort(traces, server, ["Quotes a rumour", "quotes a RUMOUR!"])
    assert rows["mistake_id"].tolist() == [MINE] * 7


def test_a_small_context_gets_fewer_notes_and_a_schema_without_references(traces, server):
    def script(call):
        is_long = job(call) == "propose" and call.text.count("\n-") > 10
        return error(400, code="context_length_exceeded") if is_long else analyst(call)

    server.script = script
    assert len(sort(traces, server, response_format="json_schema")[1]) == 2
    assert not any("$ref" in str(call.body) for call in server.calls)


@pytest.mark.parametrize("kind", ["", "?!", "other", 3, {"definition": "No label."}])
def test_what_is_no_kind_is_refused_before_any_request(traces, server, kind):
    with pytest.raises(bm.BrittlemapError, match="no kind of mistake"):
        sort(traces, server, [kind])
    assert not server.calls


def test_a_dry_run_counts_what_a_run_then_sends_and_new_weights_outdate_it(
    traces, server, tmp_path, capsys
):
    columns = ["question", "response", "gold"]
    traces[columns][24:40].to_csv(log := tmp_path / "log.csv", index=False)
    command = [
        "run",
        str(log),
        "--quick",
        "--out",
        str(tmp_path / "run"),
        "--kind",
        "Quotes a rumour",
    ]
    command += ["--analyst-model", "m", "--base-url", server.url]
    command += ["--set", "labeller.model=m", "--set", f"labeller.base_url={server.url}"]
    assert main([*command, "--dry-run"]) == 0
    planned = re.findall(r"(?m) m +(?:[\d?]+ +)?~?(\d+)", capsys.readouterr().out)
    assert not server.calls and main(command) == 0
    assert sum(map(int, planned)) == len(server.calls)
    assert MINE in set(bm.open_run(tmp_path / "run")["failures"]["mistake_id"])

    finding = {"explanation": "New.", "step": 1, "category": "Reasoning Error"}
    # The run starts again, and is stopped at its first new job to save time.
    server.script = lambda call: chat(finding) if job(call) == "explain" else error(401)
    assert main(command) == 1
    assert "a new checkpoint" in capsys.readouterr().err
