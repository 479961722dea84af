"""Finding and comparing answers."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from graded import loaded, statuses
from hypothesis import given
from hypothesis import strategies as st

import brittlemap as bm
from brittlemap.grading import symbolic
from brittlemap.grading.equality import answer_key, same_answer

CASES = Path(__file__).parent / "fixtures"
ZERO_EVAL = "WildEval/ZeroEval/result_dirs"


def given_answers(pairs):
    """The status of each (answer, gold), where the log has a column for the answer."""
    rows = [
        {"response": "I worked it out.", "answer": answer, "gold": gold} for answer, gold in pairs
    ]
    return dict(zip(pairs, loaded(rows)["status"], strict=True))


@pytest.mark.parametrize("name", ["reading/grading.jsonl", "grading/grading-kinds.jsonl"])
def test_cases_that_tools_have_graded_wrongly(name):
    rows = map(json.loads, (CASES / name).read_text(encoding="utf-8").splitlines())
    graded = (
        bm.load_traces(CASES / name, references=False).set_index("trace_id")["status"].to_dict()
    )
    assert graded == {row["id"]: row["expect"] for row in rows}


EQUAL = [
    ("$1,250.00", "1250"), ("1 250", "1,250"), (r"1\,250", "# 1250"), ("−6", "-6"),
    ("-$6", "-6"), ("$-6", "-6"), (".5", "1/2"), ("5½", "5.5"), (r"5\frac{1}{2}", "11/2"),
    (r"-\dfrac34", "-0.75"), ("2.4 million", "2400000"), ("1e3", "1000"), ("７．５", "7.5"),
    ("twenty-one", "21"), ("35%", "0.35"), ("35", r"35\%"), (r"90^\circ", "90"), ("x = 4", "4"),
    ("12 cm^2", "12"), ("60 km/h", "60"), ("5kg", "5"), ("2:00 pm", "2"), ("0.3333333", "1/3"),
    ("0.30000000000000004", "0.3"), ("3 * 4 = 12", "12"), ("0", "0.0"), ("10", r"10\text{ cm}"),
    ("(b)", "B"), ("B) Oslo", "B"), (r"\text{(C)}", "C"), ("Option D", "(D)"), ("**A**", "A"),
    ("oslo.", "Oslo"), ("Yes, it is.", "yes"), ("True", "true"), (r"\text{even}", "even"),
    (r"\frac{\sqrt{2}}{2}", r"\frac{1}{\sqrt2}"),
    ("2*sqrt(3)", r"\sqrt{12}"), ("2√3", r"2\sqrt3"),
    ("3π/4", r"\frac{3\pi}{4}"), ("(x+1)^2", "x^2+2x+1"), ("2^10", "1024"), ("5!", "120"),
    ("3, -1", "-1, 3"), ("x = 3 or x = -1", "-1, 3"), ("(1/2, 3)", r"\left(\frac12,3\right)"),
    ("(-inf, 2] U (3, inf)", r"(-\infty,2]\cup(3,\infty)"), ("1 + 2i", "2i+1"),
    ("y = 2x + 1", "y=1+2x"), (r"1.5 \times 10^3", "1500"), ("2^(1/2)", r"\sqrt{2}"),
    (r"\begin{pmatrix} 0.5 \\ 2 \end{pmatrix}", r"\begin{pmatrix}1/2\\2\end{pmatrix}"),
    ("4", r"Half of 8 is $\boxed{4}$, as required."), ("3:4", "3:4"), ("ba", "ba"),
]  # fmt: skip


def test_equal_answers():
    assert given_answers(EQUAL) == dict.fromkeys(EQUAL, "correct")


UNEQUAL = [
    ("", "0"), ("18.5", "18"), ("0.33", "1/3"), ("1000001", "1000000"), ("35", "0.35"),
    ("12 or 13", "12"), ("12 or 13", "13"),
    ("12-13", "12"), ("86, 42", "128"), ("86 42", "128"),
    ("3xy", "3"), ("1234", "(1,234)"),
    ("3x", "3"), ("3i", "3"), ("3 pi", "3"), (r"3\sqrt{2}", "3"), ("3^2", "3"), ("5!", "5"),
    ("1/0", "1"), ("2:30", "2"), ("5 million", "5"), ("x > 3", "3"), ("x <= 3", "3"),
    ("x = 1, y = 3", "3"), ("A or B", "A"), ("A, B", "A"), ("A cat", "A"), ("C", "B"),
    ("not even", "even"), ("listen", "silent"), ("(3, 1)", "(1, 3)"), ("[1, 3)", "(1, 3)"),
    ("3.14", r"\pi"), ("3", "-1, 3"), ("two thirds", "2"),
    ("12345678901234567891", "12345678901234567890"),
    ("0.0000001", "0.0000002"), ("12_3", "12_5"), ("less than 5", "5"),
]  # fmt: skip


def test_unequal_answers():
    assert given_answers(UNEQUAL) == dict.fromkeys(UNEQUAL, "wrong") | {("", "0"): "no_answer"}


@given(
    st.integers(-(10**9), 10**9), st.sampled_from(["{}", "${:,}", "{}.00 pens", "\\boxed{{{:,}}}"])
)
def test_a_number_equals_itself_and_not_its_neighbour(number, form):
    written = form.format(number)
    assert answer_key(written) == str(number)
    assert same_answer(f"Adding 3 and 4 helps. So the answer is {written}.", str(number))
    assert same_answer(f"So we end with {written}.", str(number + 1)) is False


def test_equal_answers_share_a_key():
    groups = [["0.5", "1/2", r"\dfrac{1}{2}", "$0.50"], ["(b)", "B"], [r"2\sqrt3", r"$2 \sqrt{3}$"]]
    keys = [{answer_key(answer) for answer in group} for group in groups]
    assert keys == [{"0.5"}, {"B"}, {r"2\sqrt{3}"}]
    assert answer_key("[{'e', 'b', 'd', 'a', 'c'}]") == "[{'a', 'b', 'c', 'd', 'e'}]"


FOUND = [
    ("So she earns $18 in 2 days.", "18"),
    ("It will take 6 weeks to save $90.", "6"),
    ("He has 9 left (3 red and 6 blue).", "9"),
    ("The rate is 7/10 = 0.7, or 70%.", "70"),
    ("**Day 3:** 48 + 96 = 144 homes.", "144"),
    ("He needs **7** packs, with 2 spare.", "7"),
    ("The answer is 7. Wait, no. The answer is 9.", "9"),
    ("The answer is 12. Check: 12 * 2 = 24.", "12"),
    ("The answer is not 4. It is 5.", "5"),
    ("It is 40.\n\nNote: we ignored 2 days.", "40"),
    ("**Final Answer**\n\n\\[ \\boxed{-3} \\]\nI hope the answer is correct.", "-3"),
    ("#### 1. Add\n3 + 4 = 7\n#### 2. Double\nThat gives 14.", "14"),
    ("So 10-4 is 6", "6"),
    ("She has twelve left.", "12"),
    ("42.", "42"),
    ("That makes 1 000 000 in all.", "1000000"),
    ("答案是42个。", "42"),
    ("So we pick \\boxed{\\textbf{(B)}\\ 12}.", "12"),
    ("It is 3:45 PM.", "3:45 PM"),
    ("It is 5.\n#### 5\n\nQuestion: Bo has 2 hens and gets 7. How many?\nAnswer: 9", "5"),
    ("Thus the value is $\\frac{\\pi}{2}$.", "\\pi/2"),
    ("So the area is 4*sqrt(3).", "4\\sqrt{3}"),
    ("The roots are $\\boxed{2}$ and $\\boxed{5}$.", "5, 2"),
    ("Final Answer: The final answer is $x^2+1$. I hope it is correct.", "1+x^2"),
    ("Therefore the capital is Oslo.", "Oslo"),
    ("Yes, because 4 is even.", "yes"),
    ("No. Seven is odd.", "No"),
    ("A has 3 sides. So the correct option is (C), since 2 + 2 = 4.", "C"),
    ("ANSWER: D\n\nOption A is wrong.", "D"),
    ("B\n\nIt has 3 sides.", "B"),
    ("The answer is A because of the 3 sides.", "A"),
    ("I would choose B. Option C is not right.", "B"),
]


def test_the_final_answer_is_found():
    assert statuses(FOUND) == dict.fromkeys(FOUND, "correct")


MENTIONED = [
    ("First 18, then 18 + 2 = 20.", "18"),
    ("The answer is 12 or 13.", "13"),
    ("It is either 12 or 13.", "13"),
    ("The values are x = -4, x = -1, and x = -5.", "-5"),
    ("So it is $3\\sqrt{2}$.", "2"),
    ("So it is 2^5.", "2"),
    ("The answer is a prime, so C.", "A"),
    ("The capital is not Oslo.", "Oslo"),
]


def test_mentioning_the_gold_answer_is_not_enough():
    assert set(statuses(MENTIONED).values()) <= {"wrong", "no_answer"}


def test_the_question_helps_to_pick_the_number():
    cases = [
        ("There are 8 rows of 5 stars.", 8, "How many rows are there?"),
        ("It is 5 million.", 5, "How many million live there?"),
    ]
    assert statuses(cases) == dict.fromkeys(cases, "correct")


def test_options_may_be_named_by_letter_or_text():
    question = "Which is prime?\nA) 8\nB) 7\nC) 9"
    expected = {
        ("So the answer is 7.", "B", question): "correct",
        ("Only one has no factors, so we are left with 7.", "B", question): "correct",
        ("Answer: B", "7", question): "correct",
        ("Answer: 9", "B", question): "wrong",
    }
    assert statuses(list(expected)) == expected
    assert loaded([{"response": "Answer: B", "gold": "Oslo", "choices": ["Rome", "Oslo"]}]).correct[
        0
    ]


STATUSES = [
    ("So far we have 3", {"finish_reason": "MAX_TOKENS"}, "truncated"),
    ('{"steps": [], "final_answer": 3}\n\n\n', {"finish_reason": "length"}, "correct"),
    ('{"reasoning": "So far we have 3', {}, "truncated"),
    ("I'm sorry, but I can't help with that.", {}, "refused"),
    ("Bo has 3 hens. The rest cannot be determined.", {}, "no_answer"),
    ("It is 3.", {"correct": "FALSE"}, "wrong"),
    ("It is 4.", {"correct": "Yes"}, "correct"),
    ("It is 3.", {"correct": ""}, "correct"),
    ("It is 4.", {"answer": 3}, "correct"),
    ("The lemma follows by induction.", {"correct": 0}, "wrong"),
    ("", {"correct": False}, "no_answer"),
    (None, {"steps": ["1 + 2 = 3"]}, "correct"),
]


def test_status():
    traces = loaded({"response": response} | row for response, row, _ in STATUSES)
    assert traces["status"].tolist() == [expected for *_, expected in STATUSES]


SKY = "Air scatters blue light more than red light."
KNIGHTS = "Pia is honest, and Rex is a liar."
DOUBTFUL = [
    ("The answer is nearly 18.", "18"),
    ("So she has almost 18 left.", "18"),
    ("Answer: close to 18", "18"),
    ("Die Antwort lautet 3 Millionen.", "3000000"),
    ("정답은 3만 원입니다.", "30000"),
    ("Ответ: за 3 дня он продал 24 банки.", "24"),
    ("答えは24ではありません。", "24"),
    ("SELECT a FROM t WHERE b <> 1", "SELECT a FROM t WHERE b != 1"),
    ("SELECT a FROM t WHERE b = 'Cat'", "SELECT a FROM t WHERE b = 'cat'"),
    ("答案是3万件。", "3"),
    ("一共生产了3万件。", "30000"),
    ("答案是七。", "7"),
    ("日本的首都是东京。", "东京"),
    ("Answer: Short waves bounce off the air the most.", SKY),
    ("Answer: Rex is a liar, and Pia is honest.", KNIGHTS),
    ("Answer: Oslo has been the capital for ages.", "Oslo"),
    ("Answer: Vina tells the truth.", "Yes"),
    ("def f(): return 2 - 1", "def f():\n    return 1"),
    (r"\boxed{p \land q}", r"q \land p"),
    (r"\boxed{2, p \land q}", r"q \land p, 2"),
    (r"\boxed{" + " + ".join(rf"\ln({n})" for n in range(2, 151)) + "}", r"\ln(150!)"),
]
PLAINLY_WRONG = [
    ("The answer is nearly 20.", "18"),
    ("The answer is over 18.", "18"),
    ("So she has just under 18 left.", "18"),
    ("Answer: 18+", "18"),
    ("The answer is <b>41</b>.", "42"),
    ("答案是4万件。", "30000"),
    ("The answer is 2<sup>3</sup>.", "23"),
    ("The answer is <s>42</s> 41.", "42"),
    ("Answer: <i>x</i>", "<b>x</b>"),
    ("Die Antwort ist 24 oder 25.", "25"),
    ("Die Antwort lautet 3 Millionen.", "3"),
    ("So she earns $3K.", "3"),
    ("Die Antwort ist nicht 24.", "24"),
    ("The answer is 6!", "6", "What is 7!/7?"),
    ("The answer is $5!$", "5"),
    ("SELECT a FROM t WHERE b = 1", "SELECT a FROM t WHERE b != 1"),
    ("SELECT a - b FROM t", "SELECT a, b FROM t"),
    ("if (!done) stop()", "if (done) stop()"),
    ("Answer: 3, 1, 2", "1, 2, 3", "List 3, 1 and 2 from smallest to largest."),
    ("日本的首都是大阪。", "东京"),
    ("Answer: Bergen", "Oslo"),
    ("Answer: Bergen has been the capital for ages.", "Oslo"),
    ("Answer: West Virginia", "Virginia"),
    ("Answer: The Eiffel Tower", "The Great Wall of China"),
    ("Answer: Rex is honest, and Pia is a liar.", KNIGHTS),
    ("Answer: bear ant deer", "ant bear crow deer", "Sort the words crow, ant, deer and bear."),
    ("Answer: I do not know why.", SKY),
    ("Answer: It may be yes or it may be no.", "Yes"),
    ("Answer: Unknown", "True"),
    ("Answer: there is no such formula", r"\sqrt{2}"),
    (r"\boxed{1 - \sqrt{5})/4}", "7"),
    (r"\boxed{3, p \land q, 5}", r"q \land p, 2"),
]
RIGHT = [
    ("<p>6 * 7 = 42.</p><p>The answer is <b>42</b>.</p>", "42"),
    ("It is not <s>41</s>, as 6 * 7 = 42. The answer is 42.", "42"),
    ("Answer: <i>yes</i>", "yes"),
    ("So the answer is 12!", "12"),
    ("¡La respuesta es **70000**!", "70000"),
    ("The answer is 5!", "120"),
    ("The answer is three quarters.", "3 quarters"),
    ("The answer is 300 K.", "300"),
    ("よって、答えは「Answer: 16」となります。", "16"),
    ("Ответ: 20 г.", "20"),
    ("Ответ: Пётр продал 24 банки.", "24"),
    ("La réponse est 42.\n\nQuestion : Et ensuite ?\nRéponse : 7", "42"),
    ("Die Antwort lautet 42.\n\nFrage: Und dann?\nAntwort: Die Antwort lautet 7.", "42"),
    ("select COUNT(*) from pet;", "SELECT count(*) FROM pet"),
]


def test_markup_punctuation_and_language_do_not_hide_a_right_answer():
    assert statuses(RIGHT) == dict.fromkeys(RIGHT, "correct")


def test_what_cannot_be_told_is_unknown():
    assert statuses(DOUBTFUL) == dict.fromkeys(DOUBTFUL, "unknown")


def test_an_answer_that_is_readable_and_differs_is_wrong():
    assert statuses(PLAINLY_WRONG) == dict.fromkeys(PLAINLY_WRONG, "wrong")


def test_a_reply_that_never_answers_is_a_failure_whatever_the_gold():
    start = "Sunlight holds every colour, and each has its own wavelength. To see why, "
    rows = [
        {"response": ""},
        {"response": start + "we must first look at the"},
        {"response": start + "we look again at it. " * 30},
        {"response": start + "we look at the air.", "finish_reason": "length"},
        {"response": "I'm sorry, but I can't help with that."},
    ]
    traces = loaded(row | {"gold": SKY} for row in rows)
    assert traces["cause"].tolist() == ["unfinished", "unfinished", "loop", "unfinished", "refused"]


def test_an_unknown_grade_takes_the_logs_own_or_is_counted_apart():
    log = pd.DataFrame({"correct": [True, False, None], "id": list("abc"), "model": "m"})
    log = log.assign(question="Add 9 + 9.", response="Nearly 18 are left.", gold=18)
    traces = bm.load_traces(log, references=False)
    assert traces["status"].tolist() == ["correct", "wrong"]
    assert traces["our_correct"].isna().all()
    assert [(row["kind"], row["model"]) for row in traces.attrs["rejected"]] == [("unknown", "m")]


def test_a_sentence_is_compared_word_for_word_on_request():
    cases = [("Answer: Short waves bounce off the air the most.", SKY), (f"Answer: {SKY}", SKY)]
    assert list(statuses(cases, answer_kind="text").values()) == ["wrong", "correct"]


def test_endless_algebra_is_stopped_on_any_thread(monkeypatch):
    assert same_answer(r"\sqrt{44}", r"2\sqrt{11}")
    monkeypatch.setattr(symbolic, "CPU_SECONDS", 0.3)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(same_answer, "9^{9^{9^{9}}} + 1", r"\sqrt{7}").result() is None
        monkeypatch.undo()
        assert pool.submit(same_answer, r"\sqrt{28}", r"2\sqrt{7}").result()


SCRIPT = r"""
import multiprocessing
from brittlemap.grading.equality import same_answer

print(same_answer(r"\sqrt{8}", r"2\sqrt{2}"), flush=True)
with multiprocessing.get_context("fork").Pool(1) as daemons:
    print(daemons.apply(same_answer, (r"\sqrt{12}", r"2\sqrt{3}")))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="the script forks")
def test_algebra_needs_no_main_guard_and_imports_nothing_from_the_working_folder(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (tmp_path / "sympy.py").write_text("raise ImportError('the working folder was read')")
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.stdout.split(), done.stderr) == (["True", "True"], "")


def test_algebra_does_not_wait_for_another_threads_import():
    script = r"""
import threading
from brittlemap.grading.equality import same_answer

threading.Thread(target=__import__, args=["sympy"]).start()
print(same_answer(r"\sqrt{8}", r"2\sqrt{2}"))
"""
    command = [sys.executable, "-c", script]
    assert subprocess.check_output(command, text=True, timeout=100).strip() == "True"


def test_an_answer_is_never_run(tmp_path):
    marker = tmp_path / "ran"
    code = f"open({str(marker)!r},'w')"
    for answer in (code, f"1+{code}", rf"\text{{{code}}}+1", rf"\frac{{{code}}}{{2}}"):
        assert not same_answer(answer, r"\sqrt{2}")
    assert not marker.exists()


@pytest.mark.parametrize(
    ("model", "tolerance"), [("gpt-3.5-turbo-0125", 0.3), ("Mixtral-8x7B-Instruct-v0.1", 0.5)]
)
def test_accuracy_is_near_the_published_one(public, model, tolerance):
    summary = json.loads(public(f"{ZERO_EVAL}/gsm.summary.json").read_bytes())
    published = next(float(row["Acc"]) for row in summary if row["Model"] == model)
    traces = bm.load_traces(public(f"{ZERO_EVAL}/gsm/{model}.json"), references=False)
    assert (set(traces["model"]), len(traces), traces.attrs["rejected"]) == ({model}, 1319, [])
    assert 100 * traces["correct"].mean() == pytest.approx(published, abs=tolerance)
