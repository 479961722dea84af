"""The generator against a server that misbehaves."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from email.utils import formatdate

import pandas as pd
import pytest
from scripted_server import Answer, ScriptedServer, chat, error

import brittlemap as bm
from brittlemap import BrittlemapError
from brittlemap.cli import main

KEY = "s3cret-0123456789/abcdef"


def generate(problems, model):
    return bm.generate(problems, model).to_dict("records")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("brittlemap.llm.server.FIRST_WAIT", 0.001)
    return tmp_path / "home"


@pytest.fixture
def server():
    with ScriptedServer() as running:
        yield running


def problems(count):
    ids = [str(number) for number in range(count)]
    return pd.DataFrame({"id": ids, "question": [f"q{id}" for id in ids], "gold": "2"})


def endpoint(server, **settings):
    return {"model": "m", "base_url": server.url, "checkpoint": "", **settings}


def command(server, folder, count, *options):
    problems(count).to_csv(folder / "problems.csv", index=False)
    files = [str(folder / "problems.csv"), "--out", str(folder / "traces.jsonl")]
    model = ["--model", "m", "--base-url", server.url, "--checkpoint", ""]
    return ["generate", *files, *model, *options]


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_replies_keep_the_problems_order_and_concurrency_is_bounded(server, capsys):
    together = threading.Barrier(4, timeout=20)

    def script(call):
        together.wait()
        time.sleep(0.03 * (call.text == "q0"))

    server.script = script
    rows = generate(problems(12), endpoint(server, concurrency=4))
    steps = [json.loads(row["response"])["steps"] for row in rows]
    assert steps == [[f"I read: q{number}"] for number in range(12)]
    assert server.most_active == 4
    assert "132 tokens in, 84 out" in capsys.readouterr().err


def test_the_request_follows_the_settings(server):
    generate(problems(1), endpoint(server))
    settings = {"temperature": "omit", "token_field": "max_completion_tokens", "max_tokens": 9}
    generate(problems(1), endpoint(server, response_format="json_schema", **settings))
    generate(problems(1), endpoint(server, response_format="text"))
    default, reasoning, text = (call.body for call in server.calls)
    assert (default["temperature"], default["max_tokens"]) == (0, 1024)
    assert default["response_format"] == {"type": "json_object"}
    assert "JSON" in default["messages"][0]["content"]
    assert reasoning.keys() == {"model", "messages", "max_completion_tokens", "response_format"}
    schema = reasoning["response_format"]["json_schema"]["schema"]
    assert list(schema["properties"]) == schema["required"] == ["steps", "final_answer"]
    assert "response_format" not in text


def test_a_rerun_sends_nothing_and_needs_no_key(server, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    first = generate(problems(3), endpoint(server, key_variable="MY_KEY"))
    monkeypatch.delenv("MY_KEY")
    again = endpoint(server, key_variable="MY_KEY", concurrency=1, timeout=5, temperature=0)
    assert generate(problems(3), again) == first
    with pytest.raises(BrittlemapError, match="MY_KEY is not set"):
        generate(problems(4), again)
    assert len(server.calls) == 3


def test_two_servers_do_not_share_replies(server):
    generate(problems(1), endpoint(server))
    with ScriptedServer(lambda call: chat("other")) as other:
        assert generate(problems(1), endpoint(other))[0]["response"] == "other"


@pytest.mark.parametrize(("temperature", "calls"), [(0, 1), (0.7, 3)])
def test_a_repeated_question_is_a_new_sample_only_above_temperature_0(server, temperature, calls):
    server.script = lambda call: chat(f"sample {call.attempt}")
    for _ in range(2):
        rows = generate(problems(3).assign(question="q"), endpoint(server, temperature=temperature))
        assert len({row["response"] for row in rows}) == len(server.calls) == calls


def test_a_damaged_cache_file_costs_one_request(server, home):
    generate(problems(3), endpoint(server))
    next(path for path in home.rglob("*.json") if "q1" in path.read_text()).write_text('{"form')
    generate(problems(3), endpoint(server))
    assert server.attempts == {"q0": 1, "q1": 2, "q2": 1}


def test_nothing_is_paid_for_when_it_could_not_be_cached(server, home):
    home.write_text("a file where the folder should be")
    with pytest.raises(BrittlemapError, match="BRITTLEMAP_HOME"):
        generate(problems(1), endpoint(server))
    assert not server.calls


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed(server, as_date):
    def script(call):
        wait = formatdate(time.time() + 1.6, usegmt=True) if as_date else "0.5"
        return error(429, Retry_After=wait) if call.attempt == 0 else None

    server.script = script
    generate(problems(1), endpoint(server))
    assert server.calls[1].time - server.calls[0].time >= 0.5


@pytest.mark.parametrize(
    "answer",
    [
        Answer([{"error": {"details": [{"retryDelay": "0.4s"}]}}], 429),
        error(429, Retry_After="0", retry_after_ms="400"),
        error(429, "Rate limit reached. Please try again in 400ms."),
    ],
)
def test_a_delay_in_the_body_is_obeyed(server, answer):
    server.script = lambda call: None if call.attempt else answer
    generate(problems(1), endpoint(server))
    assert server.calls[1].time - server.calls[0].time >= 0.4


def test_waiting_under_a_rate_limit_uses_up_no_retries(server):
    served = threading.Semaphore(0)

    def script(call):
        if call.text == "q0" and call.attempt < 3:
            time.sleep(0.05)
            served.release()  # lets one other problem through
            while len(server.calls) < 2 * call.attempt + 3:
                time.sleep(0.005)
            return error(429)
        if call.text == "q0":
            served.release(9)
        else:
            served.acquire(timeout=20)
        return None

    server.script = script
    assert len(generate(problems(6), endpoint(server, concurrency=2, retries=0))) == 6
    assert server.attempts["q0"] == 4


FAULTS = {
    "500": error(500),
    "busy": error(500, "Context size has been exceeded."),
    "told to": error(400, x_should_retry="true"),
    "429": error(429),
    "502 page": Answer(b"<html>Bad gateway</html>", 502),
    "cut connection": Answer(chat("lost").body, cut=True),
    "cut JSON": Answer(b'{"choices": [{"mess'),
    "error with 200": Answer({"error": {"message": "overloaded"}}),
    "no choices": Answer({"choices": []}),
    "aborted": chat("half", "abort"),
    "null with 200": chat(None, None),
    "402 in flight": error(402, code="in_flight_budget_exhausted"),
    "402 with a wait": error(402, Retry_After="0"),
    "endless spaces": Answer(b"", drip=True),
    "hang": None,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_passing_fault_is_retried(server, fault):
    server.script = lambda call: None if call.attempt else FAULTS[fault] or server.hang()
    (row,) = generate(problems(1), endpoint(server, timeout=0.5))
    assert "I read: q0" in row["response"]
    assert len(server.calls) >= 2


def test_a_failed_request_is_no_trace_and_the_run_resumes(server, tmp_path, capsys):
    server.script = lambda call: error(500, "on fire") if call.text == "q2" else None
    arguments = command(server, tmp_path, 4, "--retries", "2")
    assert main(arguments) == 1
    assert "1 of 4 problems (id 2). Cause: HTTP 500: on fire" in capsys.readouterr().err
    assert not (tmp_path / "traces.jsonl").exists()
    assert [row["id"] for row in read(tmp_path / "traces.incomplete.jsonl")] == ["0", "1", "3"]

    server.script = lambda call: None
    assert main(arguments) == 0
    assert server.attempts == {"q0": 1, "q1": 1, "q2": 4, "q3": 1}
    assert len(read(tmp_path / "traces.jsonl")) == 4
    assert not (tmp_path / "traces.incomplete.jsonl").exists()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (error(429, code="insufficient_quota"), "quota is exhausted"),
        (error(402), "quota is exhausted"),
        (error(403, "Forbidden"), "wants a key"),
        (error(429, "Please try again in 1h2m3s."), "wait of 3723 s"),
        (error(429, Retry_After="86400"), "wait of 86400 s"),
        (error(401), "wants a key.*--key-variable"),
        (error(404), r"does not serve 'm'.*`model` in \[generator\]"),
        (error(400, "The model `m` does not exist"), "does not serve 'm'"),
        (error(307, Location="/elsewhere"), "check the base URL"),
    ],
)
def test_a_lasting_fault_stops_the_run_at_once(server, answer, message):
    server.script = lambda call: None if call.text in ("q0", "q1") else answer
    with pytest.raises(BrittlemapError, match=message) as caught:
        generate(problems(50), endpoint(server, concurrency=1))
    assert (len(caught.value.traces), len(server.calls)) == (2, 3)


def test_a_rejected_setting_is_named_before_the_bulk_is_sent(server):
    server.script = lambda call: error(400, "Unsupported value: 'temperature'")
    with pytest.raises(BrittlemapError, match="--temperature. to omit"):
        generate(problems(500), endpoint(server, concurrency=2))
    assert len(server.calls) <= 12


@pytest.mark.parametrize(
    ("settings", "said", "advice"),
    [
        ({}, "response_format.type: Input should be 'json_schema'", "to json_schema or text"),
        ({"response_format": "json_schema"}, "json_schema is unknown", "to json_object or text"),
        ({"reasoning_effort": "low"}, "Unknown: reasoning_effort", "--reasoning-effort"),
        ({"extra_body": {"seed": 1}}, 'Unknown name "seed"', "without 'seed'"),
    ],
)
def test_the_advice_fits_what_was_sent(server, settings, said, advice):
    server.script = lambda call: error(400, said)
    with pytest.raises(BrittlemapError, match=advice):
        generate(problems(1), endpoint(server, **settings))


@pytest.mark.parametrize(
    "answer",
    [
        error(400, "Filtered.", "content_filter"),
        error(400, "Too long.", "context_length_exceeded"),
        error(403, "This model requires moderation. Your input was flagged."),
        error(400, "Something about this prompt."),
        error(429, "Request too large for m on tokens per min."),
        error(500, x_should_retry="false"),
    ],
)
def test_a_prompt_that_can_never_succeed_is_named_and_neither_graded_nor_cached(
    server, tmp_path, capsys, answer
):
    server.script = lambda call: answer if call.text == "q1" else None
    assert main(command(server, tmp_path, 3)) == 0
    assert f"id 1: HTTP {answer.status}" in capsys.readouterr().err
    assert bm.load_traces(tmp_path / "traces.jsonl")["trace_id"].tolist() == ["0", "2"]

    server.script = lambda call: None
    assert main(command(server, tmp_path, 3)) == 0
    assert bm.load_traces(tmp_path / "traces.jsonl")["correct"].tolist() == [True] * 3
    assert server.attempts == {"q0": 1, "q1": 2, "q2": 1}


def test_a_server_that_stays_busy_leaves_its_problem_to_the_next_run(server):
    busy = error(500, "Context size has been exceeded.")
    server.script = lambda call: busy if call.text == "q1" else None
    with pytest.raises(BrittlemapError, match="missing for 1 of 3"):
        generate(problems(3), endpoint(server))
    server.script = lambda call: None
    assert {row["finish_reason"] for row in generate(problems(3), endpoint(server))} == {"stop"}


def test_the_reply_to_a_prompt_that_the_server_cut_is_no_trace(server):
    cut = chat("It is 7.")
    cut.body["usage"]["prompt_tokens"] = 2048
    server.script = lambda call: cut if len(call.text) > 100 else None
    rows = generate(problems(2).assign(question=["q", "Add 1 more. " * 600]), endpoint(server))
    assert (rows[1]["response"], rows[1]["finish_reason"]) == ("", "error")


@pytest.mark.parametrize(
    ("answer", "spared", "message"),
    [
        (error(400, "The maximum context length is 512."), "", "missing for 5 of 5.*--max-tokens"),
        (error(400, "Your balance is too low."), "q0", "missing for 4 of 5"),
    ],
)
def test_a_fault_of_many_prompts_is_not_put_down_to_the_model(server, answer, spared, message):
    server.script = lambda call: None if call.text == spared else answer
    with pytest.raises(BrittlemapError, match=message):
        generate(problems(5), endpoint(server))


@pytest.mark.parametrize(
    "answer",
    [
        chat("The answer is 2.", reasoning="Let me think."),
        chat("The answer is 2.", reasoning_content="Let me think."),
        chat(
            [
                {"type": "thinking", "thinking": [{"type": "text", "text": "Let me think."}]},
                {"type": "text", "text": "The answer is 2."},
            ]
        ),
    ],
)
def test_separate_reasoning_is_kept_in_the_cache_and_the_trace(server, tmp_path, answer):
    server.script = lambda call: answer
    generate(problems(1), endpoint(server))
    assert main(command(server, tmp_path, 1)) == 0
    (row,) = read(tmp_path / "traces.jsonl")
    assert (row["thinking"], row["response"]) == ("Let me think.", "The answer is 2.")
    assert bm.load_traces(tmp_path / "traces.jsonl")["steps"][0][0] == "Let me think."
    assert len(server.calls) == 1


def test_reasoning_effort_and_the_extra_body_are_sent_and_key_the_cache(server, tmp_path):
    body = '{"chat_template_kwargs": {"enable_thinking": false}}'
    for options in ([], ["--reasoning-effort", "none"], ["--extra-body", body]):
        assert main(command(server, tmp_path, 1, "--overwrite", *options)) == 0
    plain, effort, extra = (call.body for call in server.calls)
    assert effort == plain | {"reasoning_effort": "none"}
    assert extra == plain | json.loads(body)


def test_the_problems_columns_can_be_named(server, tmp_path):
    arguments = command(server, tmp_path, 1, "--column", "question=ask", "--column", "gold=key")
    (tmp_path / "problems.csv").write_text("ask,key\nWhat is 1 + 1?,2\n")
    assert main(arguments) == 0
    (row,) = read(tmp_path / "traces.jsonl")
    assert (row["question"], row["gold"]) == ("What is 1 + 1?", "2")


@pytest.mark.parametrize("name", ["traces.jsonl", "traces.incomplete.jsonl"])
def test_a_users_file_is_refused_before_any_request(server, tmp_path, capsys, name):
    (tmp_path / name).write_text("mine")
    assert main(command(server, tmp_path, 2)) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert ((tmp_path / name).read_text(), server.calls) == ("mine", [])
    assert main(command(server, tmp_path, 2, "--overwrite")) == 0
    assert len(read(tmp_path / "traces.jsonl")) == 2
    assert "mine" in [path.read_text() for path in tmp_path.glob("*.jsonl")]


def test_a_job_replaces_its_own_file_and_keeps_an_edited_one(server, tmp_path):
    out = tmp_path / "traces.jsonl"
    for count, options in ((2, []), (2, ["--timeout", "9"]), (3, [])):
        assert main(command(server, tmp_path, count, *options)) == 0
    assert list(tmp_path.glob("*.jsonl")) == [out]
    ours = out.read_text()
    assert main(command(server, tmp_path, 3, "--temperature", "1")) == 1
    assert (out.read_text(), len(server.calls)) == (ours, 3)

    out.write_text(graded := ours.replace('"gold"', '"my_grade": 1, "gold"'))
    assert main(command(server, tmp_path, 3)) == 0
    assert {path.read_text() for path in tmp_path.glob("*.jsonl")} == {ours, graded}


def test_an_incomplete_rerun_leaves_the_whole_file(server, tmp_path):
    assert main(command(server, tmp_path, 2)) == 0
    server.script = lambda call: error(500) if call.text == "q3" else None
    assert main(command(server, tmp_path, 4, "--retries", "0")) == 1
    assert [len(read(path)) for path in sorted(tmp_path.glob("*.jsonl"))] == [3, 2]


def test_a_column_that_only_some_problems_fill_is_left_out_of_the_rest(server, tmp_path):
    arguments = command(server, tmp_path, 2)
    (tmp_path / "problems.csv").write_text("question,gold,skill\nq0,2,sums\nq1,2,\n")
    assert main(arguments) == 0
    assert [row.get("skill") for row in read(tmp_path / "traces.jsonl")] == ["sums", None]


def test_a_server_that_is_not_there_is_named():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        with pytest.raises(BrittlemapError, match=f"connection to {url} failed"):
            generate(problems(1), {"model": "m", "base_url": url, "retries": 1, "timeout": 2})


def test_refusals_and_cut_replies_are_traces_with_their_own_status(server, tmp_path):
    answers = {
        "q0": chat(None, refusal="No."),
        "q1": chat(None, "content_filter"),
        "q2": chat('{"steps": ["1 + 1 = 2", "So', "length"),
        "q3": chat(None, "length"),
        "q4": chat('{"steps": ["Half a pair: \ud83d"], "final_answer": "3"}'),
    }
    server.script = lambda call: answers.get(call.text)
    for _ in range(2):
        assert main(command(server, tmp_path, 6)) == 0
    statuses = bm.load_traces(tmp_path / "traces.jsonl")["status"].tolist()
    assert statuses == ["refused", "refused", "truncated", "truncated", "wrong", "correct"]
    assert len(server.calls) == 6


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_loses_and_repeats_nothing_finished(server, tmp_path, signal_number):
    server.script = lambda call: server.hang() if int(call.text[1:]) >= 10 else None
    arguments = command(server, tmp_path, 20, "--concurrency", "3")
    with subprocess.Popen(
        [sys.executable, "-m", "brittlemap", *arguments],
        stderr=subprocess.PIPE,
        # A suite that runs in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(server.calls) < 13 and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal_number)
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode in (-signal.SIGKILL, 130)

    server.script = lambda call: None
    assert main(arguments) == 0
    assert {text for text, count in server.attempts.items() if count > 1} == {"q10", "q11", "q12"}
    assert len(read(tmp_path / "traces.jsonl")) == 20


@pytest.mark.parametrize(
    ("is_default", "variable", "key", "has_account"),
    [
        (False, None, None, False),
        (False, "", None, False),
        (False, "MY_KEY", "mine", False),
        (False, "OPENAI_API_KEY", KEY, False),
        (True, None, KEY, True),
        (True, "", None, False),
        (True, "MY_KEY", "mine", False),
    ],
)
def test_a_key_goes_only_where_the_user_named_it_for(
    server, monkeypatch, is_default, variable, key, has_account
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("MY_KEY", "mine")
    for name in ("ORG_ID", "PROJECT_ID", "ADMIN_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", f"account-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: account-team")
    if is_default:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/")
    base_url = None if is_default else server.url
    generate(problems(1), {"model": "m", "base_url": base_url, "key_variable": variable})
    headers = server.calls[0].headers
    assert headers.pop("authorization", None) == (key and f"Bearer {key}")
    assert str(headers).count("account-") == 3 * has_account
    assert KEY not in str(headers)


def test_offline_a_cached_rerun_works_and_nothing_else_is_sent(server, monkeypatch):
    first = generate(problems(2), endpoint(server))
    monkeypatch.setenv("BRITTLEMAP_OFFLINE", "1")
    assert len(generate(problems(3), endpoint(server))) == 3  # it is on this computer
    monkeypatch.setattr("brittlemap.core.network.is_local", lambda address: False)
    assert generate(problems(2), endpoint(server)) == first
    with pytest.raises(BrittlemapError, match="BRITTLEMAP_OFFLINE"):
        generate(problems(4), endpoint(server))
    assert len(server.calls) == 3


def study(folder, server, path="", extra_body=None):
    problems(1).to_csv(folder / "problems.csv", index=False)
    generator = endpoint(
        server, checkpoint=None, base_url=server.url + path, extra_body=extra_body or {}
    )
    settings = {"problems": {"source": "problems.csv"}, "generator": generator}
    (folder / "given.json").write_text(json.dumps(settings))
    return bm.load_study(folder / "given.json")


def stored(folder, given):
    (folder / "stored.json").write_text(given.model_dump_json())
    return bm.load_study(folder / "stored.json")


@pytest.mark.parametrize(
    "placed",
    [
        lambda key: {"path": f"/{key}/v1"},
        lambda key: {"extra_body": {"any_name": key}},
        lambda key: {"extra_body": {"auth": [{"pin": int(key)}]}},
    ],
)
def test_a_stored_study_withholds_what_may_be_a_key_yet_notices_a_change(server, tmp_path, placed):
    given, other = (study(tmp_path, server, **placed(key)) for key in ("8675309", "8675308"))
    again = stored(tmp_path, given)
    assert "8675309" not in given.model_dump_json() + repr(given) + str(given.generator)
    assert again.model_dump_json() == given.model_dump_json() != other.model_dump_json()
    with pytest.raises(BrittlemapError, match="Give the study file"):
        generate(problems(1), again.generator)
    generate(problems(1), given.generator)
    (call,) = server.calls
    assert "8675309" in call.path + str(call.body)


def test_a_stored_study_with_nothing_to_withhold_still_finds_its_replies(server, tmp_path):
    given = study(tmp_path, server, extra_body={"top_k": 20, "kwargs": {"think": False}})
    first = generate(problems(1), given.generator)
    assert generate(problems(2), stored(tmp_path, given).generator)[:1] == first
    assert server.attempts == {"q0": 2, "q1": 1}  # once more, to check the checkpoint


@pytest.mark.parametrize("place", ["--base-url", "--extra-body"])
def test_a_key_in_the_settings_reaches_no_file_or_message(server, tmp_path, capsys, place):
    key = KEY.replace("/", "-")
    answers = {
        "q0": chat(f"You sent {key}"),
        "q1": error(400, f"Flagged for {key}"),
        "q2": error(404, f"Cannot POST /v1/{key}/chat/completions"),
    }
    server.script = lambda call: answers[call.text]
    value = f"{server.url}/{key}" if place == "--base-url" else json.dumps({"auth": key})
    assert main(command(server, tmp_path, 3, "--concurrency", "1", place, value)) == 1
    assert len(read(tmp_path / "traces.incomplete.jsonl")) == 1
    written = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(key[:6] in text for text in [*capsys.readouterr(), *written])


def test_a_word_of_the_extra_body_stays_in_a_reply(server):
    server.script = lambda call: chat("insufficient_information")
    model = endpoint(server, extra_body={"guided_choice": ["insufficient_information"]})
    assert generate(problems(1), model)[0]["response"] == "insufficient_information"


def test_a_key_that_the_server_echoes_reaches_no_file_or_message(
    server, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("MY_KEY", f"{KEY}\n")
    answers = {
        "q0": chat(f"You sent {KEY}"),
        "q1": error(500, f"Bearer {KEY}"),
        "q2": Answer(f"{'x' * 290}{KEY}".encode()),
        "q3": error(401, f"Incorrect key: {KEY[:6]}*****{KEY[-4:]}"),
    }
    server.script = lambda call: answers[call.text]
    options = ["--key-variable", "MY_KEY", "--concurrency", "1", "--retries", "1"]
    assert main(command(server, tmp_path, 4, *options)) == 1
    said = capsys.readouterr().err
    assert "refused the key in MY_KEY" in said
    written = [path.read_text() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(KEY[:6] in text for text in [said, *written])


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--base-url", f"http://me:{KEY[:12]}@127.0.0.1:{{port}}/v1", "no user, password or query"),
        ("--base-url", f"http://127.0.0.1:{{port}}/v1?key={KEY}", "no user, password or query"),
        ("--base-url", "127.0.0.1:{port}", "looks like"),
        ("--key-variable", KEY, "not the key"),
        ("--concurrency", "0", "--concurrency"),
        ("--temperature", "warm", "omit"),
        ("--extra-body", "top_k=1", "JSON object"),
        ("--extra-body", '{{"stream": true}}', "'stream'"),
        ("--sample", "0", "at least 1"),
        ("--out", os.curdir, "ends in .jsonl"),
    ],
)
def test_a_bad_option_is_refused_without_quoting_a_secret(
    server, tmp_path, capsys, option, value, message
):
    assert main(command(server, tmp_path, 1, option, value.format(port=server.server_port))) == 1
    said = capsys.readouterr().err
    assert message in said
    assert KEY[:6] not in said
    assert not server.calls


def test_the_problems_are_never_overwritten(server, tmp_path):
    path = tmp_path / "traces.jsonl"
    path.write_text('{"question": "q", "gold": 2}\n')
    arguments = ["generate", str(path), "--out", str(path), "--model", "m"]
    assert main([*arguments, "--base-url", server.url]) == 1
    assert read(path) == [{"question": "q", "gold": 2}]
