"""Every role on a real server: `make test-live`. The model is too small to be judged on skill."""

import json
import os

import numpy as np
import pandas as pd
import pytest

import brittlemap as bm
from brittlemap.cli import main
from brittlemap.core.cases import CATEGORIES, Case
from brittlemap.core.endpoint import Endpoint
from brittlemap.core.files import home
from brittlemap.llm.analyst import llm_analyst
from brittlemap.llm.labeller import llm_labeller
from brittlemap.llm.preflight import preflight_study
from brittlemap.wordproblems import word_problems

pytestmark = pytest.mark.live
MODEL = "smollm2-135m"


@pytest.fixture
def url():
    if not (found := os.environ.get("BRITTLEMAP_LIVE_URL")):
        pytest.fail("Run these tests with `make test-live`, which starts the server.")
    return found


def small(url):
    return Endpoint(
        model=MODEL, base_url=url, response_format="json_schema", max_tokens=200, timeout=600
    )


def write_problems(folder, count):
    pd.DataFrame(word_problems(1, seed=1)[:count]).to_csv(folder / "problems.csv", index=False)
    return str(folder / "problems.csv")


def test_the_generator_gives_traces_and_a_rerun_finds_the_same_checkpoint(url, tmp_path, capsys):
    out = tmp_path / "traces.jsonl"
    command = ["generate", write_problems(tmp_path, 4), "--out", str(out), "--model", MODEL]
    command += ["--base-url", url, "--max-tokens", "200", "--concurrency", "2"]
    assert main(command) == 0
    assert "4 of 4 requests answered" in capsys.readouterr().err
    traces = bm.load_traces(out, strict=True)
    assert len(traces) == 4
    graded = traces[traces["status"].isin(["correct", "wrong"])]
    assert len(graded) >= 2
    assert all(json.loads(response)["steps"] for response in graded["response"])

    first = out.read_bytes()
    assert main(command) == 0
    assert "4 cached, 0 to request" in capsys.readouterr().err
    assert out.read_bytes() == first


def test_the_analyst_gives_valid_findings(url):
    cases = [
        Case(f"What is {n} + 3 + 4?", [f"{n} + 3 = {n + 3}.", f"{n + 3} + 4 = 1."], "1", str(n + 7))
        for n in (2, 5, 8)
    ]
    found = llm_analyst(small(url))(cases)
    assert any(diagnosis.step in (0, 1) for diagnosis in found)
    assert all(diagnosis.category in CATEGORIES and diagnosis.explanation for diagnosis in found)


def test_traces_are_sorted_into_saved_kinds(url):
    """So small a model cannot propose kinds: it repeats itself until its tokens run out."""
    rows = {"question": "What is 2 + 3?", "response": ["The answer is 5.", "The answer is 9."]}
    traces = bm.load_traces(pd.DataFrame(rows).assign(gold="5"))
    found = bm.mistakes(traces, small(url), [{"label": "Adds the wrong number"}])
    assert found.attrs["kinds"][0]["asked_correct"] == 1


def test_the_labeller_gives_a_label(url):
    sample = ["The total cost is 3 + 4 = 7 dollars.", "In all they cost 8 + 2 = 10 dollars."]
    assert llm_labeller(small(url))([sample]) != [""]


def test_the_server_s_vectors_are_the_local_embedder_s(url):
    texts = [step for row in word_problems(1)[:20] for step in row["reference"].splitlines()]
    served = {"model": "all-minilm", "base_url": url, "batch_size": 16}
    cosines = np.sum(bm.embed(texts, served) * bm.embed(texts), axis=1)
    print(f"{len(texts)} sentences: mean cosine {cosines.mean():.4f}, least {cosines.min():.4f}")
    assert cosines.min() > 0.99


@pytest.mark.parametrize("role", ["analyst", "embedder"])
def test_an_unknown_model_is_named(url, role):
    with pytest.raises(
        bm.BrittlemapError, match=rf"does not serve 'absent'.*`model` in \[{role}\]"
    ):
        preflight_study({role: Endpoint(model="absent", base_url=url)}, None)


def test_a_study_file_runs_end_to_end_and_again_from_the_cache(url, tmp_path):
    write_problems(tmp_path, 6)
    server = f'base_url = "{url}"\nconcurrency = 2\ntimeout = 300\n'
    chat = f'model = "{MODEL}"\nmax_tokens = 160\n{server}'
    strict = f'{chat}response_format = "json_schema"\n'
    (tmp_path / "small.toml").write_text(
        f'[problems]\nsource = "problems.csv"\n[generator]\n{chat}[analyst]\n{strict}'
        f'[labeller]\n{strict}[embedder]\nmodel = "all-minilm"\n{server}'
    )

    def run(out):
        assert main(["paper", str(tmp_path / "small.toml"), "--out", str(out)]) == 0
        stored = {path: json.loads(path.read_bytes()) for path in home().glob("cache/replies/*/*")}
        replies = [path for path in stored if stored[path]["reply"].keys() & {"content", "float32"}]
        return {path: path.stat().st_mtime_ns for path in replies}

    out = tmp_path / "first"
    cache = run(out)
    traces, diagnoses = (pd.read_parquet(out / f"{n}.parquet") for n in ("traces", "diagnoses"))
    assert traces["model"].tolist() == [MODEL] * 6
    assert len(diagnoses) == (traces["status"] == "wrong").sum() > 0
    # Whether so small a model locates an error in its own traces is luck. That it was asked is not.
    assert len([path for path in cache if b"explanation" in path.read_bytes()]) >= len(diagnoses)
    used = json.loads((out / "manifest.json").read_text())["models"]
    assert (used["analyst"], used["labeller"], used["embedder"]) == (MODEL, MODEL, "all-minilm")
    assert (out / "paper.pdf").read_bytes().startswith(b"%PDF")

    assert run(tmp_path / "second") == cache
    assert pd.read_parquet(tmp_path / "second" / "diagnoses.parquet").equals(diagnoses)
