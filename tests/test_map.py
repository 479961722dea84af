"""Fitting a map, placing traces and problems on it, and saving it."""

import os
import random
import re
import tarfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import synthetic
from scipy import linalg
from test_modes import made

import brittlemap as bm
from brittlemap.modes.answers import without_answer
from brittlemap.wordproblems import word_problems

FIXTURES = Path(__file__).parent / "fixtures"


def same(a, b):
    return a.shape == b.shape and (a != b).nnz == 0


@pytest.fixture(scope="module")
def traces():
    return bm.load_traces(pd.DataFrame(synthetic.traces(100)))


@pytest.fixture(scope="module")
def modes(traces):
    return bm.find_modes(traces)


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
    return traces.assign(thinking_steps=3), bm.find_modes(traces)


def test_a_saved_map_gives_its_own_traces_the_same_modes_in_any_company(
    traces, modes, thinking, tmp_path
):
    for own, fitted in [(traces, modes), thinking]:
        own = own.sort_values(["model", "problem_id"])
        fitted.save(tmp_path / "map")
        loaded, placed = bm.ModeMap.load(tmp_path), fitted.place(own)
        pd.testing.assert_frame_equal(loaded.table, fitted.table)
        assert same(loaded.place(own).holds, placed.holds)
        assert (placed.holds.sum(axis=0) == fitted.table["n_sentences"]).all()
        for chosen in ([7], list(range(len(own)))[::-3], []):
            assert same(loaded.place(own.iloc[chosen]).members, placed.members[chosen])


def test_neither_outcomes_nor_order_change_the_map(traces, modes):
    other = traces.assign(correct=~traces["correct"], status="wrong").sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(bm.find_modes(other).table, modes.table)


def test_the_seed_changes_no_mode_and_no_finding_and_nothing_is_embedded(monkeypatch):
    monkeypatch.setattr("brittlemap.embedding.vectors.LocalEmbedder", None)
    traces = bm.load_traces(FIXTURES.parents[1] / "data/demo/traces.jsonl")[::2]
    first, other = (bm.find_modes(traces, seed=seed) for seed in (0, 1))
    pd.testing.assert_frame_equal(other.table, first.table)
    assert any(len(cue) > 3 for cue in first.readers["wording"].cues)
    found = [bm.judge(traces, first, permutations=199, seed=x)["reported"] for x in (0, 1)]
    assert found[0].any() and found[0].equals(found[1])


def test_an_embedder_that_is_given_groups_the_words():
    def alike(words):
        return np.eye(len(words))[[words.index("buy" if x == "fetch" else x) for x in words]]

    verbs = ["buy", "fetch", "drop", "bake", "lose", "count"]
    traces = made([[f"They {verbs[n % 6]} it."] for n in range(60)])
    grouped = "mentioning “buy” or “fetch”"
    assert grouped not in set(bm.find_modes(traces, min_problems=5).table["label"])
    found = bm.find_modes(traces, embedder=alike, min_problems=5, max_leaves=1)
    assert grouped in set(found.table["label"])


def test_rounding_in_the_linear_algebra_changes_no_mode(traces, modes, monkeypatch):
    """As on another processor, where an axis may also point the other way."""
    exact, rng = linalg.eigh, np.random.default_rng(0)

    def rough(matrix, **options):
        sizes, axes = exact(matrix * (1 + rng.normal(0, 1e-15, matrix.shape)), **options)
        return sizes, -axes

    monkeypatch.setattr(linalg, "eigh", rough)
    pd.testing.assert_frame_equal(bm.find_modes(traces).table, modes.table)


def unpacked(name, folder):
    with tarfile.open(FIXTURES / name) as archive:
        archive.extractall(folder, filter="data")
    return folder


def test_the_releases_map_places_a_log_as_it_did(tmp_path):
    folder = unpacked("release/format2.tar.xz", tmp_path)
    placed = bm.ModeMap.load(folder / "map").place(bm.load_traces(folder / "later.jsonl"))
    expected = pd.read_parquet(folder / "applied/pieces")["mode_ids"]
    assert placed.members.tolil().rows.tolist() == list(map(list, expected))
    run = bm.open_run(folder / "run")
    found = bm.ModeMap.load(run.folder).apply(run["traces"])
    pd.testing.assert_frame_equal(found, run["members"])


def test_the_releases_map_of_every_kind_opens_and_can_be_saved_in_its_place(tmp_path):
    folder = unpacked("maps/format1.tar.xz", tmp_path)
    traces = pd.read_json(folder / "traces.jsonl", lines=True, dtype=False)
    for _ in range(2):
        loaded = bm.ModeMap.load(folder / "map")
        pd.testing.assert_frame_equal(
            loaded.apply(traces), pd.read_parquet(folder / "members.parquet")
        )
        assert (loaded.place(traces).holds.sum(axis=0) == loaded.table["n_sentences"]).all()
        assert set(loaded.table) == set(bm.find_modes(traces[:0]).table)
        loaded.save(folder / "map")


@pytest.mark.parametrize("name", ["table.parquet", "map.json", "arrays.npz"])
def test_saving_keeps_a_users_file_and_replaces_an_earlier_map(modes, thinking, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(bm.BrittlemapError, match=name):
        modes.save(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.glob("[!.]*")} == {name: "{}"}
    for each in (modes, thinking[1]):
        each.save(tmp_path / "new")
        pd.testing.assert_frame_equal(bm.ModeMap.load(tmp_path / "new").table, each.table)


@pytest.mark.parametrize("moves", range(6))
def test_a_save_that_is_cut_short_leaves_the_old_map_or_the_new(
    modes, thinking, tmp_path, monkeypatch, moves
):
    modes.save(tmp_path)
    replace, done = os.replace, []

    def dying(source, target):
        if len(done) == moves:
            raise KeyboardInterrupt
        done.append(replace(source, target))

    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(os, "replace", dying)
        thinking[1].save(tmp_path)
    assert bm.ModeMap.load(tmp_path).table.equals((thinking[1] if moves else modes).table)


def test_a_map_says_when_it_cannot_place_the_sentences(traces, modes, thinking, capsys):
    fresh = bm.load_traces(pd.DataFrame(synthetic.traces(40, seed=1)))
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
    with pytest.raises(bm.BrittlemapError, match="holds no map"):
        bm.ModeMap.load(tmp_path)
    modes.save(tmp_path)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(bm.BrittlemapError, match=message):
        bm.ModeMap.load(tmp_path)


@pytest.mark.parametrize("steps", [[], [[]], [[], ["7"]], [["漢字。"], ["?"]]])
def test_traces_with_next_to_nothing_still_give_a_map(steps, traces, tmp_path):
    bm.find_modes(made(steps)).save(tmp_path)
    loaded = bm.ModeMap.load(tmp_path)
    assert loaded.place(traces[:3]).members.shape == (3, len(loaded.table))


@pytest.mark.parametrize("with_references", [True, False])
def test_problem_modes_find_a_kind_of_problem_in_unseen_stories(with_references):
    problems = pd.DataFrame(word_problems(10))
    problems = problems if with_references else problems.drop(columns="reference")
    seen = problems["group"].str.endswith(("bakery", "library"))
    fit, pool = problems[seen].reset_index(), problems[~seen]
    found = bm.find_modes(made([["No idea."]] * len(fit), **fit.filter(["question", "reference"])))
    own, new = (found.place_problems(table).toarray() for table in (fit, pool))
    assert found.table["needs_reference"].any() == with_references
    assert not found.table["label"].str.contains("muffin|books|nora|tray", case=False).any()
    for skill in set(fit["skill"]):
        kind = (fit["skill"] == skill).to_numpy(int)
        best = np.argmax(kind @ own / (kind.sum() + own.sum(axis=0)))
        assert (pool["skill"][new[:, best]] == skill).mean() >= 0.75
        assert found.table["label"][best].startswith("problems that ")
    shown = found.table.set_index("label")["examples"]["problems that state a percentage"]
    assert all("% discount." in text for text in shown)


def test_the_line_that_repeats_the_answer_is_no_step_of_a_solution():
    references = ["It is 1 + 1 = 2.\n" * (3 if n % 4 else 6) + "#### 2" for n in range(60)]
    table = bm.find_modes(made([["So 2."]] * 60, reference=references)).table
    assert "problems that have 4 or more steps in the solution" in set(table["label"])


def test_a_subject_with_no_word_in_common_is_a_topic_that_places_new_questions(tmp_path):
    subjects = [
        "chord radius diameter arc perimeter polygon midpoint bisector altitude hypotenuse",
        "prime divisor remainder residue gcd coprime composite congruence modulo digit",
        "dollar price percent average median ratio speed discount wage profit",
    ]

    def questions(seed):
        rng = random.Random(seed)
        pairs = (rng.sample(subjects[n % 3].split(), 2) for n in range(150))
        return [f"Given the {a} of case {n}, what is its {b}?" for n, (a, b) in enumerate(pairs)]

    is_geometry = np.arange(150) % 3 == 0
    traces = made([["No idea."]] * 150, question=questions(0), correct=~is_geometry)
    bm.find_modes(traces).save(tmp_path)
    modes = bm.ModeMap.load(tmp_path)
    top = bm.judge(traces, modes, permutations=99).query("rank == 1").iloc[0]
    assert (top["kind"], top["measure"], top["verdict"]) == ("problem", "topic", "brittle")
    inside = modes.place_problems(traces).toarray()[:, top["mode_id"]]
    named = traces["question"][inside].str.contains("|".join(re.findall("“(.+?)”", top["label"])))
    assert f"({int(100 * named.mean())}% " in top["label"]
    pool = pd.DataFrame({"question": [*questions(1), "Qui est là ?"]})
    placed = modes.place_problems(pool).toarray()[:, top["mode_id"]]
    assert (placed[:-1] == is_geometry).mean() > 0.95 and not placed[-1]


def test_a_missing_reference_is_not_a_short_one(capsys):
    references = ["He has 2 + 3 = 5.\n" * (1 + n % 4) for n in range(100)]
    found = bm.find_modes(made([["Five."]] * 100, reference=references))
    needing = np.flatnonzero(found.table["needs_reference"])
    assert "problems that have 3 or more steps in the solution" in set(
        found.table["label"][needing]
    )
    pool = pd.DataFrame({"question": "Why?", "reference": [None, "", references[3]]})
    assert (found.place_problems(pool)[:, needing].sum(axis=1) > 0).tolist() == [False, False, True]
    assert "no reference solution" in capsys.readouterr().err
    half = made([["Five."]] * 100, reference=references[:50] + [""] * 50)
    assert not bm.find_modes(half).table["needs_reference"].any()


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
        members = bm.find_modes(frame).place(frame).members.toarray()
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
    found = bm.find_modes(traces)
    pd.testing.assert_frame_equal(found.table, thinking[1].table)
    known, anew = found.place(traces), bm.ModeMap(found.table, found.readers).place(traces)
    assert known.sentences.equals(anew.sentences) and (known.leaf == anew.leaf).all()
    assert same(known.holds, anew.holds) and same(known.members, anew.members)


def test_a_problem_that_is_written_in_two_ways_is_placed_by_each(traces):
    asked = traces["question"].where(traces["model"] == "alpha", "How many are there?")
    found = bm.find_modes(traces := traces.assign(question=asked))
    anew = bm.ModeMap(found.table, found.readers)
    assert "problem" in found.readers
    assert same(found.place(traces).members, anew.place(traces).members)


def test_a_habit_of_every_trace_is_found_by_its_share(thinking):
    traces, found = thinking
    share = traces["steps"].map(lambda steps: np.mean([step[:4] == "Wait" for step in steps]))
    weak = (share > share.quantile(0.65)).to_numpy()
    table = bm.judge(traces.assign(correct=~weak), found, permutations=199)
    top = table[table["reported"]].nlargest(1, "score").iloc[0]
    assert top["verdict"] == "brittle"
    top = found.table.loc[top["mode_id"]]
    assert top["measure"] == "share"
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
