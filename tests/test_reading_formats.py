"""Logs as other tools write them."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from reading import read, table

from brittlemap import BrittlemapError
from brittlemap.cli import main

LAYOUTS = Path(__file__).parent / "fixtures" / "reading" / "layouts"
EXPECTED = json.loads((LAYOUTS / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_layout(name):
    expected = EXPECTED[name]
    columns = dict(pair.split("=") for pair in expected.get("args", [])[1::2])
    if "refuse" in expected:
        with pytest.raises(BrittlemapError, match=re.escape(expected["refuse"])):
            read([LAYOUTS / name])
        return
    traces, _ = read([LAYOUTS / name], columns=columns, strict=True)
    assert [trace.status for trace in traces] == expected["statuses"]
    assert expected.get("steps_hold", "") in " ".join(traces[0].steps)
    assert expected.get("question_holds", "") in traces[0].question
    assert len({trace.problem_id for trace in traces}) == expected.get("problems", len(traces))
    assert not any('":' in step for trace in traces for step in trace.steps)


@pytest.fixture
def save(tmp_path):
    def write(content, name="log.json"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = content if isinstance(content, list) else [content]
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


def sample(name):
    text = (LAYOUTS / name).read_text()
    return list(map(json.loads, text.splitlines())) if name.endswith("l") else json.loads(text)


def advice(path):
    """The flags in the message with which a file is refused."""
    with pytest.raises(BrittlemapError) as refusal:
        read([path])
    pairs = re.findall(r"--column ('[^']+'|\S*[^\s.,])", str(refusal.value))
    return [tuple(shlex.split(pair)[0].split("=")) for pair in pairs]


@pytest.mark.parametrize(
    "name", ["long-column-name.csv", "no-header.csv", "trl.jsonl", "gsm8k-example-solutions.jsonl"]
)
def test_the_advised_flags_work(name):
    traces, _ = read([LAYOUTS / name], columns=dict(advice(LAYOUTS / name)), strict=True)
    assert [trace.correct for trace in traces] == [True, True, False][: len(traces)]
    assert traces[0].question in ("Four crates hold 6 melons each. How many melons?", "6*7?")


def test_an_object_of_unknown_shape_is_not_text(save):
    reply = {"payload": [{"words": "Six sevens make 42."}], "tokens": 99}
    path = save([{"question": "6*7?", "gold": 42, "response": reply}] * 2)
    assert advice(path)[0] == ("response", "response.payload.words")
    assert read([path], columns=dict(advice(path)))[0][0].answer == "42"


WORKED = [
    {"question": f"Twice {n}?", "gold": 2 * n, "work": f"We add {n} to itself. That gives {2 * n}."}
    for n in range(12)
]


@pytest.mark.parametrize("pred", ["4", "", "Done with it"])
def test_an_implausible_reading_stops_and_either_flag_goes_on(save, pred):
    path = save([row | {"output": pred} for row in WORKED])
    other, same = advice(path)
    assert all(trace.correct for trace in read([path], columns=dict([other]))[0])
    assert read([path], columns=dict([same]))[0][0].response == pred


def test_bare_answers_pass_when_nothing_longer_is_unused(save):
    rows = [
        {"question": r["question"], "gold": 4, "pred": 4, "solution": r["work"]} for r in WORKED
    ]
    assert len(read([save(rows)])[0]) == 12


@pytest.mark.parametrize("path", ["runs.out.text", "runs[].out.text", "runs.0.out", "runs[-1].out"])
def test_a_path_reaches_through_lists(save, path):
    runs = [{"out": {"text": "It is 4."}, "ok": 1}, {"out": {"text": "It is 5."}, "ok": 0}]
    file = save([{"question": "Q", "gold": 4, "runs": runs}] * 1 + [{}])
    answers = [trace.answer for trace in read([file], columns={"response": path})[0]]
    assert answers == {"runs.0.out": ["4"], "runs[-1].out": ["5"]}.get(path, ["4", "5"])


THOUGHT, SAID = "Maybe 41.", "It is 42."
MESSAGE = {"role": "assistant", "content": SAID, "reasoning_content": THOUGHT}
CHAT = {"id": "c", "model": "m", "choices": [{"message": MESSAGE, "finish_reason": "stop"}]}
OUTPUT = [
    {"type": "reasoning", "summary": [], "content": [{"type": "reasoning_text", "text": THOUGHT}]},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": SAID}]},
]
BLOCKS = [{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": SAID}]
PARTS = [{"text": THOUGHT, "thought": True}, {"text": SAID}]
RESPONSES = {"id": "r", "output": OUTPUT, "error": None, "reasoning": {"effort": "low"}}
SHAPES = {
    "chat": {"response": CHAT},
    "chat as JSON": {"response": json.dumps(CHAT)},
    "chat as Python": {"response": str(CHAT)},
    "chat as the row": CHAT,
    "responses": {"response": RESPONSES},
    "responses as the row": RESPONSES,
    "batch of responses": {"response": {"status_code": 200, "body": RESPONSES}},
    "anthropic": {"response": {"role": "assistant", "content": BLOCKS, "stop_reason": "end_turn"}},
    "anthropic batch": {"result": {"type": "succeeded", "message": {"content": BLOCKS}}},
    "blocks": {"response": BLOCKS},
    "gemini": {"response": {"candidates": [{"content": {"role": "model", "parts": PARTS}}]}},
    "ollama": {"response": {"response": SAID, "thinking": THOUGHT, "done_reason": "stop"}},
    "vllm": {"output": {"prompt": "Q", "outputs": [{"text": f"<think>{THOUGHT}</think>{SAID}"}]}},
    "a column": {"response": SAID, "reasoning_content": THOUGHT},
    "sharegpt": {"conversations": [{"from": "gpt", "value": SAID}], "thinking": THOUGHT},
    "json reply": {"response": {"answer": 42, "reasoning": SAID}, "thinking": THOUGHT},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_reply_and_its_thinking_in_each_shape(save, shape):
    (trace,), _ = read([save({"question": "6*7?", "gold": 42} | SHAPES[shape])])
    assert (trace.question, trace.steps, trace.correct) == ("6*7?", [THOUGHT, SAID], True)
    assert (trace.thinking, trace.thinking_steps) == (THOUGHT, 1)


def test_replies_that_are_cut_off_refused_or_failed(save):
    cut = {"output": OUTPUT[:1], "incomplete_details": {"reason": "max_output_tokens"}}
    refusal = [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]
    replies = [
        cut,
        cut | {"output": []},
        {"candidates": [{"content": {"role": "model"}, "finishReason": "MAX_TOKENS"}]},
        {"output": refusal},
        {"choices": [{"message": {"role": "assistant", "content": None, "refusal": "No."}}]},
        {"promptFeedback": {"blockReason": "SAFETY"}},
        {"status_code": 429, "body": {"error": {"message": "Slow down"}}},
    ]
    rows = [{"question": "Q", "gold": 41, "response": reply} for reply in replies]
    traces, (failed,) = read([save(rows)])
    assert [trace.status for trace in traces] == ["truncated"] * 3 + ["refused"] * 3
    assert "failed (Slow down)" in failed.reason


def test_a_log_s_grades_are_compared_with_ours(save, capsys):
    tagged = "Answer in <answer></answer> tags."
    cases = [
        ("", "It is 4.", "4", 1),
        ("", "It is 4.", "4", 0),
        ("", "It is 5.", "4", 1),
        ("", "A tall bird.", "the name of a wading bird", 1),
        (tagged, "It is 4.", "4", 0),
        (tagged, "It is 4.", "4", 1),
    ]
    names = ("system_prompt", "response", "gold", "score")
    path = save(
        [dict(zip(names, c, strict=True)) | {"question": "Q", "id": n} for n, c in enumerate(cases)]
    )
    traces = table(path)
    assert traces.correct.tolist() == [True, True, False, True, False, True]
    assert traces.our_correct.tolist() == [True, True, False, pd.NA, True, True]
    assert (traces.answer[4], traces.format_fault[4]) == ("4", "no <answer> tag")
    (reading,) = traces.attrs["reading"]
    assert [reading[name] for name in ("graded_by_log", "disputes", "format_faults")] == [6, 2, 1]
    assert "agree on 2 of 5" in capsys.readouterr().err
    assert main(["grade", str(path), "--disputes"]) == 0
    assert [line[0] for line in capsys.readouterr().out.splitlines()[1:]] == ["1", "2", "4"]


@pytest.mark.parametrize(
    ("prompt", "reply", "fault"),
    [
        (r"Put your final answer within \boxed{}.", "It is 4.", r"no \boxed{}"),
        (r"Put your final answer within \boxed{}.", r"\boxed{4}", ""),
        (r"Example: 1 + 2 is \boxed{3}. #### 3", "It is 4.", ""),
        ('Give the answer after "####".', "It is 4.", "no #### line"),
        ("End with 'ANSWER: $LETTER'.", "It is 4.", "no ANSWER: line"),
        ("Use the <ANSWER> tag.", "<answer>4", "no closing </ANSWER> tag"),
    ],
)
def test_a_demanded_form(save, prompt, reply, fault):
    (trace,), _ = read([save({"question": prompt, "response": reply, "gold": 4})])
    assert (trace.format_fault, trace.correct) == (fault, True)  # no log has failed it


def test_reasoning_gym_s_verifier_decides_unless_told_otherwise(save):
    log = sample("reasoning-gym-task.json")
    log["results"][0]["completions"][0]["score"] = 0.6
    for options, expected in [
        ({}, False),
        ({"columns": {"correct": ""}}, True),
        ({"answer_kind": "exact"}, True),
    ]:
        trace = read([save(log)], **options)[0][0]
        assert (trace.correct, trace.log_correct, trace.our_correct) == (expected, False, True)


def test_the_files_of_one_model_s_tasks_are_one_model(save):
    log = sample("reasoning-gym-task.json")
    other = json.loads(json.dumps(log).replace("How many", "Count")) | {"name": "counts"}

    def models(*files):
        return sorted({t.model for t in read([save(*file) for file in files])[0]})

    run = "toy_20250315_165756/arithmetic"
    assert models((log, f"{run}/sums.json"), (other, f"{run}/counts.json")) == ["toy"]
    assert models((log, "sums.json"), (other, "counts.json")) == ["unnamed"]
    assert models((log, "before.json"), (log, "after.json")) == ["after", "before"]


def test_lm_eval_tasks_are_skills_and_a_mangled_target_is_mended(save):
    matrix = r"\begin{pmatrix} 1 \\ 2 \end{pmatrix}"
    row = sample("lm-eval-body.jsonl")[0]
    minerva = row | {
        "doc": {"problem": "Q", "solution": rf"It is $\boxed{{{matrix}}}$."},
        "target": r"\begin{pmatrix}1\2\end{pmatrix}",
        "resps": [[rf"So \boxed{{{matrix}}}"]],
    }
    files = [
        save(log, f"org__toy/samples_{task}_2026-01-01T00-00-00.jsonl")
        for task, log in [("asdiv", row), ("minerva_math", minerva)]
    ]
    assert [(t.model, t.trace_id, t.skill, t.correct) for t in read(files)[0]] == [
        ("org/toy", "asdiv/0", "asdiv", True),
        ("org/toy", "minerva_math/0", "minerva_math", True),
    ]


def test_inspect_s_exclusions_limits_and_sets_of_options(save):
    def one(number, reply, value="I", **more):
        output = {"choices": [{"message": {"role": "assistant", "content": reply}}] * bool(reply)}
        scores = {"choice": {"value": value, "reason": more.pop("reason", None)}}
        problem = {"input": "Which?", "choices": ["x", "y", "z"], "target": ["A", "C"]}
        return problem | {"id": number, "output": output, "scores": scores} | more

    samples = [
        one(1, "ANSWER: A,C", "C"),
        one(2, "ANSWER: A"),
        one(3, "", limit={"type": "token", "limit": 10}),
        one(4, "ANSWER: B", float("nan"), reason="excluded"),
    ]
    log = sample("inspect-submit-tool.json") | {"samples": samples}
    traces, _ = read([save(log)], strict=True)
    assert [trace.status for trace in traces] == ["correct", "wrong", "truncated"]


def test_other_forms_of_the_harnesses_logs(save):
    def facts(path):
        traces, _ = read([path], strict=True)
        grades = [None if pd.isna(t.log_correct) else t.log_correct for t in traces]
        return [
            (t.model, t.skill, t.question, t.status, g) for t, g in zip(traces, grades, strict=True)
        ]

    old = {"example": "Q", "full_prompt": "Q A:", "predictions": "['It is 4.']", "gold": "['4']"}
    place = "details/org/toy/2025-01-01T00/details_lighteval|gsm8k|0_2025-01-01T00.parquet"
    assert facts(save(old | {"metrics": {"qem": 1}}, place)) == [
        ("org/toy", "gsm8k", "Q", "correct", True)
    ]
    detail = {"prompt": "Q", "origin_prediction": "It is 5.", "references": "4", "correct": False}
    results = {"accuracy": 0, "details": {"type": "GEN", "0": detail}}
    assert facts(save(results, "results/toy/sums.json")) == [("toy", "sums", "Q", "wrong", False)]
    rollout = {"input": "user\nQ\nassistant\n", "output": "It is 5.", "score": -1.0, "step": 1}
    assert facts(save([rollout, rollout | {"score": 1.0, "step": 2}])) == [
        ("step 1", "", "Q", "wrong", False),
        ("step 2", "", "Q", "correct", True),
    ]
    generated = {"prompt": [{"role": "user", "content": "Q"}], "responses": ["It is 4."]}
    generated |= {"data_source": "sums", "reward_model": {"ground_truth": "4"}}
    assert facts(save(generated)) == [("unnamed", "sums", "Q", "correct", None)]
    helm = sample("helm-scenario-state.json")
    first, second, _ = helm["request_states"]
    first["output_mapping"] = {"A": "10", "B": "24"}
    first["result"]["completions"] = [{"text": " B"}]
    second["result"]["completions"] = [{"text": "So 5", "finish_reason": {"reason": "length"}}]
    found = facts(save(helm, "sums:level=1,model=toy/scenario_state.json"))
    assert [fact[3] for fact in found] == ["correct", "truncated", "wrong"]
    assert found[0][1] == "sums:level=1" and found[0][2].endswith("B) 24")


GYM = "open-thought/reasoning-gym-eval/reasoninggym-paper-experiments"
LLAMA = f"{GYM}/zero-shot/easy/meta-llama_llama-3.3-70b-instruct_20250315_165756/arithmetic"


def test_public_reasoning_gym(public):
    traces = table([public(f"{LLAMA}/{task}.json") for task in ("gcd", "chain_sum")])
    assert set(traces.model) == {"meta-llama_llama-3.3-70b-instruct"}
    assert traces.groupby("skill").correct.sum().to_dict() == {"gcd": 88, "chain_sum": 146}
    assert (traces.format_fault == "no <answer> tag").sum() == 62
    assert [reading["disputes"] for reading in traces.attrs["reading"]] == [0, 0]


def test_public_lineage_bench(public):
    traces = table(public("fairydreaming/lineage-bench/results/qwq-32b-preview_8.csv"))
    assert (set(traces.model), set(traces.skill)) == ({"qwen/qwq-32b-preview"}, {"size 8"})
    assert traces.correct.mean() == pytest.approx(0.85, abs=0.02)


def rollout(prompt, output, **more):
    return {"input": prompt, "output": output, "gts": "42", "score": 0.0, "step": 1} | more


@pytest.mark.parametrize(
    "prompt", ["system\n\nBe brief.\n\nuser\n\n6*7?assistant\n\n", "<｜User｜>6*7?<｜Assistant｜>"]
)
def test_verl_gives_the_question_and_the_answer_of_the_reply(save, prompt):
    (trace,), _ = read([save([rollout(prompt, SAID, pred="[INVALID]"), {}])])
    assert (trace.question, trace.answer, trace.log_correct) == ("6*7?", "42", False)


def test_the_target_of_countdown_is_no_gold_answer(save):
    gts = {"target": 42, "numbers": [6, 7]}
    rows = [rollout("Make 42.", "6 * 7", gts=gts, score=1.0), rollout("Make 42.", "42", gts=gts)]
    assert [trace.correct for trace in read([save(rows)])[0]] == [True, False]


def test_thinking_that_the_prompt_opens_is_unfinished_unless_the_log_strips_it(save):
    prompt = "<｜User｜>6*7?<｜Assistant｜><think>\n"
    for other, status in [(f"{THOUGHT}</think>{SAID}", "truncated"), (SAID, "correct")]:
        traces, _ = read([save([rollout(prompt, "So 42."), rollout(prompt, other)])])
        assert [trace.status for trace in traces] == [status, "correct"]


@pytest.mark.parametrize(
    ("response", "gold", "status"),
    [
        ("The answer is 42.\n\nQ: Tom has 3 hats and", "42", "correct"),
        (" B", "B", "correct"),
        ("The answer is 42", "42", "truncated"),
    ],
)
def test_a_limit_does_not_cut_a_reply_that_had_ended(response, gold, status):
    row = {"question": "Which?", "response": response, "gold": gold, "finish_reason": "length"}
    assert table(pd.DataFrame([row]))["status"].tolist() == [status]


@pytest.mark.parametrize(
    ("content", "word"),
    [
        ({"details": [{"example_abbr": "t_0", "pred": ["4"], "correct": [True]}]}, "predictions/"),
        ({"details": {"0": {"origin_prompt": "Grade it.", "prediction": "A"}}}, "predictions/"),
        ({"details": {"type": "PPL", "0": {"origin_prediction": {}}}}, "log-likelihoods"),
        ({"0": {"in-context examples": "", "prediction": "A", "gold": "A"}}, "log-likelihoods"),
        ({"example": "Q", "full_prompt": "Q", "predictions": [[-1.5, False]]}, "log-likelihoods"),
        ({"question": "Q", "gold": 4, "response": "ChatCompletion(id='c', n=4)"}, "printed object"),
    ],
)
def test_a_file_without_the_replies_says_so(save, content, word):
    with pytest.raises(BrittlemapError, match=word):
        read([save(content)])


def test_the_parts_of_an_opencompass_task_are_one_task(save):
    content = {"0": {"origin_prompt": "6*7?", "prediction": SAID, "gold": "42"}}
    paths = [save(content, f"predictions/m/{name}.json") for name in ("sums_0", "sums_1", "amc_23")]
    assert [read([path])[0][0].skill for path in paths] == ["sums", "sums", "amc_23"]


def test_older_lighteval_details_keep_their_gold_answer_and_grade(save):
    row = {"example": "6*7?", "full_prompt": "6*7?", "predictions": str([SAID]), "gold": []}
    row |= {"choices": ["42"], "gold_index": [0], "metrics": "{'qem': 1}"}
    (trace,), _ = read([save(row)])
    assert (trace.response, trace.gold, trace.log_correct) == (SAID, "42", True)


def test_an_inspect_score_may_be_an_object(save):
    output = {"choices": [{"message": {"role": "assistant", "content": "A short poem."}}]}
    samples = [
        {"id": n, "input": f"Poem {n}", "output": output, "scores": {"rules": {"value": value}}}
        for n, value in enumerate([{"rules": 1, "strict": False}, {"rules": 2, "strict": True}])
    ]
    log = {"version": 2, "status": "success", "eval": {}, "samples": samples}
    assert [trace.correct for trace in read([save(log)])[0]] == [False, True]


def test_a_reply_object_saved_as_text_is_known_whatever_its_first_field(save):
    replies = [{"object": "chat.completion"} | CHAT, {"choices": [41, 42], "answer": 42}]
    rows = [{"question": "6*7?", "gold": 42, "response": json.dumps(reply)} for reply in replies]
    traces, _ = read([save(rows)])
    assert [(trace.answer, trace.thinking) for trace in traces] == [("42", THOUGHT), ("42", "")]
