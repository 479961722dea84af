"""From files as people save them to the trace table."""

import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reading import read, table

import brittlemap as bm
from brittlemap import BrittlemapError
from brittlemap.cli import main
from brittlemap.core.frames import checked
from brittlemap.traces import files, limits

FIXTURES = Path(__file__).parent / "fixtures" / "reading"
ROWS = [
    {
        "id": "a",
        "question": "Zoë’s 3 buns cost £2.50 each; total?",
        "response": "Each is 2.50.\nSo 7.5.",
        "gold": "7.5",
    },
    {
        "id": "b",
        "question": 'A "big" box has 1,250. Two?',
        "response": "It is 2,400, I think.",
        "gold": "2500",
    },
    {"id": "007", "question": "What is 2 - 8?", "response": "It is -6.", "gold": "-6"},
]
ROW = ROWS[2]


def as_csv(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([list(rows[0]), *(row.values() for row in rows)])
    return text.getvalue()


def as_lines(rows=ROWS):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.fixture
def save(tmp_path):
    def write(content, name="traces.dat"):
        content = as_lines(content) if isinstance(content, list) else content
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


FRAME = pd.DataFrame(ROWS)
FORMS = {
    "csv": as_csv(),
    "tsv": as_csv(delimiter="\t"),
    "semicolons": "sep=;\r\n" + as_csv(delimiter=";"),
    "decimal comma": as_csv(
        [ROWS[0] | {"gold": "7,5"}, ROWS[1] | {"gold": "2.500"}, ROW], delimiter=";"
    ),
    "byte-order mark": as_csv().encode("utf-8-sig"),
    "windows": as_csv().encode("cp1252"),
    "macintosh": as_csv(lineterminator="\r", quoting=csv.QUOTE_ALL).encode("mac_roman"),
    "utf-16": as_csv(delimiter="\t").encode("utf-16"),
    "utf-16 unmarked": as_lines().encode("utf-16-le"),
    "title": 'Results, March\n"Run 3"\n,,,\n' + as_csv() + ",,,\n\n",
    "names": as_csv().replace("id,question,response,gold", "ID, Problem ,modelOutput,Ground Truth"),
    "header again": as_csv(ROWS[:1]) + as_csv(ROWS[1:]),
    "padded": as_csv(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "index column": FRAME.to_csv(),
    "guarded": as_csv([*ROWS[:2], ROW | {"gold": "'-6", "id": '="007"'}]),
    "list": json.dumps(ROWS, indent=2),
    "fenced": f"```json\n{json.dumps(ROWS, indent=2)}\n```\n",
    "objects in a row": "".join(json.dumps(row, indent=2) for row in ROWS),
    "wrapped": json.dumps({"note": "x", "results": ROWS}),
    "by column": FRAME.to_json(),
    "split": FRAME.to_json(orient="split"),
    "by id": FRAME.set_index("id").to_json(orient="index"),
    "gzip": gzip.compress(as_lines().encode()),
    "xz": lzma.compress(as_csv().encode()),
    "parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(save, form):
    traces = table([save(FORMS[form])], strict=True)
    pd.testing.assert_frame_equal(traces, table([FRAME]))
    assert list(traces.status) == ["correct", "wrong", "correct"]


LONG = [ROW | {"id": n, "response": f"Step {n}.\n" * (n % 40) + "It is -6."} for n in range(150)]
LONG[-1]["question"] = ROWS[0]["question"]
LONG_FORMS = {
    "lines": as_lines(LONG),
    "raw line breaks": as_lines(LONG).replace("\\n", "\n"),
    "list": json.dumps(LONG, indent=1),
    "list on one line": json.dumps(LONG),
    "wrapped": json.dumps({"results": LONG}, indent=1),
    "csv": as_csv(LONG),
    "windows at the very end": as_csv(LONG).encode("cp1252"),
    "utf-16": as_csv(LONG).encode("utf-16"),
}


@pytest.mark.parametrize("form", LONG_FORMS)
def test_a_file_of_many_chunks_is_read_as_one(save, form, monkeypatch):
    monkeypatch.setattr(files, "CHUNK", 256)
    traces = table(save(LONG_FORMS[form]), strict=True)
    pd.testing.assert_frame_equal(traces, table(pd.DataFrame(LONG)))


def test_what_only_a_late_row_shows_decides_for_the_whole_file(save):
    rows = [{"question": f"Q{n}", "response": "It is 1250.", "gold": "1.250"} for n in range(2500)]
    rows[1777] |= {"gold": "7,5", "response": "It is 7.5.", "subject": "halves"}
    traces = table(save(rows))
    assert traces.correct.all() and traces.skill[1777] == "halves"


def test_a_pipe_is_read(save):
    command = [sys.executable, "-m", "brittlemap", "grade", "/dev/stdin"]
    done = subprocess.run(command, input=FORMS["gzip"], capture_output=True, check=True)
    assert done.stdout.count(b",correct,") == 2


def test_the_table_has_its_columns_and_no_nulls():
    frame = pd.DataFrame([ROW | {"gold": "2 - 8 = <<2-8=-6>>-6\n#### -6", "skill": None}])
    traces = table(frame)
    row = traces.iloc[0].to_dict()
    assert row == {
        "trace_id": "007",
        "problem_id": row["group"],
        "model": "unnamed",
        "question": "What is 2 - 8?",
        "response": "It is -6.",
        "steps": ["It is -6."],
        "answer": "-6",
        "gold": "-6",
        "reference": frame.gold[0],
        "group": row["problem_id"],
        "skill": "",
        "finish_reason": "",
        "status": "correct",
        "correct": True,
        "thinking": "",
        "thinking_steps": 0,
        "log_correct": None,
        "our_correct": True,
        "format_fault": "",
        "prompt": "What is 2 - 8?",
        "cause": "",
        "cause_detail": "",
    }


@pytest.mark.parametrize("form", ["to_parquet", "to_csv"])
def test_the_table_can_be_read_again(save, form):
    traces = table([FIXTURES / "grading.jsonl"])
    again = table([save(getattr(traces, form)())], strict=True)
    pd.testing.assert_frame_equal(again.drop(columns="response"), traces.drop(columns="response"))


def test_bad_lines_are_reported_and_the_rest_is_read(save, capsys):
    lines = [
        '{"question": "cut',
        json.dumps(ROW),
        "",
        "[1]",
        json.dumps(ROW | {"gold": None}),
        json.dumps(ROW | {"response": None, "error": "timeout"}),
        json.dumps(ROW | {"correct": "maybe"}),
        '{"gold": 1, "gold": 2}',
        '{"a":' * 5000,
        json.dumps(ROW | {"gold": "(6)"}),
        json.dumps(ROW),
        json.dumps(ROWS[0]),
        json.dumps(ROWS[1])[:-9],
    ]
    path = save("\n".join(lines))
    traces, rejected = read([path])
    reasons = {1: "not valid JSON", 4: "not a JSON object", 5: "no gold", 6: "timeout", 7: "maybe"}
    reasons |= {8: "twice", 9: "nested", 10: "negative", 13: "ends inside", 11: "duplicate"}
    assert len(traces) == 2 and [rejected[n].kind for n in (3, 8)] == ["failed", "cut"]
    assert [row.line for row in rejected] == list(reasons)
    assert all(reasons[row.line] in row.reason and row.file == path.name for row in rejected)
    assert "9 unusable rows" in capsys.readouterr().err
    with pytest.raises(BrittlemapError, match="line 1: not valid JSON"):
        read([path], strict=True)


def test_bad_csv_rows_do_not_swallow_their_neighbours(save):
    text = (
        'question,response,gold\nQ1,"A\nis 1",1\nQ2,It is 2,000,2000\nQ3,"open,3\nQ4,"It is 4",4\n'
    )
    traces, rejected = read([save(text)])
    assert [trace.question for trace in traces] == ["Q1", "Q4"]
    assert [row.line for row in rejected] == [4, 5]


def test_quotes_in_a_plain_tsv_are_text(save):
    traces, _ = read([save('question\tresponse\tgold\n"Big" box?\t5" it is\t5\n')])
    assert (traces[0].question, traces[0].correct) == ('"Big" box?', True)


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("question,response,gold\n", "no usable row"),
        ("question,response,answer\nQ,It is 1,1\n", "ambiguous.*gold=answer"),
        ("question,response,label\nQ,It is 1,1\n", "ambiguous.*correct=label"),
        ("question,response,gold,Gold\nQ,R,1,2\n", "two columns are named 'gold'"),
        ("question,output,completion,gold\nQ,R,S,1\n", "could each be the response"),
        ("task,response,gold\nQ,R,1\n", "--column question=NAME\n.*'task'"),
        ("question,response\nQ,R\n", "no column for the gold answer"),
        ([ROW | {"answer": "So 5.\n#### 5", "gold": 5}], "equals the gold answer even"),
        ([ROW | {"choices": ["x", "y", "z"], "gold": 1}], "from 0 or from 1"),
        (json.dumps(ROWS, indent=1)[:-40], "line 1[78]: not valid JSON"),
        ("[" * 100_000, "nested more than 100"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        (b"\x80\x04\x95", "pickle"),
        (FRAME.to_parquet()[:-20], "damaged"),
        (zipped(**{"xl/workbook.xml": ""}), "spreadsheet"),
        (zipped(**{"header.json": "{"}), "damaged"),
        ([{"doc_id": 0, "doc": {}, "resps": [[["-1.2", "False"]]]}], "log-likelihoods"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_an_unusable_file_gets_a_message(save, content, message):
    with pytest.raises(BrittlemapError, match=message):
        read([save(content)])


def test_limits(save, monkeypatch):
    monkeypatch.setattr(files, "CHUNK", 1_000)
    monkeypatch.setattr(limits, "FILE_BYTES", 10_000)
    monkeypatch.setattr(limits, "TEXT_CHARACTERS", 100)
    for content in (b" " * 10_001, gzip.compress(b" " * 10_001)):
        with pytest.raises(BrittlemapError, match="more than the limit"):
            read(save(content))
    _, rejected = read([save([ROW, ROW | {"response": "x" * 101}])])
    assert "limit of 100 characters" in rejected[0].reason


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text("A1[]\"' ", max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["role", "content", "text", "choices", "message"]), inner)
    ),
    max_leaves=5,
)
NAMES = ["question", "response", "steps", "gold", "correct", "answer", "choices", "id", "model"]


@given(st.dictionaries(st.sampled_from(NAMES), JSON, max_size=3))
def test_a_row_is_read_or_reported_whatever_it_holds(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "odd.jsonl"
    path.write_text(as_lines([ROWS[0], ROW | changes]))
    try:
        traces, rejected = read([path])
    except BrittlemapError as error:
        assert "odd.jsonl" in str(error)
    else:
        assert len(traces) + len(rejected) >= 2


def test_columns_can_be_mapped(save):
    path = save([{"doc": {"text": "Q"}, "Said": "It is 4.", "answer": 4}])
    columns = {"question": "doc.text", "response": "said", "gold": "answer"}
    assert read([path], columns=columns)[0][0].correct
    with pytest.raises(BrittlemapError, match="no input has a column 'topic'"):
        read([path], columns=columns | {"skill": "topic"})
    with pytest.raises(BrittlemapError, match="not one of our names"):
        read([path], columns={"glod": "answer"})


@pytest.mark.parametrize("written", ['["Add. Halve.", "It\'s 4."]', "['Add. Halve.', \"It's 4.\"]"])
def test_steps_in_a_csv_are_kept_as_given(save, written):
    traces, _ = read([save(as_csv([{"question": "Q", "steps": written, "correct": "TRUE"}]))])
    assert traces[0].steps == ["Add. Halve.", "It's 4."]


def test_chats_and_separate_reasoning(save):
    said = {"role": "assistant", "content": "It is 4.", "reasoning_content": "Maybe 5."}
    chat = {"messages": [{"role": "user", "content": "Q"}, said], "target": 4}
    split = {"question": "Q", "reasoning": "Maybe 5.", "response": "It is 4.", "target": 4}
    for row in (chat, split):
        (trace,), _ = read([save([row])])
        assert (trace.question, trace.steps, trace.correct) == ("Q", ["Maybe 5.", "It is 4."], True)


def test_a_gold_position_becomes_a_letter(save):
    rows = [
        {"question": "Which?", "choices": ["x", f"y{n}"], "gold": n, "response": "B"}
        for n in (0, 1)
    ]
    traces, _ = read([save(rows)])
    assert [(trace.gold, trace.correct) for trace in traces] == [("A", False), ("B", True)]
    assert traces[0].problem_id != traces[1].problem_id


def test_a_doubtful_separator_is_pointed_out(save, capsys):
    read([save("question;response;gold\nQ;It is 1.125.;1,125\n")])
    assert "line 2: the gold answer '1,125' was read as 1125" in capsys.readouterr().err


def test_model_names(save):
    def models(paths, **options):
        return list(dict.fromkeys(trace.model for trace in read(paths, **options)[0]))

    one, other = save(ROWS[:2], "small.jsonl"), save(ROWS[1:], "large.jsonl")
    named = save([row | {"model": name} for row, name in zip(ROWS, "mMm", strict=True)])
    assert models([one]) == ["unnamed"]
    assert models([one, other]) == ["small", "large"]
    assert models([one, named], model="mine") == ["mine", "m"]


@pytest.mark.parametrize("identity", [{}, {"id": 1}])
def test_repeated_samples_get_ids_that_ignore_order(save, identity):
    rows = [{"question": "Q", "response": f"It is {n}.", "gold": 1} | identity for n in range(3)]
    forward, backward = (read([save(order)])[0] for order in (rows, rows[::-1]))
    assert [t.trace_id for t in forward] == [t.trace_id for t in backward[::-1]]
    assert (len({t.trace_id for t in forward}), len({t.problem_id for t in forward})) == (3, 1)


def test_zero_eval_with_several_outputs(save):
    row = {"session_id": 0, "generator": "org/m-1", "problem": "Q", "answer": "# 4"}
    traces, _ = read([save(json.dumps([row | {"output": ["It is 4.", "It is 5."]}]))])
    assert [(t.model, t.trace_id, t.correct) for t in traces] == [
        ("m-1", "0#1", True),
        ("m-1", "0#2", False),
    ]


def test_lm_eval_log(capsys):
    (path,) = (FIXTURES / "local__scripted").glob("samples_*")
    traces = table([path], strict=True)
    assert len(path.read_text().splitlines()) == 8  # a line for each of two filters
    assert list(traces.correct) == [True, True, False, False]
    assert set(traces.model) == {"local/scripted"}
    assert traces.question[0].startswith("A kiln") and traces.reference[0].endswith("#### 70")
    assert "agree on 3 of 4; 1 differ" in capsys.readouterr().err
    theirs = table([path], columns={"correct": "scores.exact_match,strict-match"})
    assert list(theirs.correct) == [True, False, False, False]


def test_lm_eval_prompt_stands_in_for_an_unusual_question_field(save):
    (path,) = (FIXTURES / "local__scripted").glob("samples_*")
    rows = [json.loads(line) | {"doc": {}} for line in path.read_text().splitlines()]
    assert "A kiln fires" in read([save(rows)], strict=True)[0][0].question


def test_inspect_log():
    traces = table([FIXTURES / "inspect_sums.eval"], strict=True)
    assert list(traces.status) == ["correct", "correct", "wrong", "truncated"] * 2
    assert (traces.trace_id.nunique(), traces.problem_id.nunique()) == (8, 4)
    assert traces.steps[2][0] == "Maybe 24 are free."


@pytest.mark.parametrize(
    ("name", "n_traces", "n_correct"),
    [
        ("evaleval/every_eval_ever/tests/data/inspect/data_arc_qwen.json", 3, 1),
        (
            "evaleval/every_eval_ever/tests/data/lm_eval/samples_math_perturbed_full_2026-01-21T03-44-18.458309.jsonl",
            10,
            0,
        ),  # noqa: E501
        (
            "UKGovernmentBEIS/inspect_ai/tests/scorer/logs/2025-02-11T15-17-00-05-00_popularity_dPiJifoWeEQBrfWsAopzWr.eval",
            10,
            8,
        ),  # noqa: E501
    ],
)
def test_public_logs(public, name, n_traces, n_correct):
    traces, _ = read([public(name)], strict=True)
    assert (len(traces), sum(trace.correct for trace in traces)) == (n_traces, n_correct)


def test_clear_needs_no_flags(public):
    path = public("IBM/CLEAR/src/clear_eval/sample_data/gsm8k/gsm8k_default_predictions.csv")
    traces = table([path])
    left_out = [(row["line"], row["kind"]) for row in traces.attrs["rejected"]]
    assert left_out == [(2, "unusable"), (6304, "failed")]
    assert len(traces) == 1317 and traces.reference.all() and traces.correct.mean() > 0.85


def test_grade_command(save, capsys):
    path = save([ROWS[0], ROW | {"id": "=1+1"}])
    assert main(["grade", str(path)]) == 0
    lines = ["trace_id,status,answer,gold", "a,correct,7.5,7.5", "'=1+1,correct,-6,-6"]
    assert capsys.readouterr().out.splitlines() == lines
    assert main(["grade", str(path.with_name("absent.csv"))]) == 1
    assert "Cannot read" in capsys.readouterr().err


def test_an_answer_that_nobody_can_grade_is_counted_apart(save, capsys):
    prose = {"question": "Why?", "response": "The answer is: it is lighter than the water."}
    prose |= {"id": "p", "gold": "Because its density is lower than that of water"}
    path = save([ROWS[0], prose, ROWS[1]])
    traces = table(path, strict=True)
    assert traces.correct.tolist() == [True, False]
    assert [(row["line"], row["kind"]) for row in traces.attrs["rejected"]] == [(2, "unknown")]
    assert traces.attrs["reading"][0]["ungraded"] == 1
    assert main(["grade", str(path)]) == 0
    printed = capsys.readouterr()
    statuses = [row["status"] for row in csv.DictReader(io.StringIO(printed.out))]
    assert statuses == ["correct", "unknown", "wrong"] and "33.33% to 66.67%" in printed.err
    with pytest.raises(BrittlemapError, match="--column correct="):
        table(save([prose]))


def test_grade_loads_no_model_and_draws_nothing():
    code = (
        "import sys; from brittlemap.cli import main;"
        "assert main(['grade', sys.argv[1]]) == 0;"
        "assert not {'onnxruntime', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, FIXTURES / "grading.jsonl"], check=True)


def test_an_encoding_is_named_in_the_output_and_can_be_chosen(save, capsys):
    rows = [ROW | {"question": "Łukasz płaci 5 zł za każdą książkę"}]
    path = save(as_csv(rows).encode("cp1250"))
    assert read([path], encoding="cp1250")[0][0].question == rows[0]["question"]
    assert "in cp1250" in capsys.readouterr().err
    assert table(path).attrs["reading"][0]["encoding"] in capsys.readouterr().err
    for wrong in ("utf-8", "no-such"):
        with pytest.raises(BrittlemapError, match=f"not text in {wrong}"):
            read([path], encoding=wrong)


def test_the_reading_is_plain_data_without_absolute_paths(tmp_path):
    paths = [tmp_path / name / "log.jsonl" for name in ("before", "after")]
    for path in paths:
        path.parent.mkdir()
        path.write_text(as_lines([ROW | {"ok": 0}, {}]))
    traces = table(paths, columns={"correct": "ok"}, answer_kind="number")
    assert list(traces.model) == ["before/log.jsonl", "after/log.jsonl"]
    assert str(tmp_path) not in json.dumps(traces.attrs)
    reading = traces.attrs["reading"][0]
    assert (reading["named"], reading["grade"]) == ({"correct": "ok"}, "log")
    assert (reading["answer_kind"], reading["encoding"]) == ("number", "utf-8")


def test_ids_that_are_row_numbers_do_not_pair_different_questions():
    frame = pd.DataFrame({"question": list("xyyx"), "model": list("aabb"), "correct": True})
    assert checked(frame.assign(problem_id=[0, 1, 0, 1])).problem_id.tolist() == list("xyyx")
    assert checked(frame.assign(problem_id=[0, 1, 1, 0])).problem_id.tolist() == list("0110")


@pytest.mark.parametrize(
    ("traces", "message"),
    [
        ("log.jsonl", "not a str"),
        (pd.DataFrame({"question": ["Q"]}), "lack the column correct"),
        (pd.DataFrame({"correct": [True, None]}), "empty for 1"),
        (pd.DataFrame({"correct": [0.5]}), "true or false"),
        (pd.DataFrame({"correct": [True], "steps": ["['a']"]}), "not lists"),
        (pd.DataFrame({"correct": [True, False], "trace_id": "a"}), "Two traces"),
    ],
)
def test_a_frame_that_is_no_table_of_traces_is_refused(traces, message):
    with pytest.raises(BrittlemapError, match=message):
        bm.causes(traces)


@pytest.mark.parametrize(("first", "reply"), [("BMI", "It is 3."), ("n", "\x1b[1mIt is\x1b[0m 3.")])
def test_text_that_looks_like_another_kind_of_file_is_still_text(tmp_path, first, reply):
    (log := tmp_path / "log.csv").write_text(f"{first},question,response,gold\n22,Q?,{reply},3\n")
    assert bm.load_traces(log)["correct"].tolist() == [True]
