import json
from itertools import cycle
from random import Random

import numpy as np
import pandas as pd
import pytest

import brittlemap as bm
from brittlemap import BrittlemapError, experiment, select
from brittlemap.cli import main
from brittlemap.repair.copies import near_copies
from brittlemap.repair.parts import part

POOL = pd.DataFrame(part("pool", 600))
KIND = "%"


def graded(fails):
    """A model that copies the reference, and then answers wrongly as often as `fails` says."""
    rng = Random(0)
    rows = [
        problem
        | {"response": f"{problem['reference']}\nThe answer is {int(problem['gold']) + wrong}."}
        for problem in part("diagnosis", 450)
        for wrong in [rng.random() < fails(problem["question"])]
    ]
    return bm.load_traces(pd.DataFrame(rows), model="m")


@pytest.fixture(scope="module")
def planted():
    traces = graded(lambda question: 0.85 if KIND in question else 0.15)
    return traces, bm.find_modes(traces)


def stored(folder, traces, modes, with_map=True):
    run = bm.Run(folder)
    run.write_json("manifest.json", {"format_version": 3})
    verdicts = bm.judge(traces, modes, permutations=499)
    for name, table in {
        "traces": traces,
        "modes": verdicts,
        "members": modes.apply(traces),
    }.items():
        run.save(name, table)
    if with_map:
        run.save("map", modes)
    return run


@pytest.fixture(scope="module")
def run(planted, tmp_path_factory):
    return stored(tmp_path_factory.mktemp("run"), *planted)


def test_a_planted_weakness_gives_its_kind_and_the_control_does_not(run):
    examples = select(run, POOL, 40, control=True)
    share = examples["question"].str.contains(KIND).groupby(examples["role"]).agg(["mean", "size"])
    assert share["size"].to_dict() == {"targeted": 14, "replay": 26, "control": 40}
    assert share.loc["targeted", "mean"] >= 0.75 > 0.25 > share.loc["control", "mean"]
    assert examples[examples["role"] != "control"]["id"].is_unique


def test_a_kind_too_rare_for_a_mode_is_found_by_its_word(planted):
    traces = graded(lambda question: 0.1)
    rare = traces.index[traces["correct"]][::30]
    traces.loc[rare, "question"] += " It is foggy."
    traces.loc[rare, "correct"] = False
    pool = POOL.assign(question=POOL["question"] + np.where(POOL.index % 61, "", " It is foggy."))
    examples = select(traces, pool, 8, replay=0, modes=planted[1])
    assert examples["question"].str.contains("foggy").all()


def test_a_weak_kind_goes_before_a_finding_of_length_unless_that_is_named(planted, tmp_path):
    run = stored(tmp_path, *planted)
    judged = run["modes"]
    longest = judged.loc[judged["measure"] == "length", "mode_id"].iloc[-1]
    is_it = judged["mode_id"] == longest
    run.save("modes", judged.assign(reported=is_it, rank=is_it.astype(int), verdict="brittle"))
    for named in ([], [longest]):
        examples = select(run, POOL, 10, replay=0, findings=named)
        assert set(examples["role"]) == {"targeted" if named else "likely to fail"}
        assert examples["question"].str.contains(KIND).all() != bool(named)


def test_a_run_is_found_under_the_home_folder(run, monkeypatch):
    monkeypatch.setenv("HOME", str(run.folder.parent))
    assert len(select(f"~/{run.folder.name}", POOL[:60], 5)) == 5


def test_traces_serve_as_a_run_does(planted):
    examples = select(planted[0], POOL, 20.0, replay=0, modes=planted[1])
    assert len(examples) == 20
    assert examples["question"].str.contains(KIND).mean() >= 0.75


def test_a_folder_without_a_map_is_served_by_its_members(planted, tmp_path):
    examples = select(stored(tmp_path, *planted, with_map=False), POOL, 20, replay=0)
    assert examples["question"].str.contains(KIND).mean() >= 0.75


def test_without_a_finding_the_choice_says_that_it_is_untested(planted, tmp_path, capsys):
    evenly = cycle([1, 0, 0, 0, 1, 0, 0])
    run = stored(tmp_path, graded(lambda question: next(evenly)), planted[1])
    assert set(select(run, POOL, 10)["role"]) == {"likely to fail", "replay"}
    assert "no brittle finding" in capsys.readouterr().err


def test_a_named_mode_replaces_the_findings(run, capsys):
    table = run["modes"]
    other = table[(table["kind"] == "problem") & table["label"].str.contains("“")].nlargest(
        1, "correct_rate"
    )["mode_id"]
    examples = select(run, POOL, 10, replay=0, findings=int(other.iloc[0]))
    assert set(examples["mode_id"]) == set(other)
    assert not examples["question"].str.contains(KIND).any()
    assert "not brittle" in capsys.readouterr().err


def test_evaluation_problems_are_counted_and_never_chosen(run):
    seen = run["traces"][["question", "gold", "reference"]]
    seen = seen[seen["question"].str.contains(KIND)][:20]
    loud = seen[10:15].assign(question=seen["question"].str.upper().str.replace(" ", "  "))
    padded = seen[15:].assign(question="Solve this. " + seen["question"])
    pool = pd.concat([seen[:10], loud, padded, POOL[:60].drop(columns="id")])
    examples = select(run, pool, 57, control=True, exclude=[POOL[:3]])
    assert set(examples["question"]) == set(POOL["question"][3:60])
    counts = examples.attrs["set_aside"]
    assert (counts["evaluation"], counts["near_copies"]) == (23, 0)


def test_new_names_or_numbers_do_not_hide_a_copy_unless_the_evaluation_is_a_template():
    lone = "Ada rows 12 miles upstream against a current of 3 knots, rests, and drifts home. When?"
    evaluation = pd.DataFrame([*part("diagnosis", 300), {"question": lone, "gold": "4"}])
    questions = [
        lone.replace("Ada", "Bo"),
        lone.replace("12", "20").replace("3", "5"),
        "Against a current of 3 knots, Ada rows 12 miles upstream. How long is she out?",
        "The river runs at three knots. How long is a twelve mile pull upstream, and back home?",
        "A baker splits 12 loaves among 3 shops.",
        part("diagnosis", 301)[300]["question"],  # the first one's template, with other numbers
    ]
    pool = pd.DataFrame({"question": [*questions, *POOL["question"][:100]], "gold": "4"})
    assert near_copies(pool, evaluation).tolist() == [True] * 4 + [False] * 102


def test_no_example_is_spent_on_slips(planted, capsys):
    traces = planted[0].copy()
    slips = traces.index[traces["question"].str.contains(KIND) & ~traces["correct"]]
    for row in traces.loc[slips].itertuples():
        right, wrong = int(row.gold), int(row.answer)
        traces.at[row.Index, "steps"] = [f"{right + 7} - 7 = {wrong}", f"The answer is {wrong}."]
    examples = select(traces, POOL, 20, replay=0, modes=planted[1])
    assert examples["question"].str.contains(KIND).mean() < 0.25
    assert f"{len(slips)} of the" in capsys.readouterr().err
    only_slips = traces[traces["correct"] | traces.index.isin(slips)]
    assert set(select(only_slips, POOL, 20, modes=planted[1])["role"]) == {"replay"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "at least 1"),
        ({"size": 2.5}, "whole number"),
        ({"size": "10"}, "whole number"),
        ({"seed": -1}, "at least 0"),
        ({"size": 601}, "Only 600"),
        ({"replay": 30}, "from 0 to 1"),
        ({"findings": 99999}, "no mode 99999. Its brittle findings: "),
        ({"model": "other"}, "It has: m"),
        ({"pool": POOL[["question", "gold"]]}, "600 without a worked solution"),
    ],
)
def test_a_bad_request_names_its_cause(run, options, message):
    with pytest.raises(BrittlemapError, match=message):
        select(run, **{"pool": POOL, "size": 10} | options)


@pytest.fixture
def command(run, tmp_path):
    POOL[:150].to_csv(tmp_path / "pool.csv", index=False)
    start = ["select", run.folder, tmp_path / "pool.csv", "--size", 10]
    return lambda *options: main([str(word) for word in (*start, *options)])


def chats(path):
    return [json.loads(line)["messages"] for line in path.read_text().splitlines()]


def test_the_command_replaces_its_own_chats_and_keeps_edited_ones(command, tmp_path, capsys):
    out, control = tmp_path / "out.jsonl", tmp_path / "control.jsonl"
    assert command("--out", out, "--control", control) == 0
    assert "6 replay" in capsys.readouterr().out
    for path in (out, control):
        assert [[m["role"] for m in chat] for chat in chats(path)] == [["user", "assistant"]] * 10
    first, random = out.read_bytes(), control.read_bytes()
    assert command("--out", out) == 0
    assert {path.read_bytes() for path in tmp_path.glob("*.jsonl")} == {first, random}
    out.write_bytes(first * 2)
    assert command("--out", out) == 0
    assert {path.read_bytes() for path in tmp_path.glob("*.jsonl")} == {first, first * 2, random}


def test_the_command_refuses_a_users_chats_and_its_inputs(command, run, tmp_path):
    mine, new = tmp_path / "train.jsonl", tmp_path / "new.jsonl"
    mine.write_text(json.dumps({"messages": [{"role": "user", "content": "Mine."}]}) + "\n")
    for target in (mine, tmp_path / "pool.csv", run.folder / "manifest.json"):
        before = target.read_bytes()
        assert command("--out", target) == command("--out", new, "--control", target) == 1
        assert target.read_bytes() == before
    assert command("--out", new, "--control", new) == 1
    assert not new.exists()


def test_excluded_files_take_the_pools_column_names_where_they_have_them(command, tmp_path):
    renamed = POOL[:14].rename(columns={"question": "ask"})
    renamed.to_csv(tmp_path / "pool.csv", index=False)
    renamed[:2].assign(question=["Which?", "What?"]).to_csv(tmp_path / "same.csv", index=False)
    POOL[2:4].to_csv(tmp_path / "usual.csv", index=False)
    excluded = ["--exclude", tmp_path / "same.csv", "--exclude", tmp_path / "usual.csv"]
    assert command("--out", tmp_path / "out.jsonl", "--column", "question=ask", *excluded) == 0
    assert {c[0]["content"] for c in chats(tmp_path / "out.jsonl")} == set(POOL["question"][4:14])


def test_the_experiment_finds_a_repair_that_only_chosen_data_makes(run, tmp_path, monkeypatch):
    class Learner:
        """Solves everything but the planted kind, and that too after ten examples of it."""

        def __init__(self, checkpoint):
            self.learnt = any((a / "adapter_config.json").exists() for a in checkpoint.adapters)

        def train(self, examples, folder, *settings):
            if sum(KIND in question for question, _ in examples) >= 10:
                (folder / "adapter_config.json").touch()
            return []

        def longest(self, solutions):
            return 99

        def solve(self, questions, max_tokens, with_calculator):
            yield [
                {"question": q, "response": gold[q] if self.learnt or KIND not in q else "-1"}
                for q in questions
            ]

    sizes = {"warm": 0, "diagnosis": 450, "pool": 300, "test": 90, "rephrased": 0}
    settings = {f"repair.{name}_size": n for name, n in sizes.items()}
    settings |= {"repair.size": 20, "repair.seeds": 2, "repair.recording": ""}
    settings |= {"repair.missing_skills": 0, "repair.replay": 0.3}  # 14 places for the ten
    (run := bm.Run(run.folder)).study = study = bm.load_study("repair", settings)
    gold = pd.concat(experiment.parts(study.repair).values()).set_index("question")["gold"]
    monkeypatch.setattr("brittlemap.repair.checkpoint.Checkpoint._network", lambda it: Learner(it))
    experiment.of(run).save(bm.Run(tmp_path))

    run.study = study.changed({"repair.recording": str(tmp_path / "recording")})
    recording = experiment.of(run)
    assert recording.selected.groupby(["arm", "seed"]).size().tolist() == [20] * 4
    gains = experiment.gains(recording.graded()).query("against == 'random data' and calculator")
    assert gains.set_index("problems")["difference"][
        ["the weak problems", "the rest"]
    ].tolist() == [1, 0]
    run.study = run.study.changed({"repair.size": 9})
    with pytest.raises(BrittlemapError, match="made with repair.size=20"):
        experiment.of(run)
