"""The public functions, which need no run folder."""

import pandas as pd
import pytest
import synthetic

import brittlemap as bm


@pytest.fixture(scope="module")
def traces():
    return bm.load_traces(pd.DataFrame(synthetic.traces(models=("@cf/a/b",))))


@pytest.fixture(scope="module")
def judged(traces):
    return bm.judge(traces, bm.find_modes(traces), permutations=199)


def test_the_steps_chain_on_data_frames(traces, judged):
    sentences = bm.sentences(traces)
    cluster_ids = bm.cluster(bm.embed(sentences["text"]))
    tested = bm.judge_clusters(traces, sentences.assign(cluster_id=cluster_ids))
    assert tested["sentences"].sum() == (cluster_ids >= 0).sum() > 0
    assert (
        len(bm.diagnose(traces)) == bm.causes(traces)["traces"].sum() == (~traces["correct"]).sum()
    )
    weak = traces[traces["question"].str.contains("keeps")]
    brittle = judged[judged["verdict"] == "brittle"]
    assert (len(weak), pytest.approx(weak["correct"].mean())) in list(
        zip(brittle["n_problems"], brittle["correct_rate"], strict=True)
    )


@pytest.mark.parametrize("step", [bm.diagnose, bm.sentences, bm.causes, bm.find_modes])
@pytest.mark.parametrize("given", ["logs.jsonl", pd.DataFrame({"question": ["How many?"]})])
def test_a_step_that_is_given_a_raw_log_says_how_to_read_it(step, given):
    with pytest.raises(bm.BrittlemapError, match="load_traces"):
        step(given)


def test_steps_that_a_csv_made_text_are_refused_and_can_be_read_again(traces, tmp_path):
    traces.to_csv(path := tmp_path / "traces.csv")
    with pytest.raises(bm.BrittlemapError, match="not lists"):
        bm.sentences(pd.read_csv(path))
    assert bm.sentences(bm.load_traces(path))["text"].equals(bm.sentences(traces)["text"])


def test_a_missing_text_is_not_embedded():
    with pytest.raises(bm.BrittlemapError, match="nan"):
        bm.embed(pd.Series(["One.", None]))


def test_progress_in_a_log_is_a_few_lines(capsys, monkeypatch):
    import tqdm.std

    from brittlemap.core.messages import TERMINAL, progress

    now = [0.0]
    monkeypatch.setattr(tqdm.std, "time", lambda: now[0])
    monkeypatch.setenv(TERMINAL, "")
    with progress("Embedding", 300, "text") as bar:
        for _ in range(300):
            now[0] += 1
            bar.update()
    assert 1 < capsys.readouterr().err.count("Embedding") < 10


def test_bad_arguments_are_messages():
    problems = bm.load_problems(pd.DataFrame({"question": ["How many?"], "gold": ["1"]}))
    with pytest.raises(bm.BrittlemapError, match="list of texts"):
        bm.embed("one text")
    with pytest.raises(bm.BrittlemapError, match="temprature"):
        bm.generate(problems, {"model": "m", "temprature": 0})
    with pytest.raises(bm.BrittlemapError, match=r"no \[problems\]"):
        bm.load_problems(bm.load_study("demo"))
