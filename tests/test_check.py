import json
import shutil

import pandas as pd
import pytest
import synthetic

from brittlemap import BrittlemapError, Run, check, find_modes, judge, load_traces, open_run
from brittlemap.cli import main


def log(weak, model="alpha"):
    """The same 240 problems each time. The model fails those that have the `weak` operation."""
    rows = pd.DataFrame(synthetic.traces(240, ("alpha",), weak))
    return rows.assign(model=model) if model else rows.drop(columns="model")


def saved(rows, path):
    path.parent.mkdir(exist_ok=True)
    rows.to_json(path, orient="records", lines=True)
    return str(path)


@pytest.fixture(scope="module")
def base(private_home, tmp_path_factory):
    """The files of a run folder that a check reads."""
    run, traces = Run(tmp_path_factory.mktemp("base")), load_traces(log("percent"))
    modes = find_modes(traces)
    run.save("traces", traces)
    run.save("map", modes)
    run.save("modes", judge(traces, modes, permutations=499))
    run.save("rejected", pd.DataFrame({"kind": []}))
    run.note("traces", reading=traces.attrs["reading"])
    settings = {"name": "run", "traces": {"files": ["log.jsonl"]}}
    run.write_json("manifest.json", {"format_version": 3, "finished": True, "settings": settings})
    return run


def weaknesses(table):
    found = table[table["verdict"] == "brittle"]
    assert len(found)
    return found


def test_the_command_reports_a_repair_and_a_regression(base, tmp_path, capsys):
    new, out = saved(log("divide"), tmp_path / "later.jsonl"), tmp_path / "out"
    arguments = ["check", str(base.folder), new, "--out", str(out)]
    assert main(arguments) == 0
    assert main([*arguments, "--fail-on-regression"]) == 1
    said = capsys.readouterr().out
    assert "At least one mode or task is shown to have got worse" in said
    assert said.index("within noise") < min(said.index("Improved: "), said.index("New regression"))

    before, after = (load_traces(log(weak))["correct"] for weak in ("percent", "divide"))
    (overall,) = pd.read_csv(out / "changes.csv").itertuples()
    assert (overall.model, overall.n_problems) == ("alpha (later)", 240)
    assert (overall.fixed, overall.broken) == ((after & ~before).sum(), (before & ~after).sum())
    assert overall.difference == pytest.approx(after.mean() - before.mean())
    table = pd.read_csv(out / "check.csv")
    first = "model mode_id label n_problems correct_rate baseline p_adjusted holds change"
    assert list(table)[:9] == first.split()
    assert set(weaknesses(table)["change"]) == {"improved"} and not weaknesses(table)["holds"].any()
    assert table.set_index("label")["change"]["divide"] == "worsened"  # the task
    assert open_run(out).cards[0].headline in said
    assert "New regression" in (out / "check.html").read_text()
    assert (out / "explorer.html").is_file()


def test_the_same_traces_hold_every_finding_and_change_nothing(base):
    shards = [log("percent")[:100], log("percent")[100:]]
    result = check(base, shards, permutations=499)
    assert result.changes["n_problems"].tolist() == [240]
    assert result.changes[["fixed", "broken", "p"]].iloc[0].tolist() == [0, 0, 1]
    assert result.findings["holds"].all() and set(result.findings["change"]) == {"none shown"}
    assert not result.regressed and not result.shifts["moved"].any()
    assert "Still weak" in str(result) and "has changed" not in str(result)


def test_a_trifling_change_of_length_is_not_reported(base):
    traces = load_traces(log("percent"))
    for added, moved in (("!", False), (" And so it goes on.", True)):
        longer = traces.assign(
            steps=[[*steps[:-1], steps[-1] + added] for steps in traces["steps"]]
        )
        assert ("The traces are longer" in str(check(base, longer, permutations=499))) == moved


def test_a_finding_that_is_no_longer_significant_is_not_repaired(base):
    result = check(base, log("percent")[:6], permutations=499)
    assert not result.findings["holds"].any() and set(result.findings["change"]) == {"none shown"}
    assert "Do not count this as a repair" in str(result) and "too few" in result.cards[0].headline


def test_without_shared_problems_findings_are_tested_and_no_change_is_claimed(base, tmp_path):
    other = pd.DataFrame(synthetic.traces(150, ("beta",), seed=5))
    other["question"] = "Now: " + other["question"]
    result = check(base, other, tmp_path, permutations=499)
    assert result.changes["n_problems"].tolist() == [0] and result.changes["p"].isna().all()
    assert weaknesses(result.findings)["holds"].all()
    assert set(result.findings["change"]) == {"none shown"}
    assert "shares no problem" in result.cards[0].headline


def test_several_logs_are_told_apart_and_give_a_trend(base, tmp_path):
    mended = log("none", None).rename(columns={"gold": "wanted"})
    cut = log("percent", None)
    cut.loc[::3, ["answer", "finish_reason"]] = "", "length"
    paths = [
        saved(rows, tmp_path / f"step{n}" / "log.jsonl") for n, rows in enumerate([cut, mended])
    ]
    result = check(base, paths, tmp_path / "out", columns={"gold": "wanted"}, permutations=499)
    changes = result.changes.set_index("model")["change"].to_dict()
    assert changes == {"step0": "worsened", "step1": "improved"}
    moved = result.shifts.query("what == 'cause' and moved and after > before")
    assert moved[["model", "name"]].to_numpy().tolist() == [["step0", "unfinished"]]
    assert (tmp_path / "out" / "figures" / "trend.png").is_file()
    check(base, {synthetic.HOSTILE: cut}, tmp_path / "out", permutations=499)
    assert not (tmp_path / "out" / "figures" / "trend.png").exists()
    assert "<img" not in (tmp_path / "out" / "check.html").read_text()


def test_a_base_without_a_map_gets_one(base, tmp_path):
    old = Run(shutil.copytree(base.folder, tmp_path / "old", ignore=shutil.ignore_patterns("map")))
    released = """trace_id problem_id model question response steps answer gold reference group
    skill finish_reason status correct"""
    old.save("traces", old["traces"][released.split()])
    results = [check(b, log("none"), permutations=499) for b in (old, log("percent"))]
    assert ["earlier release" in str(result) for result in results] == [True, False]
    assert all(set(weaknesses(result.findings)["change"]) == {"improved"} for result in results)


def test_one_of_several_base_models_must_be_chosen():
    both = pd.concat([log("percent")[:9], log("percent", "beta")[:9]])
    with pytest.raises(BrittlemapError, match="alpha, beta.*--base-model"):
        check(both, log("none", "gamma")[:9])


def test_nothing_of_the_users_is_replaced(base, tmp_path):
    def files(folder):
        return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}

    new, mine = log("none")[:30], tmp_path / "check.csv"
    mine.write_text("mine")
    for out in (base.folder, tmp_path):
        before = files(out)
        with pytest.raises(BrittlemapError, match="holds a run|would replace .*check.csv"):
            check(base, new, out, permutations=99)
        assert files(out) == before
    mine.rename(tmp_path / "notes.md")
    check(base, new, tmp_path, permutations=99)
    mine.write_text("edited")
    check(base, new, tmp_path, permutations=99)
    assert {b"mine", b"edited"} <= set(files(tmp_path).values())
    assert json.loads((tmp_path / "manifest.json").read_text())["finished"]


def test_replies_that_cannot_be_graded_are_named_and_break_nothing(base):
    new = log("percent")
    new.loc[:4, "answer"] = "nearly " + new["gold"].astype(str)
    result = check(base, new, permutations=99)
    assert result.changes[["n_problems", "broken"]].iloc[0].tolist() == [235, 0]
    assert "5 of the replies could not be graded" in str(result)


def test_a_check_names_no_path_of_this_computer(base, tmp_path):
    check(base, saved(log("none")[:30], tmp_path / "new.jsonl"), tmp_path / "out", permutations=99)
    for path in (tmp_path / "out").rglob("*.*"):
        assert path.is_dir() or str(tmp_path.parent).encode() not in path.read_bytes(), path
