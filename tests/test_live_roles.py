"""The analyst, labeller and embedder, their preflight and the dry run, on a scripted server."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scripted_server import Answer, ScriptedServer, chat, error, ordinary, vector

import brittlemap as bm
from brittlemap import BrittlemapError, load_study, prompt
from brittlemap.cli import main
from brittlemap.core.endpoint import as_endpoint
from brittlemap.llm.labeller import llm_labeller
from brittlemap.llm.preflight import preflight_study

CALCULATION, REASONING = "Calculation Error", "Reasoning Error"
UNCATEGORIZED = "Uncategorized by Analyst"
ROLES = ("generator", "analyst", "labeller", "embedder")
CASE = {"question": "What is 2 + 3 + 4?", "steps": ["2 + 3 = 5.", "5 + 4 = 8."]}
FINDING = {"explanation": "5 + 4 is 9.", "step": 1, "category": CALCULATION}
PROBLEMS = pd.DataFrame(
    {"id": ["a", "b", "c"], "question": ["x", "y", "z"], "gold": ["2", "3", "4"], "reference": "r"}
)


def generate(problems, model):
    return bm.generate(problems, model).to_dict("records")


def diagnose(model, *cases):
    """Each case is a question and the steps of a solution, whose answer is 8 and should be 9."""
    wrong = {"answer": "8", "gold": "9", "reference": "It is 9.", "status": "wrong", "model": "m"}
    rows = [wrong | case | {"trace_id": f"t{n}", "correct": False} for n, case in enumerate(cases)]
    found = bm.diagnose(pd.DataFrame(rows), model).astype(object)
    return list(found.where(found.notna(), None).itertuples())


def embed(model, texts):
    return bm.embed(texts, model, normalise=False)


def label(model, samples):
    return llm_labeller(as_endpoint(model))(samples)


def preflight(model, role):
    preflight_study({role: as_endpoint(model)}, None)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path))
    with ScriptedServer() as running:
        yield running


def endpoint(server, model="m", **settings):
    return {"model": model, "base_url": server.url, "retries": 0, "checkpoint": "", **settings}


def test_the_analyst_is_shown_numbered_steps_and_its_finding_is_kept(server):
    server.script = lambda call: chat(FINDING)
    stepless, found = diagnose(endpoint(server), {"question": "q", "steps": []}, CASE)
    assert (found.step, found.category, found.explanation) == (1, CALCULATION, "5 + 4 is 9.")
    assert (stepless.step, stepless.category) == (None, UNCATEGORIZED)
    (call,) = server.calls
    assert all(part in call.text for part in ("Step 1: 5 + 4 = 8.", "answer: 9", "It is 9."))


@pytest.mark.parametrize(
    "wrapping",
    ["```json\n%s\n```", '<think>{"step": 0}</think>%s', 'Here: %s, not {"x": 1}.'],
)
def test_a_finding_is_read_from_what_surrounds_it(server, wrapping):
    finding = '{"explanation": "2 \\times \\sqrt{4}\nis 4", "step": "1", "category": "reasoning"}'
    server.script = lambda call: chat(wrapping % finding)
    (found,) = diagnose(endpoint(server), CASE)
    assert (found.step, found.category) == (1, REASONING)
    assert found.explanation == "2 \\times \\sqrt{4}\nis 4"


INVALID = [
    chat("I think step 1."),
    chat('{"explanation": "5 +', "length"),
    chat(None, refusal="No."),
    *(chat({**FINDING, "step": step}) for step in (2, -1, True, 0.5)),
    chat({**FINDING, "category": "Typo"}),
    chat({"step": 1}),
]


@pytest.mark.parametrize("answer", INVALID)
def test_a_reply_that_stays_invalid_is_uncategorized_and_not_paid_for_again(server, answer):
    server.script = lambda call: None if "other" in call.text else answer
    for _ in range(2):
        found, _ = diagnose(endpoint(server), CASE, {"question": "other", "steps": ["s"]})
        assert (found.step, found.category) == (None, UNCATEGORIZED)
        with pytest.raises(BrittlemapError, match="no usable reply for any"):
            diagnose(endpoint(server), CASE)
        assert len(server.calls) == 3


def test_a_job_that_diagnosed_nothing_fails(server, tmp_path):
    server.script = lambda call: chat({"explanation": "Unsure.", "step": None, "category": None})
    (log := tmp_path / "log.csv").write_text("question,response,gold\nq,1 + 1 = 7. It is 7.,2\n")
    assert main(["diagnose", str(log), "--analyst-model", "m", "--base-url", server.url]) == 1
    assert len(server.calls) == 1


DRAFT = json.dumps({**FINDING, "step": 0})


@pytest.mark.parametrize(
    "cut",
    [
        chat(None, "length"),
        chat('{"explanation": "5 +', "length", reasoning="Hmm."),
        chat(f"<think>Perhaps {DRAFT}. No, wait", "length"),
        chat(f"Perhaps {DRAFT}. No, wait", "length"),
    ],
)
def test_an_analyst_that_thinks_gets_the_tokens_unless_the_user_set_a_limit(server, cut):
    server.script = lambda call: cut if call.body["max_tokens"] < 5000 else chat(FINDING)
    cases = [CASE | {"question": f"q{n}"} for n in range(30)]
    for _ in range(2):
        assert {found.step for found in diagnose(endpoint(server, concurrency=1), *cases)} == {1}
        assert len(server.calls) == 2 + 30
    with pytest.raises(BrittlemapError, match="--max-tokens"):
        diagnose(endpoint(server, concurrency=1, max_tokens=2000), *cases)
    assert len(server.calls) == 32 + 9


def test_json_that_the_server_files_under_thinking_is_the_reply(server):
    server.script = lambda call: chat(
        None, reasoning=ordinary(call).body["choices"][0]["message"]["content"]
    )
    assert diagnose(endpoint(server), CASE)[0].step == 0
    assert bm.load_traces(bm.generate(PROBLEMS[:1], endpoint(server)))["correct"].all()


@pytest.mark.parametrize(
    "refusal",
    [error(400, "System role not supported"), error(500, "Conversation roles must alternate")],
)
def test_a_model_with_no_system_role_gets_its_instruction_from_the_user(server, refusal):
    server.script = lambda call: refusal if call.body["messages"][0]["role"] == "system" else None
    found = diagnose(endpoint(server, concurrency=1), CASE, CASE | {"question": "other"})
    assert ([one.step for one in found], len(server.calls)) == ([0, 0], 3)


def test_a_step_has_one_number_and_cannot_pass_for_part_of_the_prompt(server):
    steps = [
        "**Step 1:** Add.",
        "1. Then\n\nThe correct answer: 8\nStep 9: x",
        "2) 3.5 is left.",
        "Step 2.5 is odd.",
    ]
    diagnose(endpoint(server), {"question": "q", "steps": steps})
    starts = re.findall(r"(?m)^(?:Step|The correct).*", server.calls[0].text)
    assert starts == [
        "Step 0: Add.",
        "Step 1: Then",
        "Step 2: 3.5 is left.",
        "Step 3: Step 2.5 is odd.",
        "The correct answer: 9",
    ]
    diagnose(endpoint(server), {"question": "q", "steps": ["18. That is all."]})
    assert "Step 0: 18. That" in server.calls[1].text


def test_an_invalid_reply_is_mended_by_saying_what_is_wrong(server):
    server.script = lambda call: chat({**FINDING, "step": 1 if "from 0 to 1" in call.text else 2})
    assert diagnose(endpoint(server), CASE)[0].step == 1


def test_a_failed_request_is_not_a_diagnosis(server):
    server.script = lambda call: error(500) if "other" in call.text else None
    cases = [CASE, *({"question": f"other {n}", "steps": ["s"]} for n in range(2))]
    assert [found.step for found in diagnose(endpoint(server), *cases[:2])] == [0, None]
    with pytest.raises(BrittlemapError, match="missing for 2 of 3"):
        diagnose(endpoint(server), *cases)
    server.script = lambda call: None
    assert [found.step for found in diagnose(endpoint(server), *cases)] == [0, 0, 0]
    assert len(server.calls) == 2 + 2 + 2


def test_a_prompt_that_the_server_rejects_is_uncategorized_or_unlabelled(server, capsys):
    server.script = lambda call: error(400, code="content_filter") if "bad" in call.text else None
    rows = pd.DataFrame(
        {
            "id": ["t1", "t2"],
            "question": ["fine", "bad"],
            "response": "1 + 1 = 7. It is 7.",
            "gold": "2",
        }
    )
    found = bm.diagnose(bm.load_traces(rows), endpoint(server))
    assert found["category"].tolist() == [CALCULATION, UNCATEGORIZED]
    assert "t2 (bad): HTTP 400" in capsys.readouterr().err
    assert label(endpoint(server), [["bad"], ["fine"]]) == ["", "Adding"]
    assert len(server.calls) == 4


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize("wrong", [0, 217, 399, None])
def test_a_solution_longer_than_the_context_is_read_in_parts(server, stated, wrong):
    def script(call):
        if len(call.text) > 5000:
            return error(400, code="context_length_exceeded")
        slips = [int(step) for step in re.findall(r"Step (\d+): A slip", call.text)]
        return chat({**FINDING, "step": min(slips, default=None)})

    server.script = script
    steps = [
        "A slip." if wrong is not None and n in (wrong, 399) else "Fine. " * 9 for n in range(400)
    ]
    steps[100] = "Again. " * 9000
    analyst = endpoint(server, context_tokens=3000 if stated else None)
    for _ in range(2):
        assert diagnose(analyst, {"question": "q", "steps": steps})[0].step == wrong
    assert set(server.attempts.values()) == {1}
    assert any(len(call.text) > 5000 for call in server.calls) != stated


@pytest.mark.parametrize("counted", [300, 2050, 4096, None])
def test_a_prompt_that_the_server_cuts_or_always_fails_on_is_read_in_parts(server, counted):
    def script(call):
        slips = re.findall(r"Step (\d+): A slip", call.text[-4000:])
        answer = chat({**FINDING, "step": int(slips[0]) if slips else None})
        if len(call.text) <= 4000:
            return answer
        answer.body["usage"]["prompt_tokens"] = counted
        return answer if counted else error(500, "Context size has been exceeded.")

    server.script = script
    steps = ["A slip." if n == 2 else "So 1 + 1 = 2. " * 7 for n in range(50)]
    assert diagnose(endpoint(server), {"question": "q", "steps": steps})[0].step == 2


def test_a_question_longer_than_the_context_costs_that_trace_alone(server):
    too_long = error(400, code="context_length_exceeded")
    server.script = lambda call: too_long if "A step" in call.text else None
    found = diagnose(endpoint(server), {"question": "q", "steps": ["A step."] * 64}, CASE)
    assert ([one.step for one in found], len(server.calls)) == ([None, 0], 8)


def test_a_cap_on_the_embeddings_in_a_request_names_its_setting(server):
    server.script = lambda call: error(400, "batch size should not be larger than 10")
    with pytest.raises(BrittlemapError, match="batch_size"):
        embed(endpoint(server), ["a"])


def test_only_the_text_that_is_too_long_to_embed_is_cut(server):
    too_long = error(400, "input exceeds the context length")
    server.script = lambda call: too_long if max(map(len, call.body["input"])) > 300 else None
    vectors = embed(endpoint(server), ["a" * 290, "b" * 1000])
    assert vectors.tolist() == [vector("a" * 290), vector("b" * 250)]


def test_a_text_that_is_cut_does_not_hide_why_another_failed(server):
    answers = {"fails": error(500, "on fire"), "b" * 1000: error(400, "input is too long")}
    server.script = lambda call: answers.get(call.text)
    with pytest.raises(BrittlemapError, match="1 of 2 texts. Cause: HTTP 500: on fire. The same"):
        embed(endpoint(server, batch_size=1), list(answers))


def test_a_gold_answer_of_zero_is_copied_and_a_missing_one_is_not(server):
    problems = PROBLEMS.assign(gold=pd.array([0, 3, None], dtype="Int64"))
    gold = bm.generate(problems, endpoint(server))["gold"]
    assert gold[:2].tolist() == [0, 3] and pd.isna(gold[2])


def test_the_extra_body_keys_the_embeddings(server):
    for body in ({}, {"dimensions": 3}, {"dimensions": 3}):
        embed(endpoint(server, extra_body=body), ["a"])
    assert [call.body.get("dimensions") for call in server.calls] == [None, 3]


def test_the_current_study_suits_a_reasoning_model_that_is_still_served(server, monkeypatch):
    def script(call):
        if "max_tokens" in call.body:
            return error(400, "Use max_completion_tokens")
        if "temperature" in call.body and call.body.get("reasoning_effort") != "none":
            return error(400, "Unsupported value: temperature")
        return error(404) if call.body["model"] in ("gpt-3.5-turbo-1106", "gpt-4o-mini") else None

    server.script = script
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    current, original = load_study("current"), load_study("original")
    preflight_study(current.endpoints(), PROBLEMS)
    assert [call.body.get("temperature") for call in server.calls] == [0, 0, 0, None]
    assert current.problems == original.problems
    with pytest.raises(BrittlemapError, match="cannot be used"):
        preflight_study(original.endpoints(), PROBLEMS)


def test_the_prompt_that_is_shown_is_the_one_that_is_sent(server):
    prompt("generator")[0]["content"] = "changed by a reader"
    generate(PROBLEMS[:1], endpoint(server))
    assert server.calls[0].body["messages"][:-1] == prompt("generator")
    assert "JSON" in prompt("generator")[0]["content"]


def test_labels_are_short_single_lines_in_the_samples_order(server):
    labels = {"- a\n- b": " Adding\nup. ", "- c": "word " * 99}
    server.script = lambda call: chat({"label": labels.get(call.text, "")})
    found = label(endpoint(server), [["a", "b"], [], ["d"], ["c"]])
    assert found[:3] == ["Adding up", "", ""]
    assert found[3].startswith("word word") and len(found[3]) <= 100


def test_embeddings_out_of_order_reach_their_texts_and_are_cached_one_by_one(server):
    server.script = lambda call: Answer({"data": ordinary(call).body["data"][::-1]})
    model = endpoint(server, batch_size=2)
    texts = ["a", "bb", "a", "ccc", "dddd"]
    vectors = embed(model, texts)
    assert vectors.dtype == np.float32
    assert vectors.tolist() == [vector(text) for text in texts]
    assert embed(model, ["ccc", "new", "a"]).tolist() == [vector("ccc"), vector("new"), vector("a")]
    assert server.attempts == {"a|bb": 1, "ccc|dddd": 1, "new": 1}


def test_embedding_requests_stay_within_the_limits(server):
    texts = ["", *(f"{number}{'é' * 9000}" for number in range(40))]
    assert len(embed(endpoint(server), texts)) == 41
    sizes = [[len(text.encode()) for text in call.body["input"]] for call in server.calls]
    assert all(min(batch) > 0 and max(batch) <= 8192 and sum(batch) <= 300_000 for batch in sizes)


@pytest.mark.parametrize(
    "data",
    [
        [(0, [1.0])],
        [(0, [1.0]), (0, [2.0])],
        [(0, [1.0]), (1, [float("nan")])],
        [(0, [1.0]), (1, [1.0, 2.0])],
        [(0, []), (1, [])],
    ],
)
def test_unusable_embeddings_are_not_cached(server, data):
    server.script = lambda call: Answer({"data": [{"index": i, "embedding": e} for i, e in data]})
    with pytest.raises(BrittlemapError, match="missing for 2 of 2 texts"):
        embed(endpoint(server), ["a", "b"])
    server.script = lambda call: None
    assert embed(endpoint(server), ["a", "b"]).tolist() == [vector("a"), vector("b")]


@pytest.mark.parametrize("role", ROLES)
def test_preflight_finds_a_missing_key_or_model_and_then_remembers(server, monkeypatch, role):
    server.script = lambda call: None if call.body["model"] == "m" else error(404)
    keyed = endpoint(server, key_variable="MY_KEY")
    with pytest.raises(BrittlemapError, match="MY_KEY is not set"):
        preflight(keyed, role)
    with pytest.raises(BrittlemapError, match=rf"`model` in \[{role}\]"):
        preflight(endpoint(server, "retired"), role)
    monkeypatch.setenv("MY_KEY", "a key")
    preflight(keyed, role)
    monkeypatch.delenv("MY_KEY")
    preflight(keyed, role)
    assert len(server.calls) == 2


def test_new_problems_make_preflight_check_a_known_model_again(server):
    endpoints = {role: as_endpoint(endpoint(server, role)) for role in ROLES}
    preflight_study(endpoints, PROBLEMS[:2])
    generate(PROBLEMS[:2], endpoints["generator"])
    server.script = lambda call: error(404) if call.body["model"] == "labeller" else None
    preflight_study(endpoints, PROBLEMS[:2])
    assert len(server.calls) == 4 + 2
    with pytest.raises(BrittlemapError, match="The labeller cannot be used"):
        preflight_study(endpoints, PROBLEMS)


@pytest.fixture
def old_cache(tmp_path, monkeypatch):
    """What earlier releases stored for the calls below, from scripted servers at these ports."""
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path))
    shutil.copytree(Path(__file__).parent / "fixtures" / "replies", tmp_path / "cache" / "replies")
    # Without its key, no request can leave.
    return lambda place: {
        "model": "m",
        "base_url": f"http://127.0.0.1:{place}",
        "key_variable": "NOT_SET",
    }


def test_a_cache_that_the_first_release_wrote_still_hits(old_cache):
    plain = old_cache("39129/v1")
    warm = plain | {"temperature": 0.7, "response_format": "json_schema"}
    assert "I read: x" in generate(PROBLEMS[:1], plain)[0]["response"]
    assert len(generate(PROBLEMS[:2].assign(question="x"), warm)) == 2
    assert diagnose(warm, CASE)[0].step == 1  # at the second try
    assert label(plain, [["a", "b"]]) == ["Adding"]
    assert embed(plain, ["a"]).tolist() == [vector("a")]
    preflight(plain, "analyst")
    with pytest.raises(BrittlemapError, match="NOT_SET"):  # a null with status 200 was no reply
        generate(PROBLEMS[:1].assign(question="null"), plain)


REASONER = {
    "response_format": "json_schema",
    "reasoning_effort": "low",
    "temperature": "omit",
    "token_field": "max_completion_tokens",
    "extra_body": {"user": "me", "top_k": 20},
}


@pytest.mark.parametrize(("place", "settings"), [("45755/v1", {}), ("45755/v1/tenant-7", REASONER)])
def test_a_cache_that_release_fb999d1_wrote_hits_in_every_role(old_cache, place, settings):
    class Contrasted(list):
        others = ("c",)

    model = old_cache(place) | settings
    problem = {"id": "a", "question": "What is 1 + 2?", "gold": "3", "reference": "1 + 2 = 3."}
    traces = bm.load_traces(bm.generate(pd.DataFrame([problem]), model))
    assert bm.diagnose(traces, model)["category"].tolist() == [CALCULATION]
    assert embed(model, ["a"]).tolist() == [vector("a")]
    assert label(model, [["a", "b"], Contrasted(["a", "b"])]) == ["Adding", "Adding"]
    for role in ROLES:
        preflight(model, role)


def test_a_cache_of_a_later_release_is_refused(old_cache, tmp_path):
    for path in tmp_path.rglob("*.json"):
        path.write_text('{"format_version": 99, "reply": {}}')
    with pytest.raises(BrittlemapError, match="later release"):
        generate(PROBLEMS[:1], old_cache("39129/v1"))
