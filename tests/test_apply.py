"""A map on logs of any size, and one reading of a log whichever command reads it."""

import csv
import gzip
import io
import json
import tarfile
import threading
import time
from pathlib import Path

import pandas as pd
import pytest
import synthetic

import brittlemap as bm
from brittlemap.cli import main
from brittlemap.core.output import Output
from brittlemap.traces import files, limits

FIXTURES = Path(__file__).parent / "fixtures"
FACTS = ["model", "trace_id", "problem_id", "correct"]


@pytest.fixture(scope="module")
def rows():
    return [row | {"id": f"r{n}"} for n, row in enumerate(synthetic.traces(40))]


@pytest.fixture(scope="module")
def judged_run(rows, tmp_path_factory):
    """A run whose log is not UTF-8, and whose verdicts are a judge's, who fails every third."""
    folder = tmp_path_factory.mktemp("judged")
    log = pd.DataFrame(rows).query("model == model.iloc[0]").rename(columns={"gold": "wanted"})
    log = log.assign(question="Łucja płaci. " + log["question"], judge_ok=log.index % 3 > 0)
    log.to_csv(folder / "log.csv", index=False, encoding="cp1250")
    flags = ["--column=correct=judge_ok", "--column=gold=wanted", "--encoding=cp1250"]
    command = ["run", str(folder / "log.csv"), "--out", str(folder / "run"), "--quick", *flags]
    assert main(command) == 0
    return folder / "run", folder / "log.csv", flags


@pytest.fixture(scope="module")
def modes(judged_run):
    return bm.ModeMap.load(judged_run[0])


def write(rows, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pd.DataFrame(rows).to_parquet(path)
    elif path.suffix == ".csv":
        pd.DataFrame(rows).to_csv(path, index=False, sep=";", encoding="utf-16")
    elif path.suffix == ".json":
        path.write_text(json.dumps(rows))
    else:
        text = "".join(json.dumps(row) + "\n" for row in rows).encode()
        path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def facts(traces):
    return sorted(traces[FACTS].itertuples(index=False, name=None))


def members_in(folder):
    table = pd.read_parquet(folder / "pieces").explode("mode_ids")
    return sorted(zip(table["mode_ids"], table["model"], table["trace_id"], strict=True))


@pytest.fixture(scope="module")
def expected(modes, rows):
    members = modes.apply(bm.load_traces(pd.DataFrame(rows)))
    return sorted(members.itertuples(index=False, name=None))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_one_file_gives_the_same_traces_through_every_command(judged_run, tmp_path, capsys):
    run, log, flags = judged_run
    traces = bm.open_run(run)["traces"]
    assert (traces["correct"] != traces["our_correct"]).any()
    assert traces["question"].str.startswith("Łucja płaci.").all()

    capsys.readouterr()
    assert main(["grade", str(log), *flags]) == 0
    graded = csv.DictReader(io.StringIO(capsys.readouterr().out))
    statuses = dict(zip(traces["trace_id"], traces["status"], strict=True))
    assert {row["trace_id"]: row["status"] for row in graded} == statuses

    assert main(["apply", str(run), str(log), "--out", str(tmp_path / "placed")]) == 0
    assert facts(pd.read_parquet(tmp_path / "placed" / "pieces")) == facts(traces)

    result = bm.check(run, log, tmp_path / "check", permutations=199)
    sides = bm.open_run(tmp_path / "check")["traces"].groupby("model")
    assert [facts(side.assign(model="")) for _, side in sides] == [
        facts(traces.assign(model=""))
    ] * 2
    assert not result.regressed


def test_a_flag_wins_over_the_run_s_reading(judged_run, tmp_path):
    run, log, _ = judged_run
    summary = bm.apply_map(run, log, tmp_path, columns={"correct": ""})
    assert summary["baseline"][0] == bm.open_run(run)["traces"]["our_correct"].mean()


def test_a_column_that_the_run_s_reading_displaces_is_pointed_out(
    judged_run, rows, tmp_path, capsys
):
    log = write([row | {"wanted": "1"} for row in rows[:5]], tmp_path / "log.jsonl")
    bm.apply_map(judged_run[0], log, tmp_path / "out")
    assert "--column gold=gold" in capsys.readouterr().err


@pytest.mark.parametrize("side", [0, 1])
def test_verdicts_on_one_side_only_are_no_change(modes, rows, side, tmp_path):
    logs = [pd.DataFrame(rows).query("model == model.iloc[0]")] * 2
    logs[side] = logs[side].assign(correct=True)
    bm.check(*logs, tmp_path, modes=modes, permutations=199)
    rates = bm.open_run(tmp_path)["traces"].groupby("model")["correct"].mean()
    assert rates.iloc[0] == rates.iloc[1] < 1


@pytest.mark.parametrize("name", ["log.jsonl.gz", "log.json", "log.csv", "log.parquet"])
def test_a_log_read_in_pieces_has_the_same_modes(modes, rows, expected, tmp_path, name):
    log = write(rows, tmp_path / name)
    summary = bm.apply_map(modes, log, tmp_path / "out", piece_bytes=15_000)
    assert summary.attrs["pieces"] > 1
    assert members_in(tmp_path / "out") == expected
    everything = summary[summary["mode_id"] == 0].set_index("model")["correct_rate"]
    assert everything.to_dict() == bm.load_traces(log).groupby("model")["correct"].mean().to_dict()
    assert not any(str(tmp_path).encode() in held for held in contents(tmp_path / "out").values())


def lm_eval(rows):
    def line(number, row, name):
        sample = {"doc_id": number, "doc": {"question": row["question"]}, "target": row["gold"]}
        return sample | {"resps": [[" ".join(row["steps"])]], "filter": name, "exact_match": 0}

    return [line(n, row, name) for name in ("strict", "loose") for n, row in enumerate(rows)]


def lighteval(rows):
    shown = ({"example": r["question"], "predictions": [" ".join(r["steps"])]} for r in rows)
    return [row | {"full_prompt": "", "gold": ["4"]} for row in shown]


def failures_first(rows):
    return [{"question": f"Q{n}", "gold": 1, "error": "timeout"} for n in range(1200)] + rows


def copies_and_no_ids(rows):
    return [*rows[:20], *(row | {"id": None, "model": None} for row in rows), *rows[:5]]


@pytest.mark.parametrize(
    ("layout", "name"),
    [
        (lm_eval, "org__toy/samples_sums_2026-01-01T00-00-00.jsonl"),
        (lighteval, "details/org/toy/2025-01-01T00/details_sums_2025-01-01T00.parquet"),
        (failures_first, "log.jsonl"),
        (copies_and_no_ids, "log.jsonl"),
    ],
)
def test_what_spans_pieces_is_read_as_in_the_whole(modes, rows, layout, name, tmp_path):
    log, out = write(layout(rows), tmp_path / name), tmp_path / "out"
    whole = bm.load_traces(log)
    for _ in ("anew", "resumed"):
        assert bm.apply_map(modes, log, out, piece_bytes=12_000).attrs["pieces"] > 1
        pieces = pd.read_parquet(out / "pieces")
        for columns in (["model", "trace_id"], ["model", "problem_id", "correct"]):
            assert pieces.value_counts(columns).to_dict() == whole.value_counts(columns).to_dict()
        if rejected := whole.attrs["rejected"]:
            listed = pd.read_csv(out / "rejected.csv")
            assert listed.equals(pd.DataFrame(rejected)[list(listed)])


def test_applying_resumes_and_follows_a_log_that_grows(modes, rows, expected, tmp_path):
    log, out = write(rows[:60], tmp_path / "log.jsonl"), tmp_path / "out"
    first = bm.apply_map(modes, log, out, piece_bytes=8_000).attrs["pieces"]
    min((out / "pieces").iterdir()).unlink()
    write([*rows, {"question": "Only this?"}], log)
    assert bm.apply_map(modes, log, out, piece_bytes=8_000).attrs["resumed"] == first - 2 > 0
    assert members_in(out) == expected
    assert pd.read_csv(out / "rejected.csv")["line"].tolist() == [len(rows) + 1]


@pytest.mark.parametrize("name", ["modes.csv", "rejected.csv", "apply.json", "pieces/a.parquet"])
def test_a_user_s_file_is_kept(modes, rows, tmp_path, name):
    log, mine = write(rows[:5], tmp_path / "log.jsonl"), tmp_path / "out" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(bm.BrittlemapError):
        bm.apply_map(modes, log, tmp_path / "out")
    assert mine.read_text() == "mine"


def test_a_pass_mark_is_used_and_golds_tell_problems_apart(modes, tmp_path):
    rows = [
        {"question": "Find x.", "response": "x is 1.", "gold": f"the {n}th line", "reward": n}
        for n in range(4, 8)
    ]
    log = write(rows, tmp_path / "log.jsonl")
    bm.apply_map(modes, log, tmp_path / "out", pass_mark=6, piece_bytes=100)
    placed = pd.read_parquet(tmp_path / "out" / "pieces")
    assert facts(placed) == facts(bm.load_traces(log, pass_mark=6))
    assert (placed["problem_id"].nunique(), placed["correct"].sum()) == (4, 2)


def test_another_job_is_refused(modes, rows, tmp_path):
    log, other = (write(rows[:5], tmp_path / name / "log.jsonl") for name in "ab")
    with Output(tmp_path / "out", "apply"), pytest.raises(bm.BrittlemapError, match="at work"):
        bm.apply_map(modes, log, tmp_path / "out")
    bm.apply_map(modes, log, tmp_path / "out")
    for logs, options in [(other, {}), (log, {"answer_kind": "exact"})]:
        with pytest.raises(bm.BrittlemapError, match="another map, other logs"):
            bm.apply_map(modes, logs, tmp_path / "out", **options)
    further = write(rows[5:9], tmp_path / "further.jsonl")
    assert bm.apply_map(modes, [log, further], tmp_path / "out").attrs["resumed"] == 1


def test_the_folder_of_an_earlier_release_is_left_whole(tmp_path):
    with tarfile.open(FIXTURES / "release" / "format2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    before = contents(tmp_path / "applied")
    with pytest.raises(bm.BrittlemapError, match="earlier release"):
        bm.apply_map(tmp_path / "map", tmp_path / "later.jsonl", tmp_path / "applied")
    assert contents(tmp_path / "applied").items() >= before.items()


def test_only_a_file_of_lines_may_pass_the_limit(modes, rows, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 5_000)
    monkeypatch.setattr(files, "CHUNK", 2_000)
    summary = bm.apply_map(modes, write(rows, tmp_path / "log.jsonl"), tmp_path / "one")
    assert summary.attrs["traces"] == len(rows)
    with pytest.raises(bm.BrittlemapError, match="more than the limit"):
        bm.apply_map(modes, write(rows, tmp_path / "log.json"), tmp_path / "two")


def test_dask_gives_the_same_pieces_although_a_worker_is_killed(modes, rows, expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    log = write(rows, tmp_path / "log.jsonl")
    here = bm.apply_map(modes, log, tmp_path / "local", piece_bytes=5_000)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "d"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **settings) as cluster:
        nanny, killed = cluster.workers[0], []

        def kill():
            while not any((tmp_path / "there" / "pieces").glob("*.parquet")):
                time.sleep(0.005)
            killed.append(nanny.pid)
            nanny.process.process._process.kill()

        threading.Thread(target=kill, daemon=True).start()
        address = cluster.scheduler_address
        there = bm.apply_map(modes, log, tmp_path / "there", piece_bytes=5_000, scheduler=address)
        assert killed and killed != [nanny.pid]
    pd.testing.assert_frame_equal(there, here)
    assert members_in(tmp_path / "there") == expected
