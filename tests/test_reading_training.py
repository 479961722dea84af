"""Logs of training runs: their scores, their failed requests, their prompts and their tools."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from reading import read, table

import brittlemap as bm
from brittlemap import BrittlemapError
from brittlemap.cli import main

LOGS = Path(__file__).parent / "fixtures" / "reading" / "training"
Q = "A crate holds 3 jars. How many jars are in 4 crates?"
RIGHT, WRONG = "So 4 * 3 = 12. The answer is 12.", "So 4 * 3 = 13. The answer is 13."


def frame(*rows):
    return pd.DataFrame([{"question": Q, "response": RIGHT, "gold": "12"} | row for row in rows])


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **more):
    return {"role": "assistant", "content": content} | more


@pytest.mark.parametrize(
    ("name", "options", "grades"),
    [
        ("evalplus.json", {}, "1000"),
        ("extracted.jsonl", {}, "1"),
        ("identical-samples.jsonl", {}, "111011111110"),
        ("judge-scale.json", {"pass_mark": 4}, "1100"),
        ("partial-credit.json", {"pass_mark": 0.5}, "1110"),
        ("dict-scores.json", {}, "1110"),
        ("pass-at-k.jsonl", {}, "1101001011110000"),
        ("verifiers.jsonl", {}, "1110"),
        ("minus-one.jsonl", {}, "101001"),
        ("minus-one.jsonl", {"columns": {"correct": "reward"}}, "101001"),
        ("format-bonus.jsonl", {"pass_mark": 1}, "101010"),
        ("verl-multi-turn.jsonl", {}, "11011"),
        ("verl-code.jsonl", {}, "1111"),
        ("trl.parquet", {}, "001111"),
        ("strategyqa.json", {}, "1111"),
        ("details_ifeval.parquet", {}, "1100"),
        ("details_mmlu_pro.parquet", {"columns": {"log_correct": ""}}, "1110"),
        ("decimal-comma-mixed.csv", {}, "111"),
        ("placeholder-golds.jsonl", {}, "1111"),
        ("log.xlsx", {}, "11110"),
    ],
)
def test_each_row_is_graded(name, options, grades):
    assert table(LOGS / name, strict=True, **options).correct.tolist() == [g == "1" for g in grades]


@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("judge-scale.json", "--pass-mark"),
        ("partial-credit.json", r"0.5 \(once\).*--pass-mark"),
        ("format-bonus.jsonl", "--pass-mark"),
        ("openai_humaneval.json", "no grade in the log"),
        ("gpqa_replica0.json", "predictions/"),
        ("details_loglikelihood.parquet", "log-likelihoods"),
    ],
)
def test_a_log_that_cannot_be_graded_as_it_is_says_why(name, word):
    with pytest.raises(BrittlemapError, match=word):
        table(LOGS / name)


def test_a_mark_is_needed_only_where_the_score_decides(capsys):
    log = frame({"reward": 1.1}, {"reward": 0.1, "response": WRONG})
    assert table(log).correct.tolist() == [True, False]
    assert "--pass-mark" in capsys.readouterr().err
    assert table(log, pass_mark=1).log_correct.tolist() == [True, False]
    with pytest.raises(BrittlemapError, match="--pass-mark"):
        table(log, columns={"correct": "reward"})
    with pytest.raises(BrittlemapError, match="no input has scores"):
        table(frame({}), pass_mark=1)


def test_the_reward_for_the_answer_is_chosen_and_an_unscored_reply_is_unknown():
    words = {"question": "Who?", "gold": "Bram Stoker", "response": "The answer is Mary Shelley."}
    rewards = [{"format_reward": 1, "reward": 0.2, "judge_reward": grade} for grade in (1, 0, None)]
    traces, left_out = read(frame(*(words | reward for reward in rewards)))
    assert [trace.correct for trace in traces] == [True, False]
    assert [row.kind for row in left_out] == ["unknown"]


@pytest.mark.parametrize(
    "verdicts",
    [
        {"reward": [{"score": 1, "acc": True}, {"score": -1, "acc": False}]},
        {"judgement": ["Judgement: Yes", "Judgement: No"]},
        {"symbolic_correct": [True, False], "format_correct": [False, True]},
    ],
)
def test_a_verdict_is_found_under_other_names(verdicts):
    log = pd.DataFrame({"question": "Who?", "response": "Bob.", "gold": "Robert"} | verdicts)
    assert table(log).correct.tolist() == [True, False]


def test_a_batch_on_a_line_and_an_instruction_beside_its_input():
    batch = {"step": [1, 1], "prompt": [Q, Q], "completion": [RIGHT, WRONG], "solution": [12, 12]}
    assert table(pd.DataFrame([batch])).correct.tolist() == [True, False]
    log = pd.DataFrame({"instruction": "Add these.", "input": ["5, 7", ""], "output": RIGHT})
    assert table(log.assign(gold=12)).question.tolist() == ["Add these. 5, 7", "Add these."]


def test_the_log_decides_where_we_only_guess_at_the_answer():
    reply = "It holds 12 in all. Each crate weighs 5 kg."
    log = frame({"response": reply, "reward": 1}, {"response": WRONG, "reward": 1})
    assert table(log).correct.tolist() == [True, False]


@pytest.mark.parametrize(
    "marks", [{"is_truncated": [False, True]}, {"status": ["completed", "truncated"]}]
)
def test_a_trainer_s_own_mark_of_a_cut_reply_is_its_finish_reason(marks):
    log = frame({}, {"response": "So 4 * 3 = 12, and if we add 1"}).assign(**marks)
    assert table(log).status.tolist() == ["correct", "truncated"]


def test_a_status_tells_a_failed_request_from_an_empty_reply():
    rows = [
        {"status": "error"},
        *({"status": status, "response": ""} for status in ("ok", "error")),
    ]
    traces, left_out = read(frame(*rows))
    assert [trace.status for trace in traces] == ["correct", "no_answer"]
    assert [(row.line, row.kind) for row in left_out] == [(3, "failed")]


def test_a_prompt_that_the_reply_repeats_is_not_the_reply():
    prompt = f"Question: {SHOT}\nAnswer: The answer is 5.\n\nQuestion: {Q}\nAnswer:"
    (trace,), _ = read(frame({"question": prompt, "response": f"{prompt} {RIGHT}"}))
    assert (trace.answer, trace.response.strip()) == ("12", RIGHT)


def test_a_study_s_pass_mark_is_used(tmp_path):
    study = tmp_path / "mine.toml"
    study.write_text(f"[traces]\nfiles = ['{LOGS / 'format-bonus.jsonl'}']\npass_mark = 1\n")
    traces = table(bm.load_study(study))
    assert (traces.correct.sum(), traces.attrs["reading"][0]["pass_mark"]) == (3, 1)


ERRORS = [
    "Error code: 429 - {'error': {'message': 'Too many requests, retry in 20s'}}",
    "$ERROR$",
    "API_ERROR",
    "[ERROR] Request timed out after 600 seconds.",
    "litellm.APIConnectionError: connection reset by peer",
    "openai.BadRequestError: This model's maximum context length is 4096 tokens.",
    "Failed to obtain answer via API.",
    "An error occurred (ThrottlingException) when calling InvokeModel: Too many requests",
    '{"error": {"type": "overloaded_error", "message": "Overloaded"}}',
    "<html><head><title>502 Bad Gateway</title></head></html>",
    "503 Service Unavailable",
    "Request timed out.",
    "HTTPSConnectionPool(host='h', port=443): Read timed out.",
    "Traceback (most recent call last):\n  File 'x.py'\nhttpx.ConnectError: Connection refused",
    {"object": "response", "status": "cancelled", "output": []},
    {"result": {"type": "expired"}},
]


@pytest.mark.parametrize("error", ERRORS, ids=lambda error: str(error)[:20])
def test_a_failed_request_is_no_reply(error):
    traces, left_out = read(frame({"model": "m"}, {"response": error, "model": "m"}))
    assert (len(traces), [(row.kind, row.model) for row in left_out]) == (1, [("failed", "m")])


@pytest.mark.parametrize(
    ("reply", "gold"),
    [
        ("Error: I misread the request. The answer is 13.", "12"),
        ("ValueError: invalid literal for int()", "12"),
        ("ConnectionError: refused", "TimeoutError"),
        ("The server failed 3 requests of 16, so 13 succeed.", "12"),
    ],
)
def test_a_reply_about_an_error_is_a_reply(reply, gold):
    _, left_out = read(frame({}, {"response": reply, "gold": gold}))
    assert "failed" not in [row.kind for row in left_out]


def test_what_is_left_out_stands_beside_the_accuracy(tmp_path, capsys):
    log = frame({}, {"response": [RIGHT, "$ERROR$"]}, {"gold": "2-Jan"})
    log.to_json(tmp_path / "log.jsonl", lines=True, orient="records")
    assert main(["grade", str(tmp_path / "log.jsonl")]) == 0
    assert "(100.00%). Left out: 1 failed request and 1 unusable row" in capsys.readouterr().err
    (row,) = bm.tables.accuracy(table(log)).data.itertuples()
    assert (row.traces, row.failed, row.unusable) == (2, 1, 1)


SHOT = "Ann has 2 figs and picks 3. How many has she?"
PROMPTS = [
    f"Question: {SHOT}\nAnswer: 2 + 3 = 5.\n\nSo 5.\n\nQuestion: {Q}\nAnswer:",
    f"Q: {SHOT}\nA: It is 5.\nQ: {Q}\nA: Let's think step by step.",
    f"Problem:\n{SHOT}\n\nSolution: 5\nFinal Answer: 5\n\nProblem:\n{Q}\n\nSolution:",
    f"Question: {SHOT}\nLet's think step by step\nAnswer: 5\n\nQuestion: {Q}\nLet's think step by step\nAnswer:",  # noqa: E501
    f"Sums for children.\n\n{SHOT}\nAnswer: 5\n\n{Q}\nAnswer:",
    f"Frage: {SHOT}\nSchritt-für-Schritt-Antwort: 5\n\nFrage: {Q}\nSchritt-für-Schritt-Antwort:",
    f"问题：{SHOT}\n答案：5\n\n问题：{Q}\n答案：",
    f"**Question 1:** {SHOT}\n**Answer:** 5\n\n**Question 2:** {Q}",
    f"Here are some examples:\nQuestion: {SHOT}\nAnswer: 5\n\nNow solve this one.\nQuestion: {Q}",
    f'{Q} Let\'s think step by step and output the final answer after "####".',
    Q + "\nPlease reason step by step, and put your final answer within \\boxed{}.",
    Q + "\n请一步步思考，并将最终答案放在\\boxed{}中。",
    f"{SHOT}\n2 + 3 = 5\n#### 5\n\n" * 2 + Q,
    f"Input: {SHOT}\nOutput: The answer is 5.\n\n" * 2 + f"Input: {Q}\nOutput:",
    Q + " Give only the final answer.",
    Q + " Respond with a single number.",
    Q + "\nSchreibe das Ergebnis am Ende in \\boxed{}.",
    "Solve the following math problem step by step. The last line of your response should be of "
    f"the form Answer: $Answer (without quotes).\n\n{Q}\n\nRemember to put your answer on its own "
    'line after "Answer:".',
    f"Below is an instruction that describes a task.\n\n### Instruction:\n{Q}\n\n### Response:",
    f"system\n\nToday Date: 1 Jan 2026\n\nBe brief.user\n\n{Q}assistant\n\n",
    f"user\n\n{SHOT}assistant\n\nIt is 5.user\n\n{Q}assistant\n\n",
    f"<|im_start|>system\nHi<|im_end|>\n<|im_start|>user\n{Q}<|im_end|>\n<|im_start|>assistant\n",
    f"<|start_header_id|>user<|end_header_id|>\n\n{Q}<|eot_id|><|start_header_id|>assistant<|end_header_id|>\n\n",
    f"<bos><start_of_turn>user\n{Q}<end_of_turn>\n<start_of_turn>model\n",
    f"<s>[INST] <<SYS>>\nBe kind.\n<</SYS>>\n\n{Q} [/INST]",
    f"<|system|>\nBe kind.</s>\n<|user|>\n{Q}</s>\n<|assistant|>\n",
    f"<|start|>system<|message|>Hi<|end|><|start|>user<|message|>{Q}<|end|><|start|>assistant",
    f"A talk between User and Assistant, who thinks first. User: {Q} Assistant: <think>",
    [user(SHOT), assistant("5"), user(f"Question: {Q}\nAnswer:")],
]


def test_a_problem_is_its_own_text():
    traces = table(frame({}, *({"question": prompt} for prompt in PROMPTS)))
    assert traces.question.tolist() == [Q] * len(traces) and traces.problem_id.nunique() == 1
    assert traces.prompt.tolist()[1:-1] == [prompt.strip() for prompt in PROMPTS[:-1]]


@pytest.mark.parametrize(
    "question",
    [
        "Tom has 3 apples and eats one. Work out step by step how many are left.",
        "A square has side 3. Find the area and put it in \\boxed{}.",
        "Which is prime?\nA: 4\nB: 5",
        "Find the rule.\nInput: 1 2\nOutput: 2 1\n\nInput: 3 4\nOutput:",
        "Solve the problem.",
        "User: Hello.\nAssistant: Go away.\nIs that polite?",
        "<b>Ann climbs step by step</b>. She takes 3 and then 4. Give the number of steps.",
        "What is 1/3 + 1/6? Express your answer as a common fraction.",
        "Context: Ann has 7.\nQuestion: How many has Ann?",
        "A user signs in twice. What does the assistant see?",
    ],
)
def test_what_belongs_to_a_problem_stays(question):
    assert table(frame({"question": question})).question[0] == question


def test_a_last_turn_that_all_chats_share_is_not_their_question():
    def chat(n):
        turns = [user(f"Twice {n}?"), assistant("Doubling."), user("Now act as a sums expert.")]
        return {"messages": [*turns, assistant(f"It is {2 * n}.")], "gold": 2 * n}

    traces = table(pd.DataFrame(map(chat, range(3))))
    assert traces.question.tolist() == [f"Twice {n}?" for n in range(3)] and traces.correct.all()
    assert traces.steps[0] == ["Doubling.", "It is 0."] and "It is" not in traces.prompt[0]


def test_golds_and_ids_tell_problems_apart_but_the_order_of_options_does_not():
    def problems(golds, ids):
        rows = ({"gold": gold, "id": name} for gold, name in zip(golds, ids, strict=True))
        return table(frame(*rows)).problem_id.nunique()

    assert problems("123", "abc") == problems("112", "abc") == 3
    assert problems("1122", "abcd") == problems("1122", "aabb") == 2
    assert problems(["12", "12.0"], "ab") == 1
    shuffled = frame({"choices": ["11", "12"], "gold": "B"}, {"choices": ["12", "11"], "gold": "A"})
    assert table(shuffled).problem_id.nunique() == 1


CODE = "print(4 * 3)"
CALL = {"function": {"name": "python", "arguments": json.dumps({"code": CODE})}}
USE = {"type": "tool_use", "name": "python", "input": {"code": CODE}}
FIRST, LAST = "The answer is 11, I guess.", "It printed 12."
TEXT = f"{FIRST}<tool_call>{json.dumps(CALL['function'])}</tool_call>"
TOOLS = {
    "openai": [assistant(FIRST, tool_calls=[CALL]), {"role": "tool", "content": "12"}],
    "as text": [assistant(FIRST, tool_calls=[json.dumps(CALL)]), {"role": "tool", "content": "12"}],
    "anthropic": [
        assistant([{"type": "text", "text": FIRST}, USE]),
        user([{"type": "tool_result", "content": "12"}]),
    ],
    "qwen": [assistant(TEXT), user("<tool_response>\n12\n</tool_response>")],
    "gemini": [
        assistant([{"text": FIRST}, {"functionCall": {"name": "python", "args": {"c": CODE}}}]),
        user([{"functionResponse": {"name": "python", "response": {"out": 12}}}]),
    ],
}


@pytest.mark.parametrize("shape", TOOLS)
def test_tool_calls_are_steps_and_the_last_turn_holds_the_answer(shape):
    chats = [[user(Q), *TOOLS[shape], assistant(LAST)], [user(Q), TOOLS[shape][0]]]
    done, waiting = table(pd.DataFrame({"messages": chats, "gold": 12})).itertuples()
    assert (done.question, done.steps, done.correct) == (Q, [FIRST, f"python: {CODE}", LAST], True)
    assert not waiting.correct


def test_a_reply_that_runs_out_of_turns_is_unfinished():
    traces = table(LOGS / "tool-calls.jsonl")
    assert traces.cause.tolist() == ["", "", "", "unfinished"]
    assert traces.cause_detail[3] != "is empty" and "print(total)" in traces.steps[3][0]


def test_what_a_spreadsheet_made_of_a_gold_answer_is_read_or_left_out():
    traces, left_out = read(LOGS / "spreadsheet-golds.csv")
    assert ([trace.correct for trace in traces], len(left_out)) == ([True, True], 6)
    dated = {
        "question": "What is the date?",
        "gold": "01/03/2026",
        "response": "Answer: 01/03/2026",
    }
    assert table(frame(dated, {"gold": "2021-03-04", "response": "2021-03-04"})).correct.all()
    assert table(LOGS / "skill-case.csv").skill.nunique() == 1


def test_a_sheet_s_numbers_and_title_are_read(tmp_path):
    def row(*cells):
        written = (
            f'<c t="inlineStr"><is><t>{c}</t></is></c>' if type(c) is str else f"<c><v>{c}</v></c>"
            for c in cells
        )
        return f"<row>{''.join(written)}</row>"

    rows = [
        row("Run 3"),
        row("id", "question", "response", "gold"),
        row(7, "Q", "So\n0.3", 0.1 + 0.2),
    ]
    sheet = f"<worksheet><sheetData>{''.join(rows)}{row(8, 'R', 'So 1')}</sheetData></worksheet>"
    with (
        zipfile.ZipFile(LOGS / "log.xlsx") as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, sheet if "worksheets/sheet" in name else old.read(name))
    (trace,), (left_out,) = read(tmp_path / "b.xlsx")
    assert (trace.trace_id, trace.response, trace.gold, left_out.line) == ("7", "So\n0.3", "0.3", 4)


def test_a_saved_dataset_is_a_log_or_problems(tmp_path):
    import datasets

    data = datasets.Dataset.from_pandas(frame({}, {"response": WRONG}))
    datasets.DatasetDict(train=data.take(1), test=data).save_to_disk(tmp_path / "both")
    assert table(tmp_path / "both" / "test").correct.tolist() == [True, False]
    assert [len(bm.load_problems(tmp_path / "both", split=s)) for s in ("train", None)] == [1, 2]
    with pytest.raises(BrittlemapError, match="Choose a split"):
        table(tmp_path / "both")


def test_a_cached_dataset_of_another_revision_is_refused(tmp_path, monkeypatch):
    import datasets

    datasets.Dataset.from_pandas(frame({})).save_to_disk(tmp_path / "aaaaaaa")
    cached = datasets.load_from_disk(tmp_path / "aaaaaaa")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets, "load_dataset", lambda *_, **__: cached)
    assert len(bm.load_problems("some/sums", split="test", revision="aaaaaaa")) == 1
    with pytest.raises(BrittlemapError, match="not revision bbbbbbb"):
        bm.load_problems("some/sums", split="test", revision="bbbbbbb")


@pytest.mark.parametrize(("positions", "letters"), [([1, 2, 3], "ABC"), ([0, 1, 2], "ABC")])
def test_a_file_of_problems_shows_where_its_positions_start(positions, letters):
    rows = [{"question": f"Q{n}", "choices": list("xyz"), "answer": n} for n in positions]
    assert "".join(bm.load_problems(pd.DataFrame(rows)).gold) == letters


def test_a_windows_path_in_a_study_file_is_explained():
    with pytest.raises(BrittlemapError, match="backslash"):
        bm.load_study(LOGS / "windows-path.toml")
