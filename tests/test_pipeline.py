"""The real notebooks, through the command line and the Python interface."""

import json
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import synthetic

import brittlemap
from brittlemap import BrittlemapError
from brittlemap.cli import main
from brittlemap.core import stages
from brittlemap.core.files import ROOT
from brittlemap.core.output import Output
from brittlemap.pipeline import fingerprints, quick
from brittlemap.pipeline.kernel import Kernel
from brittlemap.pipeline.publishing import publish
from brittlemap.report.summary import LISTS

COLUMNS = {
    "traces": "trace_id problem_id model status correct cause",
    "causes": "model cause traces points",
    "by_skill": "model skill problems correct_rate low high",
    "diagnoses": "model trace_id step category explanation",
    "sentences": "model trace_id step text cluster_id",
    "modes": (
        "mode_id parent_id model label n_problems correct_rate p_adjusted p_length_adjusted verdict"
    ),
    "members": "mode_id model trace_id",
    "table1": "category count percent",
    "table2": "cluster_id correctness sentences problems label p p_two_sided",
    "table3": (
        "mode_id parent_id model label n_problems correct_rate p_adjusted p_length_adjusted verdict"
    ),
}
REPORTS = ["findings", "summary", "explorer", "manuscript"]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def snapshot(folder):
    """The bytes of each file, but for those of the hidden folder that holds the record."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    seen = (name for name, path in files.items() if path.is_file() and ".brittlemap/" not in name)
    return {name: files[name].read_bytes() for name in seen}


def stages_run(capsys):
    begun = re.findall(r"(?m)^\[(\w+)\] ", capsys.readouterr().err)
    return [stage.name for stage in stages.STAGES if stage.name in begun]


@pytest.fixture
def copy(small_run, tmp_path_factory):
    """The small run, with its log beside it."""
    shutil.copytree(small_run.folder.parent, place := tmp_path_factory.mktemp("copy") / "small")
    return place / "run"


def test_a_run_folder_has_the_documented_files(small_run):
    for name, columns in COLUMNS.items():
        assert set(columns.split()) <= set(small_run[name].columns), name
    manifest = small_run.manifest
    assert (manifest["format_version"], manifest["finished"]) == (3, True)
    assert manifest["models"]["generator"] == "alpha, beta"
    assert set(snapshot(small_run.folder)) - set(small_run.files()) == {
        "manifest.json",
        "study.json",
    }
    for name in ("table1.md", "table2.tex", "table3.csv", "findings.md"):
        assert "all-MiniLM-L6-v2" in (small_run.folder / name).read_text()


def test_a_run_folder_names_no_path_of_this_computer(small_run):
    places = [str(place).encode() for place in (small_run.folder.parent, ROOT, f"{Path.home()}/")]
    for name, content in snapshot(small_run.folder).items():
        assert not any(place in content for place in places), name
    assert small_run.manifest["settings"]["traces"]["files"] == ["../traces.jsonl"]
    assert small_run.study.traces.files == [str(small_run.folder.parent / "traces.jsonl")]


def test_the_planted_weakness_is_found_located_and_shared(small_run):
    traces, members = small_run["traces"], small_run["members"]
    table3 = small_run["table3"].query("verdict == 'brittle'")
    assert sorted(zip(table3["model"], table3["kind"] == "problem", strict=True)) == [
        (model, is_problem) for model in ("alpha", "beta") for is_problem in (False, True)
    ]
    for row in table3.itertuples():
        inside = members.query("mode_id == @row.mode_id and model == @row.model")
        # One more question states a percentage, which its trace does not use.
        planted = traces[traces["question"].str.contains("%" if row.kind == "problem" else "keeps")]
        theirs = planted[planted["model"] == row.model]
        assert set(inside["trace_id"]) == set(theirs["trace_id"])
        assert row.correct_rate == pytest.approx(theirs["correct"].mean(), abs=1e-5)
    headlines = [card.headline for card in small_run.cards if card.verdict == "brittle"]
    assert [text.startswith("Both models fail more") for text in headlines] == [True, True]
    assert "percent" in headlines[1]
    assert set(small_run["weaknesses"]["scope"]) == {"shared"}
    assert small_run["table1"]["count"].sum() == (~traces["correct"]).sum()
    assert len(small_run["validation"]) and small_run.notes("validation")["model"] == "alpha"


def test_a_second_run_does_nothing_even_in_a_folder_that_has_moved(copy, capsys):
    before = snapshot(copy)
    brittlemap.run_study(copy / "study.json", copy)
    assert "Nothing to do" in capsys.readouterr().err
    assert snapshot(copy) == before


def test_only_what_depends_on_a_change_is_rerun(copy, capsys):
    settings = {"validation": False, "verdicts.permutations": 199}
    run = brittlemap.run_study(copy / "study.json", copy, settings=settings)
    assert stages_run(capsys) == ["04_analyze", "06_compare", *REPORTS]
    assert not (copy / "validation.csv").exists()

    (copy / "diagnoses.parquet").write_text("damaged")
    brittlemap.run_study(run.study, copy)
    assert stages_run(capsys) == ["02_diagnose"]
    assert [path.read_text() for path in copy.glob("diagnoses.kept-*")] == ["damaged"]


def test_a_stage_rests_on_its_server_and_on_the_analysts_score(small_run, monkeypatch):
    from brittlemap.diagnosis import scoring

    study = small_run.study.changed({"analyst": {"model": "judge"}})
    keys = [fingerprints.fingerprint(stages.DIAGNOSE, study, small_run, {})]
    untouched = fingerprints.fingerprint(stages.CLUSTER, study, small_run, {})
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
    keys.append(fingerprints.fingerprint(stages.DIAGNOSE, study, small_run, {}))
    scoring.store_report(study.analyst, scoring.stored_report(None))
    keys.append(fingerprints.fingerprint(stages.DIAGNOSE, study, small_run, {}))
    assert len(set(keys)) == 3
    assert fingerprints.fingerprint(stages.CLUSTER, study, small_run, {}) == untouched


def test_a_stale_kernel_is_refused_and_deletes_nothing(copy):
    left_open = brittlemap.start(out=copy, stage="04_analyze")
    table = left_open["table2"]
    left_open.save("table2", table)
    third = brittlemap.start(out=copy, stage="03_cluster", settings={"modes.max_leaves": 3})
    for name in ("tree", "sentences"):
        third.save(name, third[name])
    third.done()
    before = snapshot(copy)
    for late in (lambda: left_open.save("table2", table), left_open.done):
        with pytest.raises(BrittlemapError, match="out of date.*from the top"):
            late()
    assert snapshot(copy) == before
    assert brittlemap.open_run(copy).study.modes.max_leaves == 3


def test_a_stage_changes_nothing_until_it_is_done(small_run, copy):
    before = snapshot(copy)
    run = brittlemap.start(out=copy, stage="04_analyze", settings={"verdicts.permutations": 199})
    run.save("table2", small_run["table2"].head(1))
    assert len(run["table2"]) == 1 < len(brittlemap.open_run(copy)["table2"])
    with pytest.raises(BrittlemapError, match="has not saved .*table1"):
        run.done()
    assert snapshot(copy) == before


def test_rerunning_some_cells_keeps_what_the_others_made(small_run, copy):
    run = brittlemap.start(out=copy, stage="04_analyze")
    run.save("table2", small_run["table2"])
    run.done()
    run.save("afterthought", small_run["table2"])
    again = brittlemap.open_run(copy)
    assert "afterthought" in again
    assert sorted(again.files()) == sorted(small_run.files()) and again.manifest["finished"]


def test_a_stage_cannot_change_what_an_earlier_one_used(copy):
    with pytest.raises(BrittlemapError, match="earlier stage used 'seed'"):
        brittlemap.start(out=copy, stage="04_analyze", settings={"seed": 1})


def test_nothing_is_written_to_a_folder_that_another_run_holds(tmp_path):
    with Output(tmp_path, "run"), pytest.raises(BrittlemapError, match="Another brittlemap"):
        brittlemap.run(pd.DataFrame(synthetic.traces(3)), tmp_path)
    assert snapshot(tmp_path) == {}


def test_a_setting_changed_in_a_notebook_reaches_every_report(small_run, copy, capsys):
    here, run = {"out": str(copy)}, brittlemap.open_run(copy)
    with Kernel() as kernel:
        third = kernel.execute(stages.CLUSTER.notebook, here | {"min_cluster_size": 15})
        assert "clusters.min_cluster_size = 15" in capsys.readouterr().err
        assert set(snapshot(copy)) >= {"explorer.html", "paper.pdf", "table2.csv", "planted.csv"}
        assert "table2" not in run and "table1" not in run and "diagnoses" in run
        with pytest.raises(BrittlemapError, match="stale.*04_analyze"):
            run["table2"]
        kernel.execute(stages.ANALYZE.notebook, here)
        explored = kernel.execute(ROOT / "notebooks" / "07_explore.ipynb", here)
    assert float(re.search(r"Adjusted Rand index: (\d\.\d+)", third)[1]) > 0.9
    assert len(explored) < 100_000  # it does not hold the explorer's traces
    assert run.study.clusters.min_cluster_size == 15
    assert run.study.verdicts == small_run.study.verdicts
    sizes = [each["cluster_rates"]["sentences"].min() for each in (run, small_run)]
    assert sizes[0] >= 15 > sizes[1]
    assert any(f"{len(run['clusters'])} clusters" in finding for finding in run.findings)
    assert run.has("explorer.html") and run.has("paper.pdf") and "planted" not in run
    assert "Still to run" in capsys.readouterr().err and not run.manifest["finished"]

    unset = brittlemap.start(
        **here, stage="03_cluster", settings={"clusters.min_cluster_size": None}
    )
    assert unset.study.clusters == small_run.study.clusters
    run = brittlemap.run_study(small_run.study, copy, settings={"quick": True})
    assert "run by hand with clusters.min_cluster_size = 15" in capsys.readouterr().err
    assert run.study.clusters.min_cluster_size == 5
    assert "clusters" not in run and not (copy / "planted.csv").exists()
    assert [c for c in run.cards if c.verdict] == [c for c in small_run.cards if c.verdict]


def test_an_interruption_leaves_the_old_results_and_the_run_resumes(
    copy, tmp_path, monkeypatch, capsys
):
    rows = [row for row in synthetic.traces(40) if row["model"] == "alpha"]
    arguments = ["run", str(write(tmp_path / "fewer.jsonl", rows)), "--out", str(copy), "--quick"]
    mine = ["my-claims.md", "figures/mine.png", ".thesis.partial"]
    for name in mine:
        (copy / name).write_text("mine")
    brittlemap.open_run(copy).save("mine", pd.DataFrame({"x": [1]}))
    (tmp_path / "tokenizers.py").write_text(
        "raise RuntimeError('imported from the working folder')"
    )
    monkeypatch.chdir(tmp_path)
    before = snapshot(copy)

    def interrupted(run):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setitem(quick.STEPS, stages.CLUSTER, interrupted)
        assert main(arguments) == 130
    assert snapshot(copy) == before
    capsys.readouterr()
    assert main(arguments) == 0
    assert stages_run(capsys)[0] == "03_cluster"
    assert {(copy / name).read_text() for name in mine} == {"mine"}
    run = brittlemap.open_run(copy)
    assert (len(run["traces"]), len(run["mine"])) == (40, 1)
    assert set(snapshot(copy)) == {
        *run.files(),
        *mine,
        "mine.parquet",
        "manifest.json",
        "study.json",
    }


def test_a_closed_pipe_is_not_success(tmp_path):
    log = write(tmp_path / "t.jsonl", synthetic.traces(3))
    command = [sys.executable, "-m", "brittlemap", "check", log, log, "--out", tmp_path / "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert process.returncode == 141


def test_another_order_and_empty_caches_give_identical_tables(small_run, tmp_path, monkeypatch):
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path / "home"))
    rows = synthetic.traces()
    random.Random(1).shuffle(rows)
    (tmp_path / "run" / "inputs").mkdir(parents=True)
    (mine := tmp_path / "run" / "inputs" / "dataframe1.jsonl").write_text("mine")
    settings = small_run.study.model_dump(include={"validation", "verdicts", "checks"})
    again = brittlemap.run(pd.DataFrame(rows), tmp_path / "run", settings=settings)
    assert mine.read_text() == "mine"
    tables = sorted(path.name for path in small_run.folder.glob("*.csv"))
    assert len(tables) > 10
    for name in tables:
        assert (again.folder / name).read_text() == (small_run.folder / name).read_text(), name


@pytest.mark.parametrize(
    ("rows", "messages"),
    [
        (
            [{"question": f"Q{n}?", "response": f"It is {n}.", "gold": n} for n in range(3)]
            + [{"question": "No gold?", "response": "1"}],
            [
                "correct in 3 of 3",
                "finds no clusters",
                "Modes cannot be judged",
                "1 unusable row",
            ],
        ),
        (
            [{"question": "Q?", "response": "", "gold": 1, "model": model} for model in "ab"],
            ["Modes cannot be judged", "not compared"],
        ),
    ],
)
def test_inputs_with_nothing_to_find_say_so(tmp_path, capsys, rows, messages):
    assert (
        main(["run", str(write(tmp_path / "t.jsonl", rows)), "--out", str(tmp_path / "run")]) == 0
    )
    printed = capsys.readouterr().out
    assert [message for message in messages if message not in printed] == []
    assert brittlemap.open_run(tmp_path / "run")["table3"].empty


def test_bad_input_is_a_message_and_costs_no_results(copy, tmp_path, capsys):
    bad = write(tmp_path / "bad.jsonl", [{"question": "Q?", "colour": "red"}])
    assert main(["run", str(bad), "--out", str(copy)]) == 1
    said = capsys.readouterr().err
    assert "bad.jsonl" in said.partition("error: ")[2]
    assert "Traceback" not in said
    assert len(brittlemap.open_run(copy)["traces"]) == 240


def test_a_users_files_are_never_replaced(tmp_path):
    traces = write(tmp_path / "t.jsonl", synthetic.traces(3))
    (tmp_path / "paper.pdf").write_text("mine")
    with pytest.raises(BrittlemapError, match="would replace .*paper.pdf"):
        brittlemap.run(traces, tmp_path)
    assert (tmp_path / "paper.pdf").read_text() == "mine"
    with pytest.raises(BrittlemapError, match="would replace .*rejected.csv"):
        brittlemap.run(traces.rename(tmp_path / "rejected.csv"), tmp_path)


def test_a_stage_replaces_neither_an_input_nor_a_file_that_it_did_not_write(small_run, copy):
    (copy / "new.csv").write_text("mine")
    for run in (brittlemap.start(out=copy, stage="04_analyze"), brittlemap.open_run(copy)):
        with pytest.raises(BrittlemapError, match="would replace .*new.csv"):
            run.write_text("new.csv", "ours")
    with pytest.raises(BrittlemapError, match="would replace its input"):
        brittlemap.run(copy / "traces.parquet", copy)
    assert (copy / "new.csv").read_text() == "mine"
    assert brittlemap.open_run(copy).findings == small_run.findings


def test_the_figures_folder_keeps_a_users_files(small_run, tmp_path):
    (tmp_path / "table1.csv").write_text("mine")
    with pytest.raises(BrittlemapError, match="would replace .*table1.csv"):
        publish(small_run, tmp_path)
    assert snapshot(tmp_path) == {"table1.csv": b"mine"}
    (tmp_path / "table1.csv").rename(tmp_path / "mine.csv")
    for _ in range(2):
        publish(small_run, tmp_path)
    assert {"mine.csv", "table1.csv", "forest.png"} <= set(snapshot(tmp_path))
    assert "disputes.csv" not in snapshot(tmp_path)


def test_a_damaged_file_is_named_with_what_to_do(copy):
    (copy / "modes.parquet").write_text("damaged")
    with pytest.raises(BrittlemapError, match="modes.parquet is damaged.*again"):
        brittlemap.open_run(copy)["modes"]
    for damage in ("{", '{"format_version": 3, "stages": {"01_generate": []}}'):
        (copy / "manifest.json").write_text(damage)
        with pytest.raises(BrittlemapError, match="manifest.json is damaged.*new folder"):
            brittlemap.open_run(copy)


def test_the_same_command_restores_damaged_settings(small_run, copy):
    (copy / "study.json").write_text("[")
    assert brittlemap.open_run(copy).credit() == small_run.credit()
    brittlemap.run_study(brittlemap.open_run(copy).study, copy)
    assert brittlemap.load_study(copy / "study.json").verdicts == small_run.study.verdicts


def test_a_newer_run_folder_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(BrittlemapError, match="format 99.*Upgrade"):
        brittlemap.open_run(tmp_path)


def test_a_misspelt_notebook_parameter_is_an_error():
    with Kernel() as kernel, pytest.raises(BrittlemapError, match="'stdy'.*Did you mean 'study'"):
        kernel.execute(stages.DIAGNOSE.notebook, {"stdy": "demo"})


def test_only_the_unnamed_study_falls_back_to_the_demo(small_run, tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("BRITTLEMAP_MIRROR", raising=False)
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path))
    monkeypatch.setenv("BRITTLEMAP_OFFLINE", "1")
    assert main(["paper", "gsm8k"]) == 1
    assert "BRITTLEMAP_OFFLINE is set" in capsys.readouterr().err
    ran = []
    monkeypatch.setattr(
        brittlemap, "run_study", lambda study, *_, **__: ran.append(study) or small_run
    )
    assert main(["paper", "--figures", str(tmp_path / "figures")]) == 0
    assert "Running the demo study instead" in capsys.readouterr().err
    assert [study.name for study in ran] == ["demo"]
    assert not (tmp_path / "figures").exists()


@pytest.fixture(scope="module")
def quick_run(small_run, tmp_path_factory):
    settings = {"quick": True, "verdicts.permutations": 999}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Kernel, "__enter__", lambda _: pytest.fail("A kernel was started."))
        return brittlemap.run(
            small_run.study.traces.files, tmp_path_factory.mktemp("quick"), settings=settings
        )


def test_a_quick_run_gives_the_notebooks_tables(small_run, quick_run):
    only_full = {"clusters", "cluster_rates", "table2", "table2_published"}
    only_full |= {"validation", "planted", "claims"}
    names = {path.stem for path in small_run.folder.glob("*.parquet")}
    assert {name for name in names if name not in quick_run} == only_full
    for name in names - only_full:
        full = small_run[name].drop(columns=["cluster_id", "x", "y"], errors="ignore")
        for column in full.columns.intersection(["source", "credit"]):  # it names no embedder
            full[column] = full[column].replace(small_run.credit(), quick_run.credit())
        pd.testing.assert_frame_equal(quick_run[name], full, obj=name, check_dtype=not full.empty)
    assert quick_run.read_json("summary.json") == small_run.read_json("summary.json")
    assert quick_run.cards == [card for card in small_run.cards if card.kind != "clusters"]


def test_only_a_full_run_writes_pdfs_latex_notebooks_and_empty_tables(small_run, quick_run):
    def written(run):
        paths = [run.folder / name for name in run.files()]
        tables = [pd.read_csv(path) for path in paths if path.suffix == ".csv"]
        tables += [pd.read_parquet(path) for path in paths if path.suffix == ".parquet"]
        return {path.suffix for path in paths} | {"empty" for table in tables if table.empty}

    assert written(small_run) - written(quick_run) == {".pdf", ".tex", ".ipynb", "empty"}
    assert quick_run.has("figures/forest.png")


def test_the_account_is_printed_before_the_modes_are_sought_and_only_once(
    tmp_path, monkeypatch, capsys
):
    early = []

    def cluster(run):
        early.append(capsys.readouterr().out)
        quick.cluster(run)

    monkeypatch.setitem(quick.STEPS, stages.CLUSTER, cluster)
    log = write(tmp_path / "t.jsonl", synthetic.traces(12))
    arguments = ["run", str(log), "--out", str(tmp_path / "run"), "--quick"]
    assert main(arguments) == 0
    late = capsys.readouterr().out
    account = brittlemap.open_run(tmp_path / "run").cards[0]
    assert account.kind == "account" and account.headline in early[0]
    assert account.headline not in late
    assert main(arguments) == 0
    again = capsys.readouterr()
    assert "Nothing to do" in again.err and again.out == early[0] + late


def test_json_is_all_that_is_printed_and_its_keys_are_documented(tmp_path, capsys):
    answers = {"a": [4, 4, 4], "b": [4, 5, 5], "c": [5, 5, 5], "=d": [5, 5, 5]}
    rows = [
        {"question": f"{name}: what is 2 + 2?", "response": f"2 + 2 = {n}. So {n}.", "gold": 4}
        for name, given in answers.items()
        for n in given
    ]
    log = write(tmp_path / "t.jsonl", rows)
    assert main(["run", str(log), "--out", str(tmp_path / "run"), "--quick", "--json"]) == 0
    printed = capsys.readouterr().out
    assert printed == (tmp_path / "run" / "summary.json").read_text()
    summary = json.loads(printed, parse_constant=pytest.fail)
    (model,) = summary["models"]
    assert (model["traces"], model["problems"], model["correct"]) == (12, 4, 4)
    assert model["solved"] == {"always": 1, "sometimes": 1, "never": 2}
    lost = sum(row["points"] for row in model["account"])
    assert lost == pytest.approx(100 * (1 - model["accuracy"])) == pytest.approx(800 / 12)
    documented = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "report.md").read_text()))
    assert {*summary, *model, *" ".join(LISTS.values()).split()} <= documented

    problems = pd.read_csv(tmp_path / "run" / "problems.csv").sort_values("question")
    assert problems[["samples", "correct", "solved"]].to_numpy().tolist() == [
        [3, 0, "never"],
        [3, 3, "always"],
        [3, 1, "sometimes"],
        [3, 0, "never"],
    ]
    assert problems["question"].iloc[0] == "'=d: what is 2 + 2?"


def test_a_quick_folder_is_continued_by_hand_or_by_a_full_run(small_run, quick_run, tmp_path):
    shutil.copytree(quick_run.folder, folder := tmp_path / "run")
    with pytest.raises(BrittlemapError, match="quick run.*03_cluster first"):
        brittlemap.start(out=folder, stage="04_analyze")
    with Kernel() as kernel:
        for stage in (stages.CLUSTER, stages.ANALYZE):
            kernel.execute(stage.notebook, {"out": str(folder)})
    run = brittlemap.open_run(folder)
    assert run.has("paper.pdf") and run["table2"].equals(small_run["table2"])
    inputs, full = quick_run.manifest["inputs"], quick_run.study.changed({"quick": False})
    for study, is_current in ((quick_run.study, True), (full, False)):
        assert fingerprints.is_current(stages.GENERATE, study, quick_run, inputs) == is_current
