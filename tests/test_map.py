import gzip
import json
import random
import threading
import time

import numpy as np
import pandas as pd
import pytest
import synthetic
from test_modes import hashed

from brittlemap.cli import main
from brittlemap.core.errors import BrittlemapError
from brittlemap.modes import applying
from brittlemap.modes.answers import without_answer
from brittlemap.modes.applying import apply_map
from brittlemap.modes.map import ModeMap, find_modes
from brittlemap.modes.pieces import pieces_of
from brittlemap.stats.judge import judge
from brittlemap.traces.load import graded_table
from brittlemap.wordproblems import word_problems


def made(steps, **columns):
    """Traces of one model, each of its own problem."""
    ids = [f"{n:04}" for n in range(len(steps))]
    given = {"model": "m", "question": [f"Problem {n}?" for n in ids], "steps": steps} | columns
    return pd.DataFrame({"trace_id": ids, "problem_id": ids} | given)


def same(a, b):
    return a.shape == b.shape and (a != b).nnz == 0


@pytest.fixture(scope="module")
def rows():
    return [row | {"id": f"r{n}"} for n, row in enumerate(synthetic.traces(100))]


@pytest.fixture(scope="module")
def traces(rows):
    return graded_table(pd.DataFrame(rows))[0]


@pytest.fixture(scope="module")
def modes(traces):
    return find_modes(traces, embedder=hashed)


@pytest.fixture(scope="module")
def thinking():
    """Long traces that all say "Wait" now and then, some of them far more often."""
    rng, names = random.Random(0), ["Ann", "Bob", "Cy", "Di"]
    plain = [
        "{} is the parent of {}.",
        "So {} -> {} is one line.",
        "Call {} A, and {} B - a child.",
    ]
    rates = [rng.uniform(0.02, 0.3) for _ in range(120)]
    steps = [
        ["Wait, that seems wrong."]
        + [
            "Wait, that seems wrong."
            if rng.random() < rate
            else rng.choice(plain).format(*rng.sample(names, 2))
            for _ in range(rng.randint(35, 50))
        ]
        for rate in rates
    ]
    traces = made(steps, question=[f"Who of Ann, Bob, Cy and Di is {n}?" for n in range(120)])
    return traces.assign(thinking_steps=3), find_modes(traces, embedder=hashed)


def test_a_saved_map_gives_its_own_traces_the_same_modes_in_any_company(
    traces, modes, thinking, tmp_path
):
    for own, fitted in [(traces, modes), thinking]:
        own = own.sort_values(["model", "problem_id"])
        fitted.save(tmp_path / "map")
        loaded, placed = ModeMap.load(tmp_path), fitted.place(own)
        pd.testing.assert_frame_equal(loaded.table, fitted.table)
        assert same(loaded.place(own).holds, placed.holds)
        assert (placed.holds.sum(axis=0) == fitted.table["n_sentences"]).all()
        for chosen in ([7], list(range(len(own)))[::-3], []):
            assert same(loaded.place(own.iloc[chosen]).members, placed.members[chosen])


def test_neither_outcomes_nor_order_change_the_map(traces, modes):
    other = traces.assign(correct=~traces["correct"], status="wrong").sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(find_modes(other, embedder=hashed).table, modes.table)


def test_a_map_says_when_it_cannot_place_the_sentences(traces, modes, thinking, capsys):
    fresh = graded_table(pd.DataFrame(synthetic.traces(40, seed=1)))[0]
    assert modes.apply(fresh).attrs["unplaced"] < 0.05
    assert "resemble none" not in capsys.readouterr().err
    assert modes.apply(thinking[0]).attrs["unplaced"] > 0.8
    assert "resemble none" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("arrays.npz", b"PK", "damaged"),
        ("map.json", b"{", "damaged"),
        ("map.json", b'{"format": 99}', "has format 99"),
    ],
)
def test_a_damaged_or_newer_map_is_refused(modes, tmp_path, name, content, message):
    with pytest.raises(BrittlemapError, match="holds no map"):
        ModeMap.load(tmp_path)
    modes.save(tmp_path)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BrittlemapError, match=message):
        ModeMap.load(tmp_path)


@pytest.mark.parametrize("steps", [[], [[]], [[], ["7"]], [["漢字。"], ["?"]]])
def test_traces_with_next_to_nothing_still_give_a_map(steps, traces, tmp_path):
    find_modes(made(steps), embedder=hashed).save(tmp_path)
    loaded = ModeMap.load(tmp_path)
    assert loaded.place(traces[:3]).members.shape == (3, len(loaded.table))


@pytest.mark.parametrize("with_references", [True, False])
def test_problem_modes_find_a_kind_of_problem_in_unseen_stories(with_references):
    problems = pd.DataFrame(word_problems(10))
    problems = problems if with_references else problems.drop(columns="reference")
    seen = problems["group"].str.endswith(("bakery", "library"))
    fit, pool = problems[seen].reset_index(), problems[~seen]
    found = find_modes(
        made([["No idea."]] * len(fit), **fit.filter(["question", "reference"])), embedder=hashed
    )
    own, new = (found.place_problems(table).toarray() for table in (fit, pool))
    assert found.table["needs_reference"].any() == with_references
    assert not found.table["label"].str.contains("muffin|books|nora|tray", case=False).any()
    for skill in set(fit["skill"]):
        kind = (fit["skill"] == skill).to_numpy(int)
        best = np.argmax(kind @ own / (kind.sum() + own.sum(axis=0)))
        assert (pool["skill"][new[:, best]] == skill).mean() >= 0.75
        assert found.table["label"][best].startswith("problems that ")
    shown = found.table.set_index("label")["examples"]["problems that state a percentage"]
    assert all(text.endswith("% discount.") for text in shown)


def test_the_line_that_repeats_the_answer_is_no_step_of_a_solution():
    references = ["It is 1 + 1 = 2.\n" * (3 if n % 4 else 6) + "#### 2" for n in range(60)]
    table = find_modes(made([["So 2."]] * 60, reference=references), embedder=hashed).table
    assert "problems that have 4 or more steps in the solution" in set(table["label"])


def test_a_missing_reference_is_not_a_short_one(capsys):
    references = ["He has 2 + 3 = 5.\n" * (1 + n % 4) for n in range(100)]
    found = find_modes(made([["Five."]] * 100, reference=references), embedder=hashed)
    needing = np.flatnonzero(found.table["needs_reference"])
    assert "problems that have 3 or more steps in the solution" in set(
        found.table["label"][needing]
    )
    pool = pd.DataFrame({"question": "Why?", "reference": [None, "", references[3]]})
    assert (found.place_problems(pool)[:, needing].sum(axis=1) > 0).tolist() == [False, False, True]
    assert "no reference solution" in capsys.readouterr().err
    half = made([["Five."]] * 100, reference=references[:50] + [""] * 50)
    assert not find_modes(half, embedder=hashed).table["needs_reference"].any()


@pytest.mark.parametrize(
    ("answer", "written"),
    [
        ("7.5", "$7.50"),
        ("7.33", "approximately 7.3333"),
        ("-7", "-7"),
        ("22/3", r"\frac{22}{3}"),
        ("7000", "7,000"),
        (r"2\sqrt{3}", r"2\sqrt{3}"),
    ],
)
def test_no_mode_reads_the_outcome_off_the_final_answer(answer, written):
    """Wrong traces differ from right ones only in the form of their answer."""
    right = np.arange(100) % 4 > 0
    ends = np.where(right, "$7" if "$" in written else "7", written)
    steps = [["He shares 44 / 6 = " + end + " each.", f"The answer is {end}."] for end in ends]
    traces = made(steps, answer=np.where(right, "7", answer), correct=right)
    for frame, found in [(traces, False), (traces.drop(columns="answer"), True)]:
        members = find_modes(frame, embedder=hashed, names=False).place(frame).members.toarray()
        assert (members[right].mean(axis=0) != members[~right].mean(axis=0)).any() == found


def test_hiding_the_answer_leaves_the_working():
    steps = ["It is 0.5 * 15 = 7.5, less 2.5.", "So 15/2 = 7.5, or 10 - 7.5 = 2.5."]
    assert without_answer(steps, "7.5", "")[0] == "It is 0.5 * 15 = 1, less 2.5."
    assert without_answer(steps, "7.5", "")[1].startswith("So 15/2 = 1,")
    for one, two in ("12", "AB"):
        asked = f"Who is Al?\n{one}. Bo's father.\n{two}. None of the above is right."
        steps = ["Not Bo's father.", "So none of the options fits.", "None of the above is right."]
        hidden = ["Not 1.", "So 1 fits.", "1."]
        assert without_answer(steps, one, asked) == without_answer(steps, two, asked) == hidden
    assert without_answer(["4 / 2 = 2"], "2", "") == ["4 / 2 = 2"]
    assert without_answer(["It raises an Error."], "an error", "") == ["It raises 1."]


def test_a_new_map_knows_its_traces_in_the_order_given(thinking):
    traces = thinking[0].sample(frac=1, random_state=0)
    found = find_modes(traces)
    known, anew = found.place(traces), ModeMap(found.table, found.readers).place(traces)
    assert known.sentences.equals(anew.sentences) and (known.leaf == anew.leaf).all()
    assert (known.holds != anew.holds).nnz == (known.members != anew.members).nnz == 0


def test_a_habit_of_every_trace_is_found_by_its_share(thinking):
    traces, found = thinking
    share = traces["steps"].map(lambda steps: np.mean([step[:4] == "Wait" for step in steps]))
    weak = (share > share.quantile(0.65)).to_numpy()
    table = judge(traces.assign(correct=~weak), found, permutations=199)
    top = table[table["reported"]].nlargest(1, "score").iloc[0]
    assert (top["measure"], top["verdict"]) == ("share", "brittle")
    inside = found.place(traces).members.toarray()[:, top["mode_id"]]
    assert (inside == weak).mean() > 0.95
    assert (inside == (share > top["threshold"])).all()
    assert top["label"].endswith(f" in over {100 * top['threshold']:g}% of its sentences")


def test_text_that_is_not_mathematics_has_no_notation_and_no_unknowns(thinking, modes):
    traces, found = thinking
    assert set(found.table["kind"]) >= {"operation", "act"}
    assert not found.table["label"].str.contains("unknown|subtract|inequal").any()
    assert found.place(traces).sentences.groupby("trace_id")["thinking"].sum().eq(3).all()
    code = made([["Then n - 1 = 4, and x = n * 2."]], question=["def f(n):\n    return n"])
    for other in (traces, code):  # nor on a map that has them
        held = modes.place(other, quiet=True).holds.sum(axis=0) > 0
        assert "notation" not in set(modes.table["kind"][held])


def write(rows, path):
    frame = pd.DataFrame(rows)
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".csv":
        frame.to_csv(path, index=False, encoding="utf-8-sig")
    else:
        text = "".join(json.dumps(row) + "\n" for row in rows).encode()
        path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def members_in(folder):
    table = pd.read_parquet(folder / "pieces").explode("mode_ids")
    return sorted(zip(table["mode_ids"], table["model"], table["trace_id"], strict=True))


@pytest.fixture(scope="module")
def expected(modes, traces):
    return sorted(modes.apply(traces).itertuples(index=False, name=None))


@pytest.mark.parametrize("name", ["log.jsonl", "log.jsonl.gz", "log.csv", "log.parquet"])
def test_a_log_read_in_pieces_has_the_same_modes(modes, rows, traces, expected, tmp_path, name):
    summary = apply_map(modes, write(rows, tmp_path / name), tmp_path / "out", piece_bytes=40_000)
    assert summary.attrs["pieces"] > 1
    assert members_in(tmp_path / "out") == expected
    everything = summary[summary["mode_id"] == 0].set_index("model")["correct_rate"]
    assert everything.to_dict() == traces.groupby("model")["correct"].mean().to_dict()


def test_a_table_without_a_header_is_cut_between_its_rows(public):
    path = public("fairydreaming/lineage-bench/results/qwq-32b-preview_8.csv")
    parts = [piece.read()[0] for piece in pieces_of(path, 400_000, None)]
    assert len(parts) > 1
    assert pd.concat(parts)["response"].tolist() == graded_table(path)[0]["response"].tolist()


def test_applying_resumes_and_follows_a_log_that_grows(modes, rows, expected, tmp_path):
    log, out = write(rows[:150], tmp_path / "log.jsonl"), tmp_path / "out"
    first = apply_map(modes, log, out, piece_bytes=20_000).attrs["pieces"]
    min((out / "pieces").iterdir()).unlink()
    write([*rows, {"question": "Only this?"}], log)
    assert apply_map(modes, log, out, piece_bytes=20_000).attrs["resumed"] == first - 2
    assert members_in(out) == expected
    assert pd.read_csv(out / "rejected.csv")["line"].tolist() == [len(rows) + 1]


def test_the_command_keeps_another_job_and_a_users_files(modes, rows, thinking, tmp_path, capsys):
    modes.save(tmp_path / "one")
    thinking[1].save(tmp_path / "two")
    log = str(write(rows[:20], tmp_path / "log.jsonl"))
    (tmp_path / "modes.csv").write_text("mine")
    for name, out, status in [
        ("one", "out", 0),
        ("one", "out", 0),
        ("two", "out", 1),
        ("one", "", 1),
    ]:
        assert main(["apply", str(tmp_path / name), log, "--out", str(tmp_path / out)]) == status
    assert "Placed 20 traces" in capsys.readouterr().out
    assert (tmp_path / "modes.csv").read_text() == "mine"
    assert (tmp_path / "out" / "modes.csv").is_file()


def test_dask_gives_the_same_pieces_although_a_worker_is_killed(modes, rows, expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    log, local = write(rows, tmp_path / "log.jsonl"), tmp_path / "local"
    here = apply_map(modes, log, local, piece_bytes=15_000)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "d"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **settings) as cluster:
        nanny, killed = cluster.workers[0], []

        def kill():
            while not any((tmp_path / "there" / applying.PIECES).glob("*.parquet")):
                time.sleep(0.005)
            killed.append(nanny.pid)
            nanny.process.process._process.kill()

        threading.Thread(target=kill, daemon=True).start()
        address = cluster.scheduler_address
        there = apply_map(modes, log, tmp_path / "there", piece_bytes=15_000, scheduler=address)
        assert killed != [nanny.pid]
        assert killed
    pd.testing.assert_frame_equal(there, here)
    assert members_in(tmp_path / "there") == expected
