import json
import socket
from pathlib import Path

import pandas as pd
import pytest

from brittlemap import load_problems, load_traces
from brittlemap.core import sources
from brittlemap.core.errors import BrittlemapError, UnavailableError
from brittlemap.traces.flags import Flags
from brittlemap.traces.pool import load_pool
from brittlemap.traces.references import looks_like_gsm8k

COLUMNS = ["id", "question", "gold", "reference", "group", "skill"]


def jsonl(folder, *rows):
    path = folder / "problems.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def test_a_spreadsheet_of_problems_is_read_as_text(tmp_path):
    path = tmp_path / "problems.csv"
    path.write_text("ID;Problem;Ground Truth;skill\n007;One, two?;1.50;sums\n", "utf-8-sig")
    (row,) = load_problems(str(path)).to_dict("records")
    assert row == dict(zip(COLUMNS, ["007", "One, two?", "1.50", "", "", "sums"], strict=True))


def test_a_decimal_comma_is_read_as_in_a_log(tmp_path):
    (path := tmp_path / "problems.csv").write_text("question;gold\nHalf?;7,5\nAll?;2.500\n")
    assert load_problems(path)["gold"].tolist() == ["7.5", "2500"]


def test_a_worked_solution_gives_gold_and_reference(tmp_path):
    problems = load_problems(jsonl(tmp_path, {"question": "q", "answer": "1 - 4 = -3\n#### -3"}))
    assert problems.loc[0, ["gold", "reference"]].tolist() == ["-3", "1 - 4 = -3\n#### -3"]


def test_options_become_part_of_the_question(tmp_path):
    problems = load_problems(jsonl(tmp_path, {"question": "q", "choices": ["x", "y"], "answer": 1}))
    assert problems.loc[0, ["question", "gold"]].tolist() == ["q\nA) x\nB) y", "B"]


def test_a_problem_that_cannot_be_graded_is_left_out_and_named(tmp_path, capsys):
    rows = [{"question": "a", "gold": None, "answer": 5}, {"question": "b", "gold": 0}, {"gold": 1}]
    assert load_problems(jsonl(tmp_path, *rows))[["id", "gold"]].values.tolist() == [["1", "0"]]
    assert "line 1: no gold answer; line 3: no question" in capsys.readouterr().err


@pytest.mark.parametrize("gold", ["(6)", "6-", "2-Jan"])
def test_a_gold_answer_that_a_spreadsheet_changed_is_left_out_as_in_a_log(tmp_path, capsys, gold):
    path = jsonl(tmp_path, {"question": "a", "gold": gold}, {"question": "b", "gold": -6})
    assert load_problems(path)["gold"].tolist() == ["-6"]
    assert f"line 1: the gold answer '{gold}'" in capsys.readouterr().err


def test_a_sample_is_seeded_and_a_larger_one_holds_it(tmp_path):
    path = jsonl(tmp_path, *({"question": f"q{n}", "gold": n} for n in range(100)))

    def ids(sample, seed):
        return set(load_problems(path, sample=sample, seed=seed)["id"])

    assert ids(10, 1) == ids(10, 1) != ids(10, 2)
    assert ids(10, 1) < ids(20, 1) < ids(500, 1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"question": "q", "result": 1}], "no `gold` column.*It has: question, result"),
        ([{"id": 1, "question": "q", "gold": 1}] * 2, "line 2: the id '1' is used twice"),
        ([{"question": "q", "gold": ""}], "no usable problem"),
    ],
)
def test_an_unusable_file_is_explained(tmp_path, rows, message):
    with pytest.raises(BrittlemapError, match=message):
        load_problems(jsonl(tmp_path, *rows))


def test_a_mistyped_path_is_not_taken_for_a_dataset():
    with pytest.raises(BrittlemapError, match="There is no file"):
        load_problems("data/problem.jsonl")


def test_gsm8k_comes_from_the_pinned_files_without_a_connection(public, monkeypatch):
    public(sources.GSM8K_TRAIN)
    attempts = []

    def refuse(*arguments, **_):
        attempts.append(arguments)
        raise OSError("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    problems = load_problems("openai/gsm8k", config="main", split="train", sample=1000)
    assert problems.equals(load_problems(sources.GSM8K_TRAIN, sample=1000))
    assert problems["question"].nunique() == 1000
    assert problems["gold"].str.fullmatch(r"-?[\d,]+").all()
    assert not attempts


def test_a_hub_dataset_gives_its_test_split_or_says_why_not(monkeypatch):
    import datasets

    revisions = []

    def load_dataset(name, config, split, revision):
        revisions.append(revision)
        if name == "some/missing":
            raise ConnectionError("offline")
        splits = {
            split: datasets.Dataset.from_dict({"problem": [split], "solution": [r"So \boxed{4}."]})
            for split in ("train", config)
        }
        return splits[split] if split else datasets.DatasetDict(splits)

    monkeypatch.setattr(datasets, "load_dataset", load_dataset)
    problems = load_problems("some/maths", config="test")
    assert problems.loc[0, ["question", "gold"]].tolist() == ["test", "4"]
    assert load_problems("some/maths", config="dev", split="dev")["question"].tolist() == ["dev"]
    load_problems("some/maths", config="test", revision="c0ffee")
    assert revisions == [None, None, "c0ffee"]
    with pytest.raises(BrittlemapError, match="Choose a split of some/maths: train, dev"):
        load_problems("some/maths", config="dev")
    with pytest.raises(UnavailableError, match="offline"):
        load_problems("some/missing")


@pytest.mark.parametrize(
    ("row", "question", "gold"),
    [
        ({"Body": "Ann has 7.", "Question": "Less 2?", "Answer": 5}, "Ann has 7. Less 2?", "5"),
        ({"body": "Ann has 7.", "question": "All?", "answer": "7 (figs)"}, "Ann has 7. All?", "7"),
        ({"question": "q", "options": ["A)21", "B)22"], "correct": "B"}, "q\nA) 21\nB) 22", "B"),
        ({"question": "q", "A": "x", "B": "y", "answer": "B"}, "q\nA) x\nB) y", "B"),
        ({"question": "q", "option1": "x", "option2": "y", "answer": "y"}, "q\nA) x\nB) y", "B"),
        (
            {
                "question": "q",
                "choices": {"text": ["x", "y"], "label": ["1", "2"]},
                "answerKey": "2",
            },
            "q\nA) x\nB) y",
            "B",
        ),
        ({"Problem": "q", "options": "a ) 3 , b ) 4", "correct": "b"}, "q\na ) 3 , b ) 4", "b"),
        ({"question": "q", "a": 1, "b": 2, "answer": 3}, "q", "3"),
    ],
)
def test_a_problem_keeps_its_story_and_options(tmp_path, row, question, gold):
    problem = load_problems(jsonl(tmp_path, row)).iloc[0]
    assert (problem.question, problem.gold) == (question, gold)


def test_the_sample_files_of_problems():
    folder = Path(__file__).parent / "fixtures" / "reading" / "problems"
    assert load_problems(folder / "body.jsonl").question[0].startswith("Ann has 7 apples")
    problem = load_problems(folder / "options.jsonl").iloc[0]
    assert f"{problem.gold}) 7" in problem.question and ") 8" in problem.question


def test_the_right_option_has_no_usual_place(tmp_path):
    wrong = {f"Incorrect Answer {n}": f"no {n}" for n in (1, 2, 3)}
    rows = [{"Question": f"q{n}", "Correct Answer": "yes"} | wrong for n in range(200)]
    problems = load_problems(jsonl(tmp_path, *rows))
    assert all(f"{p.gold}) yes" in p.question for p in problems.itertuples())
    assert problems.gold.value_counts().between(30, 70).tolist() == [True] * 4


def test_variants_of_a_template_are_a_group(tmp_path):
    rows = [{"id": n // 2, "instance": n % 2, "question": f"q{n}", "answer": n} for n in range(4)]
    problems = load_problems(jsonl(tmp_path, *rows))
    assert problems.id.tolist() == ["0#1", "0#2", "1#1", "1#2"]
    assert problems.group.tolist() == ["0", "0", "1", "1"]


def test_columns_can_be_named(tmp_path):
    path = jsonl(tmp_path, {"doc": {"text": "q"}, "result": [4], "answer": "other"})
    problems = load_problems(path, columns={"question": "doc.text", "gold": "result.0"})
    assert problems.loc[0, ["question", "gold"]].tolist() == ["q", "4"]
    with pytest.raises(BrittlemapError, match="no such column"):
        load_problems(path, columns={"question": "doc.txt"})


PROSE = "She has two figs and then she picks two more figs."
CHAT = [{"role": "user", "content": "q"}, {"role": "assistant", "content": "2 + 2\n#### 4"}]


@pytest.mark.parametrize(
    ("row", "gold", "reference"),
    [
        ({"prompt": "q", "completion": "2 + 2\n#### 4"}, "4", "2 + 2\n#### 4"),
        ({"messages": CHAT}, "4", "2 + 2\n#### 4"),
        ({"question": "q", "answer": PROSE}, "", PROSE),
        ({"problem": "q", "solution": PROSE}, "", PROSE),
        ({"question": "q", "answer": 4, "response": PROSE}, "4", PROSE),
        ({"question": "q"}, "", ""),
    ],
)
def test_training_data_needs_no_gold(row, gold, reference):
    problems = load_pool(pd.DataFrame([row | {"id": 1}] * 2), Flags())
    assert (
        problems[["question", "gold", "reference"]].values.tolist() == [["q", gold, reference]] * 2
    )


def test_gsm8k_is_fetched_only_for_a_log_like_it(public, monkeypatch):
    rows = map(json.loads, public(sources.GSM8K_TEST).read_text("utf-8").splitlines())
    alike = [looks_like_gsm8k(row["question"], row["answer"].split()[-1]) for row in rows]
    assert sum(alike) > 0.99 * len(alike)
    monkeypatch.setattr(sources, "fetch", pytest.fail)
    questions = ["Let $x$ be the least positive root of the equation x^2 = 4.", PROSE]
    log = pd.DataFrame({"question": questions, "gold": ["2", "B"], "response": "It is 2."})
    assert load_traces(log)["reference"].tolist() == ["", ""]


@pytest.mark.parametrize("switch", ["BRITTLEMAP_OFFLINE", "HF_HUB_OFFLINE"])
def test_offline_the_references_are_not_requested(switch, monkeypatch, tmp_path, capsys):
    monkeypatch.delenv("BRITTLEMAP_MIRROR", raising=False)
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path))
    monkeypatch.setenv(switch, "1")
    monkeypatch.setattr(socket, "getaddrinfo", pytest.fail)
    monkeypatch.setattr(socket.socket, "connect", pytest.fail)
    log = pd.DataFrame({"question": [PROSE], "gold": 4, "response": "It is 4."})
    assert [load_traces(log)["reference"][0] for _ in range(2)] == ["", ""]
    assert capsys.readouterr().err.count(switch) == 1


def test_a_failed_download_of_the_references_is_tried_once(monkeypatch, tmp_path):
    tried = []

    def fail(name):
        tried.append(name)
        raise UnavailableError("no network")

    monkeypatch.delenv("BRITTLEMAP_MIRROR", raising=False)
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path))
    monkeypatch.setattr(sources, "fetch", fail)
    log = pd.DataFrame({"question": [PROSE], "gold": 4, "response": "It is 4."})
    assert [len(load_traces(log)) for _ in range(2)] == [1, 1] and len(tried) == 1


def test_offline_no_dataset_is_requested(monkeypatch):
    import datasets

    monkeypatch.setenv("BRITTLEMAP_OFFLINE", "1")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(datasets, "load_dataset", pytest.fail)
    with pytest.raises(UnavailableError, match="BRITTLEMAP_OFFLINE"):
        load_problems("some/maths")
