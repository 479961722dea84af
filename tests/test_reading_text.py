"""Sentences, replies and questions."""

import json

import pytest
from graded import loaded
from hypothesis import given
from hypothesis import strategies as st

from brittlemap.grading.replies import parse_reply
from brittlemap.text.mathematics import plain
from brittlemap.text.questions import problem_id, question_key
from brittlemap.text.sentences import split_sentences

PIECES = ["\\[", "\\]", "$", "$$", "{", "}", '"', "answer", ":", "\\boxed{", "\n", ". ", "1.", "- "]
PIECES += ["<think>", "</think>", "Step 2:", "**", "7", " ", "x", "\\", '{"steps":[', "/0", ","]
MESS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Each is $2.75.", "Two cost $5.50."],
        ["She leaves at 9 a.m. and walks 1.5 km."],
        ["She leaves at 9 a.m.", "Then she walks."],
        ["Dr. Okafor and Mrs. Li buy 3 lbs. of rice, e.g. Basmati.", "It costs 4."],
        ["J. K. Lund has 4 oz. left.", "The answer is B.", "So we stop."],
        ["There are 5! = 120 orders.", "Is that all?", "Yes!"],
        ["The terms are 1, 2, ... and so on.", "We stop at 9."],
        ["he has 3.", "she has 4."],
        ["He has 12.", "12 - 4 = 8.", "8 are left."],
        ['She said "stop."', "He stopped (at last.)", "Done."],
        [
            r"Let $f(x) = 3. X + n! K$ be given.",
            r"Then \(y = 2.5\).",
            "So $x = 3.$",
            "We are done.",
        ],
        [r"We have \[ a = 1. B = 2. \]", r"Hence $\left. f \right.$ is Fine."],
        ["It is 2**3 + 4**2 = 24."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        ("1. Mr. Li has 8. He eats 3.", ["Mr. Li has 8.", "He eats 3."]),
        ("Do this: 1. Add 4. 2. Halve it.", ["Do this:", "Add 4.", "Halve it."]),
        ("**Step 1:** Add them.\nStep 2.\n- Halve it\n* Stop", ["Add them.", "Halve it", "Stop"]),
        ("### Step 3: Total\n---\n(a) It is **9**.\n```\n", ["Total", "It is 9."]),
        ("x = 3\ny = 4\n-5 + 1 = -4", ["x = 3", "y = 4", "-5 + 1 = -4"]),
        ("The total is:\n\n3 + 4 = 7\n\nSo 7.", ["The total is: 3 + 4 = 7", "So 7."]),
        ("We get\n\\[\nx = 2\n\\]\nNext, add.", ["We get \\[ x = 2 \\]", "Next, add."]),
        (r"So \[x = 2.\]Then $y = 1.$Done now.", [r"So \[x = 2.\]", "Then $y = 1.$", "Done now."]),
        ("一共三个。剩下两个。", ["一共三个。", "剩下两个。"]),
        (" \n1.\n- \n**\n", []),
        ("- 5 + 3 = -2\n- 5 + 3 = 8\n- 5 + 3 = 9", ["- 5 + 3 = -2", "5 + 3 = 8", "5 + 3 = 9"]),
        ("# of calls to f(**a) and g(1, **b)", ["# of calls to f(**a) and g(1, **b)"]),
    ],
)
def test_layout_and_markers(text, sentences):
    assert split_sentences(text) == sentences


@given(MESS)
def test_any_text_gives_clean_sentences_and_a_reply(text):
    for sentence in split_sentences(text):
        assert sentence == " ".join(sentence.split())
        assert any(character.isalnum() for character in sentence)
    assert all(step.strip() for step in parse_reply(text).steps)


def test_a_trace_of_thousands_of_sentences_is_kept_whole():
    traces = loaded([{"response": " ".join(f"Day {n} costs ${n}.50." for n in range(5000))}])
    assert (len(traces["steps"][0]), traces["answer"][0]) == (5000, "$4999.50")


REPLIES = [
    (
        '{"steps": ["Add. Halve.", "Stop."], "final_answer": 4.50}',
        ["Add. Halve.", "Stop."],
        "4.50",
    ),
    (
        '{"steps": [{"step": 1, "explanation": "Add.", "output": "7"}], "answer": 0}',
        ["Add. 7"],
        "0",
    ),
    (
        'Sure!\n```json\n{"reasoning": "Add.\nHalve.", "answer": "7"}\n```',
        ["Add.", "Halve."],
        "7",
    ),
    (
        r'{"reasoning": "2 \times \frac{1}{2} \neq \beta", "answer": "\frac{1}{2}"}',
        [r"2 \times \frac{1}{2} \neq \beta"],
        r"\frac{1}{2}",
    ),
    (
        r'{"reasoning": "So \\(x\\).\nthen \u00e9.", "answer": "1"}',
        [r"So \(x\).", "then é."],
        "1",
    ),
    (
        '{"reasoning": "A "big" box is 5" wide.", "answer": "5"}',
        ['A "big" box is 5" wide.'],
        "5",
    ),
    ('{"steps": ["A "big" one", "B",], "final_answer": 3,}', ['A "big" one', "B"], "3"),
    ("{'steps': ['Add', 'Halve'], 'final_answer': '9'}", ["Add", "Halve"], "9"),
    ('{"reasoning": "Add." "answer": $1,200}', ["Add."], "$1,200"),
    ('"reasoning": "Add.",\n"answer": "6"', ["Add."], "6"),
    ('{"answer": "3", "reasoning": "Not 4."}', ["Not 4."], "3"),
    (
        '{"reasoning": "A.", "answer": "3"} No: {"reasoning": "B.", "answer": "4"}',
        ["A.", "B."],
        "4",
    ),
    (
        '{"reasoning": "It is 4 and 6.", "answer": {"red": 4, "blue": 6}}',
        ["It is 4 and 6."],
        "4, 6",
    ),
    ('{"steps": ["It is 5."], "final_answer": null}', ["It is 5."], ""),
    ('{"steps": ["It is 25."], "final_answer": "2', ["It is 25."], ""),
    ('{"steps": ["So the answer is 5."]}', ["So the answer is 5."], "5"),
    ('Add 2 and 3.\n{"answer": 5}', ["Add 2 and 3."], "5"),
    ("<think>The answer is 7.</think>It is 8.", ["The answer is 7.", "It is 8."], "8"),
    ('Maybe \\boxed{7}.</think>{"answer": 8}', ["Maybe \\boxed{7}."], "8"),
    ("<think>The answer is 7.", ["The answer is 7."], ""),
    ("<think>The answer is 7.</think>", ["The answer is 7."], ""),
    ("Add 1.\n<answer>12</answer>", ["Add 1."], "12"),
    ("So 3 + 4 = 7.\n#### 7", ["So 3 + 4 = 7."], "7"),
]


def test_replies():
    read = [(text, (reply := parse_reply(text)).steps, reply.answer()) for text, *_ in REPLIES]
    assert read == REPLIES


def test_a_reply_tells_its_visible_text_and_how_its_answer_is_marked():
    marks = {
        '{"why": "The answer is off. Problem: a slip.", "answer": 4}': "json",
        r"So \boxed{4}.": "box",
        "<answer>4</answer>": "tag",
        "4</answer>": "tag",
        "2 + 2 = 4\n#### 4": "####",
        "The answer is 4.": "words",
        "That makes 4.": None,
    }
    replies = [parse_reply(rf"[THINK]\boxed{{5}}[/THINK]{said}<|im_end|>") for said in marks]
    assert {reply.said: reply.mark for reply in replies} == marks


STEP = st.text('abtnfru \\"{}[],:é\n1', min_size=1).map(str.strip).filter(bool)


@given(st.lists(STEP, max_size=4), st.integers(), st.booleans())
def test_valid_json_keeps_its_steps(steps, answer, ascii_only):
    text = json.dumps({"steps": steps, "final_answer": answer}, ensure_ascii=ascii_only)
    reply = parse_reply(text)
    assert (reply.steps, reply.answer()) == (steps, str(answer))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "mac_roman", "latin-1"])
def test_a_question_is_recognised_through_garbling(encoding):
    garbled = 'Zoë’s  “big" box –\xa0how many?'.encode().decode(encoding)
    assert question_key(garbled) == question_key('Zoë\'s "big" box - how\nmany?')


@pytest.mark.parametrize(
    ("one", "other"),
    [("Is 3+4 odd?", "Is 3-4 odd?"), ("Find f'(2).", "Find f(2)."), ("Add 1.5", "Add 15"),
     ("Find f''(2).", "Find f'(2)."), ("三加四", "三加五"), ("Add 1 1/2", "Add 11/2")],
)  # fmt: skip
def test_different_questions_stay_different(one, other):
    assert problem_id(one) != problem_id(other)


@pytest.mark.parametrize("text", ["√π", "3×£5", "2√π ≈ 3.5", "√∞", "√∑x"])
def test_valid_text_is_not_taken_for_garbled(text):
    assert plain(text) == text


@pytest.mark.parametrize("encoding", ["cp1252", "mac_roman"])
@pytest.mark.parametrize("text", ["7 × 8 = 56", "56÷8 = 7", "x ≥ 3"])
def test_a_lone_garbled_operator_is_mended(text, encoding):
    assert plain(text.encode().decode(encoding)) == text
