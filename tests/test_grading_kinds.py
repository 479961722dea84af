"""Each kind of answer, in the forms in which models write it."""

import ast
import json
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import pandas as pd
import pytest
from graded import loaded, statuses
from hypothesis import assume, given
from hypothesis import strategies as st

import brittlemap as bm
from brittlemap.grading.equality import same_answer
from brittlemap.grading.gold import Gold
from brittlemap.grading.kinds.option import written_options
from brittlemap.grading.replies import parse_reply

FORMS = (Path(__file__).parent / "fixtures/grading/forms.jsonl").read_text(encoding="utf-8")
REPLIES = (Path(__file__).parent / "fixtures/grading/replies.jsonl").read_text(encoding="utf-8")
METALS = "Which metal is liquid?\nA) Iron\nB) Mercury\nC) Zinc\nD) Both A and B"
PRIMES = "Select all primes.\nA) 2\nB) 4\nC) 5\nD) 9"
CODE = "def f(x): ...\nassert f(1) == ??"


def passes(response, gold, question):
    return Gold([gold], question).judge(parse_reply(response))[1] == "correct"


@pytest.mark.parametrize(
    ("lines", "frame"),
    [
        (FORMS, "I worked it out.\nAnswer: {}"),
        (FORMS, "Done. <answer>{}</answer>"),
        (REPLIES, "{}"),
    ],
    ids=["announced", "in tags", "model-labelled replies"],
)
def test_right_forms_pass_and_wrong_ones_stay_failures(lines, frame):
    is_right = {
        (frame.format(one), gold, question): one in right
        for gold, question, right, wrong in (
            json.loads(line).values() for line in lines.splitlines()
        )
        for one in right + wrong
    }
    graded = statuses(list(is_right))
    assert {case: status == "correct" for case, status in graded.items()} == is_right
    unknown = {case[0] for case, status in graded.items() if status == "unknown"}
    assert unknown <= {"Lyon is bigger than Paris."}


@pytest.mark.parametrize(
    ("verb", "accepted"), [("Multiply", [1, 1, 1]), ("Simplify", [1, 1, 0]), ("Expand", [1, 0, 0])]
)
def test_a_polynomial_is_in_the_form_asked_for(verb, accepted):
    forms = ["2*x + 2*x**2", "2*x*(x + 1)", "x*(x + 1) + x**2 + x"]
    question = f"{verb} x*(2*x + 2)."
    graded = statuses([(f"Answer: {form}", "2*x**2 + 2*x", question) for form in forms])
    assert [status == "correct" for status in graded.values()] == accepted


def test_a_plain_wrong_answer_starts_no_algebra(monkeypatch):
    monkeypatch.setattr("brittlemap.grading.symbolic.equivalent", lambda *_: True)
    answers = [r"151.\overline{3}", r"3\sqrt{5}", "25π/2", "2:10", "infinity"]
    assert set(statuses([(rf"\boxed{{{one}}}", "151") for one in answers]).values()) == {"wrong"}


WHOLE = [
    (r"So \boxed{12} or \boxed{13}.", "13", "", False),
    (r"So $\boxed{12}$ or 13.", "12", "", False),
    (r"So $\boxed{0.5}$ or 50%.", "0.5", "", True),
    ("The answer is 12. Or maybe 13.", "12", "", False),
    ("That takes 120 minutes, or 2 hours.", "2", "How many hours?", True),
    ("Adding them gives 0x2f in all.", "0x2f", "", True),
    ("The sample holds 4.5 × 10^33 molecules.", "4.5e33", "", True),
    ("So the train leaves at 3:45 p.m. on the dot.", "15:45", "", True),
    ("It could be option A or option B.", "B", METALS, False),
    ("It is either (B) or (C).", "C", METALS, False),
    (r"So \boxed{B} or \boxed{C}.", "C", METALS, False),
    ("Option B looks likely. But no.\nAnswer: none of these", "B", METALS, False),
    ("Only one is liquid. Therefore it is mercury.", "B", METALS, True),
    ("Answer: B\nI think option C is a common mistake.", "B", METALS, True),
    ("The correct options are A and C.", "AC", PRIMES, True),
    ("The answer is A given that it flows.", "A", METALS, True),
    ('Answer - B\nThe format was "Answer: X".', "B", METALS, True),
    ("Answer: We count 3 crates. Each has 6. So there are 18.", "18", "", True),
    ("The answer is 20. Question: what is 2 + 3? The answer is 5.", "20", "", True),
    ("정답: B", "B", METALS, True),
    ("<answer>7</answer> as in <answer>answer here</answer>", "7", "", True),
    ("[ANSWER]\nassert f(1) == [1, 2]\n[/ANSWER]", "[1, 2]", CODE, True),
    ("We start with [3]. So f(1) returns `[1, 2]`.", "[1, 2]", CODE, True),
    ("The answer is:\n```python\n{'a': 1}\n```", "{'a': 1}", CODE, True),
    ('{"answer": [1, "a", true]}', "[1, 'a', True]", CODE, True),
    ('{"answer": "  "}', "'  '", CODE, True),
    ('{"answer": " "}', "'  '", CODE, False),
    ('{"answer": "K KBz."}', "'K KBz.'", CODE, True),
    (r"One is \boxed{2}, the other \boxed{7}. So \boxed{2, 7}.", "2, 7", "", True),
    ("So Rex is honest.", "Pia is honest", "", False),
    ("It is 42.<|im_end|>\n<|im_start|>user\nAnd 2 + 3?<|im_end|>5", "42", "", True),
    ("It is 42.\nUser: and 2 + 3?\nAssistant: The answer is 5.", "5", "", False),
    ("Answer: 42\n\nProblem 2: Add 2 and 3.\nAnswer: 5", "42", "", True),
    ("<think>Hm.</think>42<｜end▁of▁sentence｜><think>So.</think>5", "42", "", True),
    ("<think>It may be 4. No.\n<answer>42</answer>", "42", "", True),
    ("<think>I could say <answer>42</answer>, but", "42", "", False),
    ("I must use \\boxed{}.\nQuestion: What is 6 * 7?\nIt is \\boxed{42}.", "42", "", True),
    ("Question: What is 6 * 7?\nAnswer: 42", "42", "", True),
]  # fmt: skip


def test_whole_replies():
    expected = {case[:3]: case[3] for case in WHOLE}
    graded = statuses(list(expected))
    assert {case: status == "correct" for case, status in graded.items()} == expected
    assert "unknown" not in graded.values()


MARKERS = [
    ("<think>", "</think>"),
    ("", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("analysis", "assistantfinal"),
    ("Thinking...\n", "\n...done thinking.\n"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]


def test_thinking_gives_steps_but_never_the_answer():
    traces = loaded(
        {"response": rf"{opens}Maybe \boxed{{48}}. No.{closes}It makes 42."}
        for opens, closes in MARKERS
    )
    for trace in traces.itertuples():
        assert list(trace.steps) == [r"Maybe \boxed{48}.", "No.", "It makes 42."]
        assert (trace.thinking, trace.thinking_steps) == (r"Maybe \boxed{48}. No.", 2)
        assert trace.answer == "42"


def test_a_tag_in_the_thinking_meets_no_demand_whatever_the_marker():
    row = {"question": "Add 1 and 2. Answer in <answer> tags.", "correct": False}
    traces = loaded(
        row | {"response": f"{opens}So <answer>3</answer>.{closes}It makes 3."}
        for opens, closes in MARKERS
    )
    assert set(zip(traces["cause"], traces["format_fault"], strict=True)) == {
        ("format", "no <answer> tag")
    }


@pytest.mark.parametrize(("opens", "closes"), [("<think>", "</think>"), ("[THINK]", "[/THINK]")])
def test_a_prompt_can_open_the_thinking(opens, closes):
    replies = [f"It is 4.{closes}It is 3.", "It may be 3."]
    traces = loaded({"question": f"Add 1 and 2. {opens}", "response": one} for one in replies)
    assert traces["status"].tolist() == ["correct", "truncated"]


def test_thinking_that_is_given_apart_is_kept_once():
    replies = ["It is 4.", "<think>The answer is 5.</think>It is 4."]
    traces = loaded({"response": one, "thinking": "The answer is 5."} for one in replies)
    assert list(map(list, traces["steps"])) == [["The answer is 5.", "It is 4."]] * 2
    assert traces["answer"].tolist() == ["4", "4"]


@pytest.mark.parametrize(
    ("kind", "response", "gold", "expected"),
    [
        ("exact", r"So \boxed{455/2527}", "65/361", False),
        ("exact", "The answer is 65/361.", "65/361", True),
        ("exact", "Dividing by 7 leaves 65/361.", "65/361", True),
        ("exact", "Answer: 5.0", "5", False),
        ("exact", "Answer: oslo", "Oslo", False),
        ("text", "Answer: -5", "5", False),
        ("literal", "Answer: (1, 3)", "[1, 3]", False),
        ("formula", "Answer: b*a", "ab", True),
        ("number", "Answer: 2 pm", "2:00", True),
        ("option", "Answer: (K)", "K", True),
    ],
)
def test_a_kind_can_be_forced(kind, response, gold, expected):
    (status,) = statuses([(response, gold)], answer_kind=kind).values()
    assert status == ("correct" if expected else "wrong")


def test_an_unknown_kind_is_refused():
    with pytest.raises(bm.BrittlemapError, match="exact"):
        loaded([], answer_kind="fuzzy")


def test_words_and_code_are_left_to_the_logs_own_grade():
    sure = ["12", "0x1f", r"2\sqrt{3}", "B", "3:45", "['']", "no"]
    open_to_words = ["Oslo", "def f():\n    return 1", "x**2 + C", "The lemma holds for n = 1."]
    rows = [{"response": "Answer: 7", "gold": one, "correct": True} for one in sure + open_to_words]
    assert loaded(rows)["our_correct"].tolist() == [False] * 7 + [pd.NA] * 4
    assert not loaded(rows[7:], answer_kind="text")["our_correct"].isna().any()


@given(st.integers(-(2**70), 2**70), st.integers(-3, 3), st.sampled_from([hex, bin, oct, str]))
def test_numerals_are_equal_just_when_their_values_are(value, gap, written):
    assert same_answer(written(value + gap), hex(value)) == (gap == 0)


@given(st.integers(100, 999), st.integers(-99, 99), st.integers(0, 1), st.integers(0, 1))
def test_no_value_is_too_small_to_differ(digits, power, gap, shift):
    answer = rf"{(digits + gap) / 100} \times 10^{{{power + shift}}}"
    assert same_answer(answer, f"{digits}e{power - 2}") == (gap == shift == 0)


@given(st.integers(0, 10**12), st.integers(1, 12))
def test_decimals_that_differ_in_the_last_place_are_unequal(digits, places):
    one, other = (f"{n // 10**places}.{n % 10**places:0{places}}" for n in (digits, digits + 1))
    assert not same_answer(one, other)
    assert same_answer(one, str(Fraction(digits, 10**places)))


@given(st.integers(0, 1439), st.sampled_from([0, 1, 60, 720]))
def test_times_are_equal_just_when_the_clock_is(minutes, gap):
    assume(gap != 720 or not 600 <= minutes < 780)  # 10:00 to 12:59 do not show a 24-hour clock
    hour, minute = divmod((minutes + gap) % 1440, 60)
    answer = f"{hour % 12 or 12}:{minute:02} {'ap'[hour // 12]}.m."
    assert same_answer(answer, f"{minutes // 60:02}:{minutes % 60:02}") == (gap == 0)


@given(st.integers(-99, 99), st.integers(-99, 99), st.integers(0, 1))
def test_polynomials_are_equal_just_when_their_terms_are(a, b, gap):
    assert same_answer(f"(x + {a})*(x + {b})", f"x**2 + {a + b}*x + {a * b + gap}") == (gap == 0)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text("aA .'#", max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.tuples(inner),
    max_leaves=3,
)


@given(VALUES, VALUES)
def test_literals_are_equal_just_when_python_says_so(one, other):
    assert passes(json.dumps({"answer": repr(one)}), repr(one), CODE)
    assert passes(json.dumps({"answer": repr(one)}), repr(other), CODE) == (one == other)


def test_a_reply_that_is_only_a_dictionary_is_its_own_answer():
    gold = "{'a': [1, 2]}"
    replies = [gold, '{"a": [1, 2]}', "{'a': (1, 2)}", "{'a': [1,"]
    graded = loaded([{"response": reply, "gold": gold} for reply in replies])
    assert graded["status"].tolist() == ["correct", "correct", "wrong", "truncated"]
    assert graded["cause"].tolist() == ["", "", "reasoning", "unfinished"]


SOUP = st.lists(
    st.sampled_from([*"019AB ,.:()[]{}'$\\-=/_\n", "0x", " or ", "e", "Answer: ", r"\boxed{"]),
    max_size=12,
).map("".join)


@given(SOUP, SOUP, st.sampled_from(["", METALS, CODE]))
def test_any_text_can_be_read(response, gold, question):
    assume(gold.strip())
    key = Gold([gold], question, written_options(question))
    answer, status = key.judge(parse_reply(response))
    assert answer or status in ("no_answer", "truncated")


def test_cruxeval_is_graded_as_python_would(public):
    rows = json.loads(
        public("WildEval/ZeroEval/result_dirs/crux/gpt-3.5-turbo-0125.json").read_bytes()
    )
    agrees = []
    for row in rows:
        (reply,) = row["output"]
        with suppress(ValueError, SyntaxError, KeyError, TypeError):
            answer = json.JSONDecoder().raw_decode(reply[reply.index("{") :])[0]["answer"]
            value = ast.literal_eval(answer) if isinstance(answer, str) else answer
            is_equal = value == ast.literal_eval(row["answer"])
            agrees.append(passes(reply, row["answer"], row["question"]) == is_equal)
    assert len(agrees) > 400
    assert all(agrees)


def test_a_bare_answer_is_no_step_even_if_its_tag_is_left_open():
    start = r"<think>Two sevens make 14.</think> <answer> \boxed{14}"
    for trace in loaded({"response": start + end} for end in ["</answer>", "", "\n"]).itertuples():
        assert (list(trace.steps), trace.answer) == (["Two sevens make 14."], "14")
