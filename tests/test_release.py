"""What earlier releases stored opens whole, and the last release's notebooks still run."""

import json
import re
import tarfile
from pathlib import Path

import pandas as pd
import pytest

import brittlemap as bm
from brittlemap.cli import main
from brittlemap.pipeline.kernel import Kernel

FIXTURES = Path(__file__).parent / "fixtures" / "release"
HELD_OUT = r"; \d+% on held-out problems"  # untrue in format 1


def unpacked(version, folder):
    with tarfile.open(FIXTURES / f"format{version}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(params=[1, 2])
def release(request, tmp_path):
    return unpacked(request.param, tmp_path)


@pytest.mark.parametrize(("version", "name"), [(1, "run"), (2, "run"), (2, "check")])
def test_a_folder_opens_whole_and_unchanged(tmp_path, version, name):
    before = contents(unpacked(version, tmp_path))
    run = bm.open_run(tmp_path / name)
    for path in run.folder.glob("*.parquet"):
        stored = pd.read_parquet(path)
        if version == 1:
            stored = stored.drop(columns="held_out_rate", errors="ignore")
        pd.testing.assert_frame_equal(run[path.stem][list(stored)], stored, obj=path.stem)
    for path in run.folder.glob("*.csv"):
        assert len(run[path.stem]) == len(pd.read_csv(path)), path.stem
    stored = json.loads((run.folder / "notes" / "findings.json").read_text())["findings"]
    assert run.findings[: len(stored)] == [re.sub(HELD_OUT, "", text) for text in stored] != []
    assert run.study.verdicts.permutations == run.manifest["settings"]["verdicts"]["permutations"]
    assert bm.find_run(out=str(run.folder)).findings == run.findings
    hunch = {"percent": run["traces"]["question"].str.contains("%")}
    assert len(bm.judge(run["traces"], hunch, permutations=99)) == run["traces"]["model"].nunique()
    assert contents(tmp_path) == before


def test_what_format_1_called_held_out_is_not_repeated(tmp_path):
    run = bm.open_run(unpacked(1, tmp_path) / "run")
    said = "Brittle: [x]. 5% correct, against 35% overall (adjusted p = 0.01){}. It holds."
    run.note("findings", findings=[said.format("; 6% on held-out problems")])
    run.save("modes", run["modes"].assign(held_out_rate=0.06))
    assert run.findings[0] == said.format("")
    assert run["modes"]["held_out_rate"].isna().all()
    assert set(run["table3"]["model"]) == set(run["traces"]["model"])  # "@cf/a/b", unchanged


def test_problem_ids_that_hashed_corrupted_text_are_recomputed(tmp_path):
    run = bm.open_run(unpacked(2, tmp_path) / "run")
    traces, question = run["traces"], "What is 3×£5?"
    traces.loc[0, ["question", "problem_id", "group"]] = question, "of 3ף5", "of 3ף5"
    run.save("traces", traces)
    run.save("sentences", bm.sentences(traces).assign(problem_id="of 3ף5").head(1))
    fresh = bm.load_traces(pd.DataFrame({"question": [question], "response": "15", "gold": "15"}))
    found = {*run["traces"].loc[0, ["problem_id", "group"]], *run["sentences"]["problem_id"]}
    assert found == set(fresh["problem_id"])


def test_a_question_that_was_stored_with_its_prompt_pairs_with_a_new_log(tmp_path):
    run = bm.open_run(unpacked(2, tmp_path) / "run")
    traces, prompt = run["traces"], "Q: What is 1 + 1?\nA: 2\n\nQ: What is 3 * 5?\nA:"
    traces.loc[0, "question"] = prompt
    run.save("traces", traces)
    fresh = bm.load_traces(pd.DataFrame({"question": [prompt], "response": "15", "gold": "15"}))
    same = ["question", "prompt", "problem_id"]
    assert run["traces"].loc[0, same].tolist() == fresh.loc[0, same].tolist()


def test_a_stored_study_no_longer_sends_openais_key_to_another_server(tmp_path):
    run = bm.open_run(unpacked(2, tmp_path) / "run")
    manifest = json.loads((run.folder / "manifest.json").read_text())
    analyst = {"model": "m", "base_url": "http://127.0.0.1:9/v1", "key_variable": "OPENAI_API_KEY"}
    manifest["settings"] |= {"analyst": analyst, "traces": {"files": ["../traces.jsonl"]}}
    (run.folder / "manifest.json").write_text(json.dumps(manifest))
    (run.folder / "study.json").write_text(json.dumps(manifest["settings"]))
    for study in (run.study, bm.load_study(run.folder / "study.json")):
        assert study.analyst.key_variable is None


def test_its_study_runs_into_its_folder_and_spares_the_users_files(release):
    before = bm.open_run(release / "run")["traces"]
    (release / "run" / "skills.txt").write_text("mine")
    assert (
        main(["paper", str(release / "mine.toml"), "--out", str(release / "run"), "--quick"]) == 0
    )
    run = bm.open_run(release / "run")
    assert run["traces"]["correct"].tolist() == before["correct"].tolist()
    assert (run.manifest["format_version"], run.manifest["finished"]) == (3, True)
    assert "validation" not in run and "clusters" not in run
    assert [path.name for path in run.folder.glob("skills.*")] == ["skills.txt"]
    assert not list(run.folder.rglob("*.kept-*")) and not run.has(".requested.json")


def test_its_run_is_the_base_of_a_check_and_of_a_selection(release):
    run = bm.open_run(release / "run")
    model = min(run["traces"]["model"])
    log = pd.read_json(release / "traces.jsonl", lines=True, dtype=False).query("model == @model")
    result = bm.check(run, log, base_model=model, permutations=199)
    assert result.changes[["n_problems", "fixed", "broken"]].to_numpy().tolist() == [
        [len(log), 0, 0]
    ]
    pool = bm.load_problems(bm.load_study("repair").repair.recording + "/pool.parquet")
    assert len(bm.select(run, pool.head(300), 10, model=model)) == 10


def test_a_check_replaces_one_of_format_2(tmp_path):
    unpacked(2, tmp_path)
    before = bm.open_run(tmp_path / "check")["changes"]
    bm.check(tmp_path / "run", tmp_path / "later.jsonl", tmp_path / "check", permutations=199)
    same = ["n_problems", "fixed", "broken", "before", "after"]
    pd.testing.assert_frame_equal(bm.open_run(tmp_path / "check")["changes"][same], before[same])
    assert not list(tmp_path.rglob("*.kept-*"))


def test_its_notebooks_run(tmp_path):
    walkthrough, *numbered = sorted((unpacked(2, tmp_path) / "notebooks").glob("*.ipynb"))
    given = {"study": str(tmp_path / "mine.toml"), "out": str(tmp_path / "by-hand")}
    with Kernel() as kernel:
        kernel.execute(walkthrough, {"shuffles": 5})
        for notebook in numbered:
            kernel.execute(notebook, given)
        kernel.execute(numbered[3], {"out": str(tmp_path / "run")})  # 04, on the release's 01 to 03
    ours, theirs = (bm.open_run(tmp_path / name) for name in ("by-hand", "run"))
    assert ours["table1"]["count"].sum() == len(ours["diagnoses"]) > 0
    assert ours["sentences"]["text"].tolist() == theirs["sentences"]["text"].tolist()
    assert all(run.has("paper.pdf") and run.study.name == "mine" for run in (ours, theirs))
