"""The mistakes and their account, on logs whose truth is known."""

import random

import pandas as pd
import pytest
import synthetic

import brittlemap as bm
from brittlemap.core.files import ROOT

WORKING = "I take the pieces one at a time, and with care I put all that the story says together."


def log(answers, golds, **columns):
    """Replies that show nothing but their answers."""
    table = pd.DataFrame({"answer": answers, "gold": golds}).astype(str)
    table = table.assign(correct=table["answer"] == table["gold"])
    return table.assign(question=[f"Problem {'x' * n}" for n in table.index]).assign(**columns)


def reported(traces):
    found = bm.mistakes(traces)
    return found[found["reported"]]["mistake_id"].value_counts().to_dict()


def replies(*rows):
    return bm.load_traces(pd.DataFrame(rows, columns=["question", "response", "gold"]))


GOLDS = random.Random(0).sample(range(120, 960, 12), 40)


def test_a_small_models_log_opens_with_the_slips_that_a_calculator_mends():
    traces = bm.load_traces(ROOT / "tests/fixtures/mistakes/slips.jsonl.xz")
    found = bm.mistakes(traces)
    account = bm.lost_points(traces, found)
    first, last = account.iloc[0], account.iloc[-1]
    assert (first["mistake_id"], first["remedy"]) == ("slip", "tool")
    assert first["traces"] == found[found["mended"]]["trace_id"].nunique() > 0.7 * 388
    assert last["mistake_id"] == "unexplained" and len(first["examples"]) == 2
    assert account["points"].sum() == pytest.approx(100 * (1 - traces["correct"].mean()))
    assert found.groupby("trace_id")["primary"].sum().max() == 1
    assert len(bm.failures(traces, found)) == account["traces"].sum() == (~traces["correct"]).sum()


def test_a_slip_is_mended_only_if_the_plan_was_right():
    question = "Ann has 74 beads, loses 3 and then doubles them. How many has she?"
    found = bm.mistakes(
        replies(
            (question, "She keeps 74 - 3 = 67. Then 67 * 2 = 134. The answer is 134.", "142"),
            (question, "She keeps 74 - 3 = 67. Then 67 + 2 = 69. The answer is 69.", "142"),
        )
    ).query("primary")
    assert found[["mistake_id", "step", "mended"]].to_numpy().tolist() == [
        ["slip", 0, True],
        ["false_calculation", 0, False],
    ]
    assert found["evidence"].str.contains("71").all()


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("factor", lambda gold: gold // 2),
        ("power_of_ten", lambda gold: gold * 100),
        ("sign", lambda gold: -gold),
        ("off_by_one", lambda gold: gold + (-1) ** (gold // 12)),
        ("rounding", lambda gold: gold + 0.25),
        ("too_low", lambda gold: gold - 20 - gold % 17),
        ("favourite", lambda gold: 77),
    ],
)
def test_a_planted_pattern_of_numbers_leads_the_account(name, wrong):
    account = bm.lost_points(log(map(wrong, GOLDS), GOLDS))
    assert account["mistake_id"][0] == name and account["traces"][0] > 0.8 * len(GOLDS)


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("form", " ".join),
        ("case", lambda words: ", ".join(words).upper()),
        ("order", lambda words: ", ".join(words[::-1])),
        ("missing_items", lambda words: ", ".join(words[1:])),
        ("extra_items", lambda words: ", ".join([*words, "spare"])),
        ("one_character", lambda words: ", ".join(words)[:-1] + "q"),
    ],
)
def test_a_planted_pattern_of_words_leads_the_account(name, wrong):
    lists = [random.Random(n).sample(synthetic.THINGS, 4) for n in range(20)]
    account = bm.lost_points(log(map(wrong, lists), map(", ".join, lists)))
    assert (account["mistake_id"][0], account["traces"][0]) == (name, 20)


@pytest.mark.parametrize(
    ("answer", "gold", "names"),
    [
        ("x - y", "y - x", []),
        ("-3, 4", "3, 4", ["sign"]),
        ("[1.5, 2]", "[15, 2]", []),
        ("(2 + 3) * x", "2 + 3 * x", []),
        ("1e400", "7", []),
    ],
)
def test_answers_of_another_value_are_not_equal_but_for_form(answer, gold, names):
    found = bm.mistakes(log([answer], [gold]))["mistake_id"]
    assert list(found[found.isin(["form", "order", "case", "sign"])]) == names


def test_a_step_short_and_a_step_too_far():
    parts = [(gold, gold + 131 + n) for n, gold in enumerate(GOLDS)]
    solutions = [f"First a + b = {other}. Then c - d = {gold}." for gold, other in parts]
    short = log([other for _, other in parts], GOLDS, reference=solutions)
    assert reported(short)["step_short"] == len(GOLDS)
    onward = [[f"So a + b = {gold}.", f"Then c + d = {other}."] for gold, other in parts]
    assert reported(short.assign(reference="", steps=onward))["step_too_far"] == len(GOLDS)


def test_a_confusion_is_named_by_what_the_options_say():
    draw, rows = random.Random(1), []
    for n in range(120):
        options = draw.sample(["a square", "a rhombus", "a circle", "a kite"], 4)
        right = options[n % 4]
        chosen = "a rhombus" if right == "a square" else draw.choice(options)
        question = f"Which is shape {n}?\n" + "".join(map("{}) {}\n".format, "ABCD", options))
        rows.append((question, *("ABCD"[options.index(one)] for one in (chosen, right))))
    questions, answers, golds = zip(*rows, strict=True)
    found = bm.mistakes(log(answers, golds, question=questions)).query("reported")
    mixed = found[found["mistake_id"] == "confusion"]["evidence"]
    assert set(mixed) == {"answers a rhombus (gold: a square)"}


def test_models_that_agree_on_a_wrong_answer_put_the_gold_in_doubt():
    draw = random.Random(2)
    logs = [
        log([1001 + n if n < 5 else draw.randrange(2000) for n in range(40)], GOLDS, model=model)
        for model in "abc"
    ]
    account = bm.lost_points(pd.concat(logs)).query("mistake_id == 'models_agree'")
    assert list(account["traces"]) == [5, 5, 5] and set(account["remedy"]) == {"benchmark"}


def test_answers_that_have_nothing_to_do_with_their_problems_are_not_explained():
    for seed in range(10):
        draw = random.Random(seed)
        golds = [round(draw.lognormvariate(3, 1.5)) for _ in range(60)]
        answers = draw.sample(golds, 60) if seed % 2 else [draw.randrange(200) for _ in golds]
        assert not reported(log(answers, golds))


def test_a_pattern_is_found_where_many_problems_share_a_gold():
    golds = [1 + n % 8 for n in range(120)]
    assert reported(log([gold + 1 for gold in golds], golds))["off_by_one"] == 120


def test_samples_of_one_problem_are_one_piece_of_evidence():
    one = log([60] * 50, [120] * 50, question="How many?", trace_id=range(50))
    assert not reported(one)


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("no_working", "The answer is {}."),
        ("asserted", WORKING + " After solving all of these, we get {}."),
        ("unreached", WORKING + " So 2000 + 1000 = 3000. The answer is {}."),
        ("imagined_tool", WORKING + " Using a calculator, {0} + 0 = {0}."),
        ("bluff", WORKING + " It is a known result that {0} + 0 = {0}."),
        ("guess", WORKING + " I will guess that {0} + 0 = {0}."),
    ],
)
def test_a_habit_stands_beside_its_share_of_the_correct_traces(name, reply):
    draw = random.Random(3)
    sound = WORKING + " So {0} + 0 = {0}."
    rows = [(f"Find {'x' * g}.", sound.format(g), g) for g in GOLDS[:18]]
    rows += [(f"Find {'x' * g}.", reply.format(g), g) for g in GOLDS[18:20]]
    rows += [(f"Find {'x' * g}.", reply.format(draw.randrange(999)), g) for g in GOLDS[20:]]
    found = bm.mistakes(replies(*rows)).query("source == 'habit'")
    assert set(found["mistake_id"]) == {name} and len(found) == 20 and found["reported"].all()
    assert set(found["correct_share"]) == {0.1}


def test_bare_answers_are_a_mistake_if_working_was_asked_for_and_are_mentioned_if_not():
    draw = random.Random(4)
    rows = [(f"Find {'x' * g}.", str(g if g % 5 == 0 else draw.randrange(999)), g) for g in GOLDS]
    (rest,) = bm.lost_points(replies(*rows)).itertuples()
    assert (rest.mistake_id, rest.remedy) == ("unexplained", "prompt") and "100%" in rest.basis
    asked = replies(*((f"{question} Think step by step.", *rest) for question, *rest in rows))
    assert list(bm.lost_points(asked)["mistake_id"]) == ["no_working"]


def test_other_causes_have_their_rows_and_a_suite_its_tasks():
    traces = log([1, 2, 3, 4], [1, 2, 7, 9], skill=list("abab"), cause_detail="no tag")
    traces = traces.assign(correct=[True, False, False, False], cause=["", *["format"] * 2, "loop"])
    table = bm.lost_points(traces, by_skill=True)
    assert table[["skill", "mistake_id", "points"]].to_numpy().tolist() == [
        ["a", "format_unverified", 50],
        ["b", "format", 50],
        ["b", "loop", 50],
    ]
    assert list(bm.tables.account(table).shown["Points lost"]) == ["100.0", "50.0"]


def test_a_log_with_no_failure_has_an_empty_account():
    traces = log(GOLDS, GOLDS)
    assert bm.mistakes(traces).empty and bm.failures(traces).empty
    assert bm.tables.account(account := bm.lost_points(traces)).shown.empty
    assert bm.plots.account(account).name == "account"


def test_the_mistakes_do_not_depend_on_the_order_of_the_rows():
    draw = random.Random(5)
    golds = GOLDS * 2
    answers = [gold // 2 if draw.random() < 0.3 else draw.randrange(999) for gold in golds]
    traces = log(answers, golds, trace_id=range(80), question=[f"Q{gold}" for gold in golds])
    key = ["trace_id", "mistake_id"]
    one, other = (bm.mistakes(t).set_index(key).sort_index() for t in (traces, traces[::-1]))
    pd.testing.assert_frame_equal(one, other)


def test_metrics_are_flat_and_keep_their_keys():
    numbers = bm.metrics(log([gold // 2 for gold in GOLDS[:30]] + GOLDS[30:], GOLDS))
    assert numbers.keys() == bm.metrics(log(GOLDS, GOLDS)).keys()
    assert {type(value) for value in numbers.values()} == {float}
    assert (numbers["accuracy"], numbers["cause/reasoning"]) == (0.25, 0.75)
    assert numbers["mistake/factor"] == 0.75
    assert sum(v for key, v in numbers.items() if key.startswith("mistake/")) == 0.75


def test_kinds_need_an_analyst():
    with pytest.raises(bm.BrittlemapError, match="analyst"):
        bm.mistakes(log([1], [2]), kinds=["forgets the units"])
