"""Training data is passed through whole, or left out with a reason."""

import json

import pandas as pd
import pytest

import brittlemap as bm
from brittlemap import BrittlemapError

THINGS = ["cars on a ferry", "jars of honey", "bound booklets", "tent pegs", "tulips in beds"]
ASKED = [
    *(f"Count the {thing}: there are {n + 3} lots of {n + 11}." for n, thing in enumerate(THINGS)),
    "渡船每次运14辆汽车，上午一共往返了6次，上午共运了多少辆汽车？",
    "แม่ค้ามีส้ม12ผลขายไป5ผลเหลือส้มกี่ผล",
    "Which gas do plants take in from the air by day?\nA) Neon\nB) Carbon dioxide",
    *(f"Name the {thing} that Ida's aunt keeps in her attic." for thing in THINGS[:4]),
]
ROLLS = "A baker shapes 41 rolls and sells 17. How many remain?"
CARP = {"question": "A pond has 52 carp and 13 go. How many stay?", "solution": "52 - 13 = 39."}


def evaluation(ending="The answer is {}.", demand="", work="We count them. "):
    rows = [
        {"question": asked + demand, "response": work + ending.format(7 + n % 2), "gold": "7"}
        for n, asked in enumerate(ASKED)
    ]
    return bm.load_traces(pd.DataFrame(rows), references=False)


@pytest.fixture(scope="module")
def chosen(tmp_path_factory):
    usual = evaluation()
    modes = bm.find_modes(usual)

    run = bm.Run(tmp_path_factory.mktemp("run"))  # so that it is judged only once
    run.write_json("manifest.json", {"format_version": 3})
    tables = {"traces": usual, "modes": bm.judge(usual, modes), "members": modes.apply(usual)}
    for name, table in (tables | {"mistakes": bm.mistakes(usual)}).items():
        run.save(name, table)

    def choose(rows, size=None, traces=run, **options):
        pool = pd.DataFrame(rows)
        return bm.select(traces, pool, size or len(rows), modes=modes, **options).sort_values("id")

    return choose


def chat(*turns):
    roles = ["user", "assistant"] * 3
    return [{"role": role, "content": turn} for role, turn in zip(roles, turns, strict=False)]


TURNS = chat(ROLLS, "41 - 17 = 24.", "And if she sells 5 more?", "24 - 5 = 19.")
SYSTEM = [{"role": "system", "content": "Be brief."}]
CALL = {"role": "assistant", "tool_calls": [{"function": {"name": "sub", "arguments": "[41, 17]"}}]}
WITH_TOOL = [TURNS[0], CALL, {"role": "tool", "content": "24"}, TURNS[1]]
SHARED = [{"from": {"user": "human"}.get(t["role"], "gpt"), "value": t["content"]} for t in TURNS]
TEMPLATE = "".join(f"<|im_start|>{t['role']}\n{t['content']}<|im_end|>\n" for t in TURNS[:3])
CODE = "def same(a, b):\n    return (a << 1) == (b >> 1) or a<<1==2>>b"


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"messages": SYSTEM + TURNS}, SYSTEM + TURNS),
        ({"messages": WITH_TOOL}, WITH_TOOL),
        ({"conversations": SHARED, "system": "Be brief."}, SYSTEM + TURNS),
        ({"prompt": TURNS[:3], "completion": TURNS[3:]}, TURNS),
        ({"prompt": TEMPLATE + "<|im_start|>assistant\n", "completion": "24 - 5 = 19."}, TURNS),
        ({"prompt": ROLLS, "chosen": TURNS[:2], "rejected": chat(ROLLS, "31.")}, TURNS[:2]),
        ({"chosen": TURNS, "rejected": chat(ROLLS, "31.")}, TURNS),
        ({"instruction": "Sum.", "input": "4, 9", "output": "13."}, chat("Sum.\n\n4, 9", "13.")),
        (
            {"instruction": "Why?", "input": "", "output": "So.", "history": [["Hi.", "Hello."]]},
            chat("Hi.", "Hello.", "Why?", "So."),
        ),
        ({"prompt": "Tides?", "reply": "Moon.\n#### Notes"}, chat("Tides?", "Moon.\n#### Notes")),
        ({"question": "Shift.", "solution": CODE}, chat("Shift.", CODE)),
        ({"question": "?", "reasoning": "Hm", "reply": "No"}, chat("?", "<think>Hm</think>No")),
        ({"prompt": ROLLS, "outputs": ["31.", "24."], "rewards": [0, 1]}, chat(ROLLS, "24.")),
    ],
)  # fmt: skip
def test_a_row_is_written_whole(chosen, row, expected):
    assert chosen([row])["messages"].tolist() == [expected]


@pytest.mark.parametrize(
    ("bad", "good", "reason"),
    [
        ({"label": False}, {"label": True}, "marked_wrong"),
        ({"is_correct": "no"}, {"is_correct": "yes"}, "marked_wrong"),
        ({"reward": -1}, {"reward": 1}, "marked_wrong"),
        ({"labels": [True, False]}, {"labels": [True, True]}, "marked_wrong"),
        ({"is_wrong": True}, {"is_wrong": False}, "marked_wrong"),
        ({"answer": "24"}, {"answer": "39"}, "contradicted"),
        ({"answer": "24", "solution": r"So $\boxed{31}$."}, {"answer": "39"}, "contradicted"),
        ({"image": "rolls.png"}, {}, "not_text"),
    ],
)
def test_an_unfit_solution_is_left_out_with_its_reason(chosen, bad, good, reason):
    examples = chosen([{"question": ROLLS, "solution": "41 - 17 = 31."} | bad, CARP | good], 1)
    assert (
        examples["messages"][0][1]["content"].removesuffix("\nThe answer is 39.")
        == CARP["solution"]
    )
    assert {name for name, n in examples.attrs["set_aside"].items() if n} == {"pool", reason}


def test_scores_need_a_pass_mark(chosen):
    rows = [{"question": ROLLS, "solution": "31.", "score": 1}, CARP | {"score": 4}]
    with pytest.raises(BrittlemapError, match="--pass-mark"):
        chosen(rows, 1)
    assert chosen(rows, 1, pass_mark=4).attrs["set_aside"]["marked_wrong"] == 1


def test_a_spreadsheets_gold_is_never_written_as_it_was_mangled(chosen, capsys):
    rows = [CARP | {"gold": "39.0"}, {"question": "Halve 1.", "solution": "1/2", "gold": "2-Jan"}]
    assert chosen(rows, 1)["messages"][0][1]["content"] == "52 - 13 = 39.\nThe answer is 39."
    assert "2-Jan" in capsys.readouterr().err


def test_a_problem_that_holds_an_evaluated_question_is_set_aside(chosen):
    padding = "Answer in at most 2 lines, as on page 310 of the workbook for year 5. " * 3
    holders = [
        chat(f"Problem 12. {ASKED[0].upper()} {padding}", "Done."),
        chat(ASKED[1], "Done.", "Why is that so?", "It is."),
        chat(f"第3题：{ASKED[5]}请写出过程。", "84"),
        chat(f"ข้อ1{ASKED[6]}จงแสดงวิธีทำ", "7"),
        chat(padding + ASKED[7].partition("\n")[0], "Carbon dioxide."),
        chat("Set me a problem.", ASKED[2]),
        chat("轮船每次运15辆汽车，下午一共往返了8次，下午共运了多少辆汽车？", "120"),
    ]
    counts = chosen([{"messages": one} for one in [*holders, TURNS]], 1).attrs["set_aside"]
    assert (counts["evaluation"], counts["near_copies"]) == (6, 1)


def test_a_problem_whose_request_failed_was_evaluated_too(chosen):
    log = evaluation()[["question", "response", "gold"]]
    log = pd.concat([log, pd.DataFrame([{"question": ROLLS, "gold": "24", "error": "Timed out"}])])
    traces = bm.load_traces(log, references=False)
    examples = chosen([{"question": ROLLS, "solution": "24."}, CARP], 1, traces)
    assert examples.attrs["set_aside"]["evaluation"] == 1


@pytest.mark.parametrize(
    ("evaluated", "expected"),
    [
        ({}, "2 * 4 = 8.\nThe answer is 8."),
        ({"ending": "\n#### {}"}, "2 * 4 = 8.\n#### 8"),
        ({"ending": r"So $\boxed{{{}}}$."}, "2 * 4 = 8.\n$\\boxed{8}$"),
        ({"demand": " Put it in <answer> tags."}, "2 * 4 = 8.\n<answer>8</answer>"),
        (
            {"work": "", "ending": '{{"steps": ["We count."], "final_answer": {}}}'},
            json.dumps({"steps": ["2 * 4 = 8."], "final_answer": "8"}),
        ),
    ],
)
def test_the_final_answer_takes_the_evaluated_form(chosen, evaluated, expected):
    solutions = [
        "2 * 4 = <<2*4=8>>8.\n#### 8",
        r"2 * 4 = \boxed{8}.",
        "2 * 4 = 8. The answer is 8.",
    ]
    rows = [{"question": f"{n}?", "solution": s} for n, s in zip("ABC", solutions, strict=True)]
    examples = chosen(rows, traces=evaluation(**evaluated))
    assert [one[1]["content"] for one in examples["messages"]] == [expected] * 3
