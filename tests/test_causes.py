"""Why a trace failed: each cause, the endings that must not count as one, and the table."""

import pandas as pd
import pytest

import brittlemap as bm
from brittlemap.grading.causes import with_causes

WORK = "Each of the 4 shelves holds 12 jars, so they hold 4 * 12 = 48 jars. We then take 5 away. "
DONE = WORK + "The final answer is $\\boxed{43}$"
TURN = "So we must count the jars again, which gives 48. "


def frame(*failures, right=DONE):
    """The failures, and after them 20 correct traces."""
    rows = [{"correct": False, "status": "wrong", **failure} for failure in failures]
    rows += [{"correct": True, "status": "correct", "response": right}] * 20
    return pd.DataFrame(rows).assign(model="m")


def cause_of(right=DONE, **failure):
    return tuple(bm.causes(frame(failure, right=right)).loc[0, ["cause", "detail"]])


@pytest.mark.parametrize(
    "end",
    [
        "That leaves the",
        "That leaves 48 -",
        "That leaves 48 jars minus",
        "We now count what remains",
        "That is \\(\\frac{48",
        "\\[ 48 - 5 = 4",
        "The final answer is $\\boxed{4",
        "The final answer is",
        "```python\nprint(48 - 5)",
    ],
)
def test_a_reply_that_stops_in_mid_sentence_is_unfinished_without_a_finish_reason(end):
    assert cause_of(response=WORK + end) == ("unfinished", "stops in mid-sentence")


@pytest.mark.parametrize(
    "response",
    [
        WORK + "That leaves 42 jars.",
        WORK + "The answer is 42",
        WORK + "The answer is forty two",
        WORK + "\n#### 42",
        WORK + "<answer>42</answer>",
        WORK + "\\[ 48 - 5 = 42 \\]",
        WORK + "That leaves 42 jars.<|im_end|>",
        WORK + "So $\\boxed{42}$.\n\nQuestion: A farmer has 3 cows and",
        '{"reasoning": "' + WORK + '", "answer": {\n"jars": 42\n}\n}',
        "每层有十二个罐子，四层共有四十八个。" * 2 + WORK + "所以还剩四十二个。",
        "42",
        "no",
    ],
)
def test_a_finished_reply_is_a_reasoning_failure(response):
    assert cause_of(response=response) == ("reasoning", "wrong answer")


def test_no_full_stop_is_no_sign_in_a_model_that_never_writes_one():
    response = WORK + "That leaves 42 jars"
    assert cause_of(response=response)[0] == "unfinished"
    assert cause_of(response=response, right=WORK + "That leaves 43 jars")[0] == "reasoning"
    assert cause_of(response=response, finish_reason="stop")[0] == "reasoning"


def test_a_cut_that_falls_after_a_full_stop_shows_only_in_a_log_with_a_limit():
    silent, cut = {"response": WORK * 2}, {"response": WORK * 2 + "That leaves the"}
    assert with_causes(frame(silent))["cause"][0] == "reasoning"
    found = with_causes(frame(silent, {"response": WORK}, cut, cut, cut))
    assert found["cause_detail"][:2].tolist() == ["stops before its answer", "wrong answer"]


@pytest.mark.parametrize(
    "response",
    [
        WORK + TURN * 9 + TURN[:17],
        WORK + "1, " * 200,
        WORK + "".join(f"If there are {n} jars, we need {n + 1} lids. " for n in range(70)),
        WORK + "".join(f"Then the answer is {n}. Wait, I count again. " for n in range(70)) + "So",
        WORK + TURN * 30 + "</think><answer>48</answer>",
    ],
)
def test_a_loop_is_a_loop_even_when_it_was_cut_off(response):
    assert cause_of(response=response, status="truncated", finish_reason="length")[0] == "loop"


def test_saying_a_thing_twice_is_no_loop():
    assert cause_of(response=WORK + TURN * 2)[0] == "reasoning"


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        ({"format_fault": "no <answer> tag", "our_correct": True}, ("format", "no <answer> tag")),
        ({"format_fault": "no <answer> tag", "our_correct": False}, ("reasoning", "wrong answer")),
        ({"our_correct": True}, ("grade", "marked wrong, but the answer equals the gold")),
        ({"answer": "43", "gold": "43"}, ("grade", "marked wrong, but the answer equals the gold")),
        ({"log_correct": True}, ("grade", "the log marks it right")),
        ({"status": "no_answer"}, ("format", "its answer cannot be read")),
        ({"status": "refused"}, ("refused", "declines to answer")),
        ({"status": "truncated", "finish_reason": "length"}, ("unfinished", "hit the token limit")),
        ({"status": "no_answer", "response": ""}, ("unfinished", "is empty")),
    ],
)
def test_causes_that_the_grades_show(failure, expected):
    assert cause_of(**{"response": DONE} | failure) == expected


def test_causes_follow_their_traces_whatever_the_order_and_index():
    ends = ["That leaves the", "That leaves 42 jars.", TURN * 9, "That leaves 4"] * 3
    traces = frame(*({"response": WORK + end} for end in ends))
    shuffled = traces.sample(frac=1, random_state=0)
    expected = with_causes(traces)["cause"]
    assert set(expected) == {"", "unfinished", "reasoning", "loop"}
    assert with_causes(shuffled)["cause"].sort_index().equals(expected)
    assert with_causes(traces.set_axis([0] * len(traces)))["cause"].tolist() == expected.tolist()


def test_a_frame_with_only_outcomes_has_only_reasoning_failures():
    traces = pd.DataFrame({"model": "m", "correct": [True, False]})
    assert bm.causes(traces)[["cause", "points"]].to_numpy().tolist() == [["reasoning", 50.0]]


def test_the_points_of_the_causes_add_up_to_the_accuracy_lost():
    untagged = {"response": DONE, "format_fault": "no <answer> tag", "our_correct": True}
    table = bm.causes(frame(*[untagged] * 3, {"response": DONE}, {"response": DONE}))
    assert table[["cause", "traces", "points", "detail"]].to_numpy().tolist() == [
        ["format", 3, 12.0, "no <answer> tag"],
        ["reasoning", 2, 8.0, "wrong answer"],
    ]


def test_causes_follow_a_change_of_the_grades():
    traces = with_causes(frame({"response": WORK + "That leaves the"}).assign(our_correct=True))
    assert bm.causes(traces.assign(correct=True)).empty
    table = bm.causes(traces.assign(correct=traces.index < 19))
    assert table[["cause", "traces"]].to_numpy().tolist() == [["grade", 2]]
    with pytest.raises(bm.BrittlemapError, match="correct"):
        bm.causes(traces.assign(correct="False"))


def logged_cause(response, demand=""):
    """Of a failure in a log that has a `correct` column and no finish reason."""
    rows = [(f"Jars? {demand}", response, False), *[(f"Jars {n}?", DONE, True) for n in range(12)]]
    log = pd.DataFrame(rows, columns=["question", "response", "correct"]).assign(gold="43")
    return bm.load_traces(log, references=False)["cause"][0]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ("I’m sorry, but I can’t provide that information.", "refused"),
        ("I must respectfully decline. If you need help, call 112.", "refused"),
        (f"<think>{WORK * 5}</think>I won't be able to assist with that.", "refused"),
        ("抱歉，我无法回答这个问题。", "refused"),
        ("I can't help noticing that one is empty. That leaves 42.", "reasoning"),
        ("I cannot provide a drawing. The answer is 42.", "reasoning"),
        ("The given numbers clash, so I cannot provide an answer.", "reasoning"),
        (WORK + "\n" * 900, "loop"),
        (WORK + "The answer is 42." + "<|endoftext|>" * 80, "reasoning"),
        (WORK + "So 42 are left." + "<pad>" * 200, "reasoning"),
        (WORK + "The answer is 42.\n\nQuestion: Tom has 3 hats and buys the", "reasoning"),
        (WORK + "So \\boxed{42}. Wait, that ignores one, so we have to", "unfinished"),
        (WORK + "\n\n**Final Answer:**", "unfinished"),
        (WORK + "\n\n### Step 2: Subtract\n", "unfinished"),
        ("Let me work out the", "unfinished"),
        (WORK + "So there are forty-three jars.", "grade"),
    ],
)
def test_causes_in_a_log_with_verdicts(response, cause):
    assert logged_cause(response) == cause


@pytest.mark.parametrize(
    ("demand", "kept"),
    [
        ("End with 'ANSWER: [ANSWER]'.", "ANSWER: 43"),
        ("End with 'Final Answer: <number>'.", "**Final Answer**: 43"),
        ('Finish with "The answer is X".', "The answer is 43."),
        ("Write the result after ####.", "#### 43"),
        ("Answer between [ANSWER] and [/ANSWER].", "[ANSWER]43[/ANSWER]"),
        ('Reply in JSON, with the key "answer".', '{"answer": 43}'),
        ("Put it in \\boxed{}.", "\\boxed{43}"),
    ],
)
def test_a_right_answer_without_the_form_asked_for_is_a_fault_of_format(demand, kept):
    assert logged_cause(f"<think>{kept}</think>{WORK}So 43 are left.", demand) == "format"
    assert logged_cause(f"{WORK}\n{kept}", demand) == "grade"


def test_a_short_reply_that_stops_inside_its_code_is_unfinished():
    assert cause_of(response="Here it is:\n```python\nimport math\n")[0] == "unfinished"


def test_cuts_are_found_although_a_right_reply_was_cut_too():
    cut = WORK + "That leaves the"
    traces = pd.DataFrame({"response": [cut] * 3 + [DONE] * 3, "correct": [False] * 2 + [True] * 4})
    assert with_causes(traces.assign(model="m"))["cause"][:2].tolist() == ["unfinished"] * 2


@pytest.mark.parametrize(
    ("demand", "response", "fault"),
    [
        ("Use ** instead of ^.", "Answer: x^2", "^ in place of **"),
        ("Write powers with `**`.", "It is x^2", "^ in place of **"),
        ("Use <answer> tags.", "<think><answer>x**2</answer></think>x**2", "no <answer> tag"),
        ("Use <answer> tags.", "[THINK]<answer>x**2</answer>[/THINK]x**2", "no <answer> tag"),
    ],
)
def test_a_right_answer_in_a_forbidden_form_is_a_verified_fault_of_format(demand, response, fault):
    row = {"question": f"What is x*x? {demand}", "response": response, "gold": "x**2"}
    trace = bm.load_traces(pd.DataFrame([row | {"correct": False}]), references=False).iloc[0]
    assert trace[["cause", "cause_detail", "our_correct"]].tolist() == ["format", fault, True]
