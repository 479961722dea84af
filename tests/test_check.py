import json
import shutil

import pandas as pd
import pytest
import synthetic
from drawn import GivenMap
from scripted_server import ScriptedServer, chat

from brittlemap import (
    BrittlemapError,
    ModeMap,
    Run,
    check,
    find_modes,
    judge,
    load_traces,
    open_run,
)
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
    assert main([*arguments, "--json"]) == 0
    assert capsys.readouterr().out == (out / "summary.json").read_text()
    assert main([*arguments, "--fail-on-regression"]) == 1
    said, summary = capsys.readouterr().out, json.loads((out / "summary.json").read_text())
    (model,) = summary["models"]
    assert (summary["verdict"], model["change"]) == ("worsened", "none shown")
    assert "is worse than" in open_run(out).cards[0].headline

    before, after = (load_traces(log(weak))["correct"] for weak in ("percent", "divide"))
    (overall,) = pd.read_csv(out / "changes.csv").itertuples()
    assert (overall.model, overall.n_problems) == ("alpha (later)", 240)
    assert (overall.fixed, overall.broken) == ((after & ~before).sum(), (before & ~after).sum())
    assert overall.difference == pytest.approx(after.mean() - before.mean(), abs=1e-6)
    table = pd.read_csv(out / "check.csv")
    first = "model mode_id label n_problems correct_rate baseline p_adjusted holds change"
    assert list(table)[:9] == first.split()
    planted = weaknesses(table[table["label"].str.contains("percent")])
    assert set(planted["change"]) == {"improved"} and not planted["holds"].any()
    assert table.set_index("label")["change"]["divide"] == "worsened"  # the task
    assert open_run(out).cards[0].headline in said
    moves = pd.read_csv(out / "moves.csv").set_index(["model", "before", "after"])["problems"]
    assert moves[overall.model, "correct", "reasoning"] == overall.broken
    broken = pd.read_csv(out / "broken.csv")
    assert len(broken) == overall.broken
    assert broken["mistake_id"].mode()[0] == "false_calculation"
    assert pd.read_csv(out / "problems.csv")["correct"].sum() == before.sum() + after.sum()
    assert (out / "explorer.html").is_file()


def test_the_same_traces_hold_every_finding_and_change_nothing(base):
    shards = [log("percent")[:100], log("percent")[100:]]
    result = check(base, shards, permutations=499)
    assert result.changes["n_problems"].tolist() == [240]
    assert result.changes[["fixed", "broken", "p"]].iloc[0].tolist() == [0, 0, 1]
    assert result.findings["holds"].all() and set(result.findings["change"]) == {"none shown"}
    assert not result.regressed and not result.shifts["moved"].any()
    assert (result.moves["before"] == result.moves["after"]).all() and not result.incomplete


def test_a_trifling_change_of_length_is_not_reported(base):
    traces = load_traces(log("percent"))
    for added, moved in (("!", False), (" And so it goes on.", True)):
        longer = traces.assign(
            steps=[[*steps[:-1], steps[-1] + added] for steps in traces["steps"]]
        )
        shifts = check(base, longer, permutations=499).shifts
        assert shifts.query("what == 'length'")["moved"].item() == moved


def test_a_finding_that_is_no_longer_significant_is_not_repaired(base):
    result = check(base, log("percent")[:6], permutations=499)
    assert not result.findings["holds"].any() and set(result.findings["change"]) == {"none shown"}
    assert result.changes["too_few"].item() and result.incomplete


def test_without_shared_problems_findings_are_tested_and_no_change_is_claimed(base, tmp_path):
    other = pd.DataFrame(synthetic.traces(150, ("beta",), seed=5))
    other["question"] = "Now: " + other["question"]
    result = check(base, other, tmp_path, permutations=499)
    assert result.changes["n_problems"].tolist() == [0] and result.changes["p"].isna().all()
    assert weaknesses(result.findings)["holds"].all()
    assert set(result.findings["change"]) == {"none shown"}
    assert result.summary["verdict"] == "incomplete"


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
    assert all(result.summary["verdict"] == "improved" for result in results)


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
    assert result.left_out.groupby("reason")["problems"].sum().to_dict() == {"unknown": 5}


def test_a_check_names_no_path_of_this_computer(base, tmp_path):
    check(base, saved(log("none")[:30], tmp_path / "new.jsonl"), tmp_path / "out", permutations=99)
    for path in (tmp_path / "out").rglob("*.*"):
        assert path.is_dir() or str(tmp_path.parent).encode() not in path.read_bytes(), path


def crates(wrong=(), problems=60, **columns):
    """Each problem has another gold. The replies to the `wrong` ones slip by 1."""
    rows = []
    for n in range(problems):
        result = 4 * (n + 3) + (n in wrong)
        question = f"A crate holds {n + 3} jars. How many jars are in 4 crates?"
        response = f"There are 4 crates, so 4 * {n + 3} = {result}. The answer is {result}."
        rows.append({"id": n, "question": question, "response": response, "gold": str(4 * n + 12)})
    return pd.DataFrame(rows).assign(**columns)


def plain_check(before, after, **options):
    return check(before, after, modes=GivenMap({"any": "crates"}), permutations=99, **options)


def counts(result):
    return result.changes[["n_problems", "fixed", "broken"]].iloc[0].tolist()


def test_the_status_tells_a_regression_from_an_incomplete_or_impossible_check(base, tmp_path):
    def status(new):
        arguments = [str(base.folder), str(new), "--out", str(tmp_path / "out")]
        return main(["check", *arguments, "--fail-on-regression"])

    assert status(tmp_path / "absent.jsonl") == 2
    saved(log("percent")[:221], cut := tmp_path / "cut.jsonl")
    cut.write_bytes(cut.read_bytes()[:-40])
    assert status(cut) == 3
    assert "incomplete: " in open_run(tmp_path / "out").cards[0].headline
    assert "220 of 240" in (tmp_path / "out" / "check.html").read_text()


def test_a_log_that_stops_early_is_incomplete_but_not_one_that_lacks_a_task_or_some_replies():
    before = crates(skill=["a"] * 40 + ["b"] * 20)
    assert plain_check(before, before[:30]).incomplete
    assert plain_check(before, before[15:]).incomplete
    result = plain_check(before, before[:40])
    assert not result.incomplete and "the task b" in result.cards[0].evidence
    assert result.left_out.drop(columns="model").to_numpy().tolist() == [["missing", "b", 20]]
    failed = before.copy()
    failed.loc[::3, "response"] = "litellm.APIConnectionError: connection reset by peer"
    result = plain_check(before, failed)
    assert counts(result) == [40, 0, 0] and result.summary["verdict"] == "none shown"
    assert "20 problems whose requests failed" in result.cards[0].evidence


def test_a_base_that_never_finishes_can_be_improved_on():
    result = plain_check(crates(response="There are 4", finish_reason="length"), crates())
    assert result.moves.drop(columns="model").to_numpy().tolist() == [["unfinished", "correct", 60]]
    assert result.summary["verdict"] == "improved"


def test_problems_whose_golds_differ_are_left_out_and_not_broken():
    after = crates()
    after.loc[:19, "gold"] = "7"
    after.loc[20:29, "gold"] += ".0"
    result = plain_check(crates(), after)
    assert counts(result) == [40, 0, 0] and not result.regressed
    assert result.left_out[["reason", "problems"]].to_numpy().tolist() == [["golds", 20]]


def test_options_in_another_order_are_the_same_problem():
    def shuffled(turn, wrong):
        rows = crates()
        options = [[str(int(gold) + (n + turn) % 4) for n in range(4)] for gold in rows["gold"]]
        right, other = "ABCD"[-turn], "ABCD"[1 - turn]
        replies = [f"The answer is {other if n in wrong else right}." for n in rows.index]
        return rows.assign(choices=options, gold=right, response=replies)

    assert counts(plain_check(shuffled(0, ()), shuffled(1, range(30)))) == [60, 0, 30]


def test_reworded_problems_are_matched_by_id_only_if_their_golds_agree():
    after = crates(range(30))
    after["question"] = after["question"].str.replace("A crate holds", "Every crate has")
    result = plain_check(crates(), after)
    assert counts(result) == [60, 0, 30] and result.regressed and result.summary["notes"]
    assert counts(plain_check(crates(), after.assign(id=after["id"][::-1].array))) == [0, 0, 0]


def test_a_run_of_another_release_is_graded_anew(base, tmp_path):
    old = Run(shutil.copytree(base.folder, tmp_path / "old"))
    old.save("traces", old["traces"].assign(correct=False))
    old.write_json("manifest.json", old.manifest | {"libraries": {"brittlemap": "0.0.1"}})
    assert counts(check(old, log("percent"), permutations=99)) == [240, 0, 0]


def test_what_a_run_has_stored_gives_the_same_check_as_its_traces_alone(tmp_path):
    path = saved(log("percent")[:60], tmp_path / "log.jsonl")
    assert main(["run", path, "--out", str(tmp_path / "run"), "--quick"]) == 0
    run, new = open_run(tmp_path / "run"), log("divide")[:50]
    for name, modes in {"reused": None, "anew": ModeMap.load(run.folder)}.items():
        check(run, new, tmp_path / name, modes=modes)
    for table in ("members", "sentence_modes", "failures", "shifts"):
        texts = [
            open_run(tmp_path / name)[table].to_csv(index=False) for name in ("reused", "anew")
        ]
        assert sorted(texts[0].splitlines()) == sorted(texts[1].splitlines())


def test_a_gain_is_explained_by_its_causes_mistakes_habits_and_tasks():
    """The base guesses on task a, and is failed for its form on half of task b."""
    after = crates(range(80, 100), 100, skill=["a"] * 40 + ["b"] * 60, log_correct=None)
    after["log_correct"] = after.index < 80
    before = after.assign(format_fault="")
    before.loc[:39, ["response", "log_correct"]] = "The answer is 7.", False
    before.loc[40:49, ["format_fault", "log_correct"]] = "no box", False
    result = plain_check(before, after)
    moves = result.moves.set_index(["before", "after"])["problems"]
    assert moves.to_dict() == {
        ("correct", "correct"): 30,
        ("reasoning", "correct"): 40,
        ("reasoning", "reasoning"): 20,
        ("format", "correct"): 10,
    }
    assert result.changes[["before", "answers_before"]].iloc[0].tolist() == pytest.approx(
        [0.3, 0.4]
    )
    shifts = result.shifts.dropna(subset="mistake_id").set_index("mistake_id")
    assert shifts.loc["no_working", ["before", "after", "moved"]].tolist() == [0.4, 0, True]
    assert shifts.loc["slip", ["before", "after", "moved"]].tolist() == [0.2, 0.2, False]
    assert result.tasks.iloc[0][["label", "after", "change"]].tolist() == ["a", 1, "improved"]
    assert result.summary["models"][0]["account"][0]["mistake_id"] == "slip"


def test_repeated_samples_tell_where_the_gain_is():
    """Problems 0 to 19 are never solved, and 20 to 39 half of the time."""

    def sampled(hard, middling):
        wrong = ([*hard, *(middling if n % 2 else ())] for n in range(4))
        return pd.concat(crates(its).drop(columns="id") for its in wrong)

    for after, solved in [((range(20), ()), "sometimes"), (((), range(20, 40)), "never")]:
        result = plain_check(sampled(range(20), range(20, 40)), sampled(*after))
        gains = result.samples.set_index("solved")["contribution"]
        assert gains[solved] == pytest.approx(result.changes["difference"].item())
        assert f"the base {solved} solved" in str(result)
        assert result.moves["problems"].sum() == 60


def test_no_gain_is_put_on_problems_that_were_always_solved():
    """They lose less than regression to the mean would have it, but that is no gain."""
    before = pd.concat(crates(range(40) if n == 0 else ()).drop(columns="id") for n in range(4))
    after = pd.concat(crates(range(20) if n == 0 else ()).drop(columns="id") for n in range(4))
    result = plain_check(before, after)
    assert result.changes["change"].item() == "improved"
    assert result.samples.set_index("solved")["contribution"]["always"] == 0
    assert "the base always solved" not in str(result)


def test_the_kinds_of_an_analyst_are_followed_only_when_it_is_named(base, tmp_path):
    def script(call):
        kind = "slips" if "= 1" in call.text and "Oops" in call.text else "none"
        return chat({"explanation": "It says so.", "step": 0, "kind": kind})

    run = Run(shutil.copytree(base.folder, tmp_path / "run"))
    before = crates(range(22, 47))
    before.loc[22:46, "response"] = "Oops. " + before["response"]
    run.save("traces", load_traces(before))
    run.note("mistakes", kinds=[{"label": "Slips", "definition": "A false sum."}])
    assert "--analyst-model" in plain_check(run, crates([0])).summary["notes"][0]
    with ScriptedServer(script) as server:
        analyst = {"model": "m", "base_url": server.url, "checkpoint": ""}
        shifts = plain_check(run, crates([0]), analyst=analyst).shifts
    (kind,) = shifts.query("source == 'analyst'").itertuples()
    assert (kind.name, round(60 * kind.before), kind.after, kind.moved) == ("Slips", 25, 0, True)
