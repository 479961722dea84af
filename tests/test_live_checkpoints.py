"""New weights under an old name never get the old ones' replies."""

import itertools
import shutil
import time

import pandas as pd
import pytest
from scripted_server import Answer, ScriptedServer, chat, error

import brittlemap as bm

PROBLEMS = pd.DataFrame({"id": range(10), "question": [f"q{n}" for n in range(10)], "gold": "2"})


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path))
    with ScriptedServer(lambda call: chat(f"{running.weights}: {call.text}")) as running:
        running.weights = "old"
        yield running


def generate(server, problems=PROBLEMS, **settings):
    """Whose replies came back, and how many requests that took."""
    before = len(server.calls)
    traces = bm.generate(problems, {"model": "m", "base_url": server.url, "retries": 0, **settings})
    return set(traces["response"].str.partition(":")[0]), len(server.calls) - before


@pytest.mark.parametrize(("temperature", "twins"), [(0, 0), (0.7, 3), ("omit", 3)])
def test_each_checkpoint_has_its_own_replies(server, temperature, twins):
    assert generate(server, temperature=temperature) == ({"old"}, 10 + twins)
    assert generate(server, temperature=temperature) == ({"old"}, 3)
    server.weights = "new"
    assert generate(server, temperature=temperature) == ({"new"}, 3 + 1 + 10 + twins)
    assert generate(server, temperature=temperature) == ({"new"}, 3)


def test_other_problems_do_not_mix_two_checkpoints(server):
    generate(server, PROBLEMS[:5])
    server.weights = "new"
    generate(server, PROBLEMS[5:])
    assert generate(server)[0] == {"new"}


def test_a_checkpoint_that_takes_none_of_the_witnesses_gets_its_own(server):
    generate(server)
    server.script = lambda call: error(413) if call.text < "q3" else chat(f"{server.weights}:")
    for server.weights in ("new", "newer"):
        assert generate(server, PROBLEMS[3:])[0] == {server.weights}


def test_a_cache_that_names_no_checkpoint_is_checked_and_kept(server, tmp_path, monkeypatch):
    generate(server, checkpoint="")
    shutil.copytree(tmp_path / "cache", tmp_path / "copy" / "cache")
    assert generate(server) == ({"old"}, 3)
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path / "copy"))
    server.weights = "new"
    assert generate(server)[0] == {"new"}


@pytest.mark.parametrize(("field", "is_new"), [("root", True), ("created", True), ("now", False)])
def test_the_list_of_models_tells_apart_checkpoints_that_reply_alike(server, field, is_new):
    for value in (1, 2):
        now = {"created": int(time.time()) - value}
        server.models = [{"id": "m", **(now if field == "now" else {field: value})}]
        _, requests = generate(server)
    assert requests == (10 if is_new else 3)


def test_where_replies_vary_the_user_says_which_checkpoint_it_is(server):
    count = itertools.count()
    server.script = lambda call: chat(f"{server.weights}: {next(count)}")
    generate(server)
    server.weights = "new"
    with pytest.raises(bm.BrittlemapError, match="--checkpoint"):
        generate(server)
    assert generate(server, checkpoint="") == ({"old"}, 0)
    assert generate(server, checkpoint="step-2") == ({"new"}, 10)
    assert generate(server, checkpoint="step-2") == ({"new"}, 0)


def test_a_server_that_is_still_loading_vouches_for_no_reply(server):
    generate(server)
    server.script = lambda call: error(503, "Loading model")
    with pytest.raises(bm.BrittlemapError, match="Loading model"):
        generate(server)


def test_without_its_server_a_rerun_has_the_last_checkpoint(server):
    generate(server)
    server.weights = "new"
    generate(server)
    server.shutdown()
    server.server_close()
    assert generate(server) == ({"new"}, 0)


def test_an_embedder_is_known_by_its_vectors_but_for_rounding(server):
    def embed(second):
        vectors = [{"index": n, "embedding": [1.0, second]} for n in range(2)]
        server.script = lambda call: Answer({"data": vectors})
        return bm.embed(["a", "b"], {"model": "m", "base_url": server.url}, normalise=False)[1, 1]

    assert [embed(1.0), embed(1.004), embed(2.0)] == [1.0, 1.0, 2.0]
