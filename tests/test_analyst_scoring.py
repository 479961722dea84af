"""The measurement of analysts, and the stored figures of the local one."""

import json

import pytest
from scripted_server import ScriptedServer

from brittlemap.cli import main
from brittlemap.core import sources
from brittlemap.core.cases import CALCULATION, REASONING, UNCATEGORIZED, Case, Diagnosis
from brittlemap.core.endpoint import Endpoint
from brittlemap.diagnosis import fitting, labelled, scoring
from brittlemap.diagnosis.labelled import Labelled
from brittlemap.diagnosis.local import ranker


@pytest.fixture(scope="module")
def sets(public):
    for name in (labelled.MR_GSM8K, labelled.TEACHERS, sources.GSM8K_TRAIN, sources.GSM8K_TEST):
        public(name)
    return labelled.labelled_sets()


def test_abstentions_are_misses_and_every_label_counts():
    judged = [
        (Labelled(Case("a", []), (0, 1), (REASONING, REASONING)), Diagnosis(1, REASONING, "", 0.9)),
        (Labelled(Case("b", []), (1,), (CALCULATION,)), Diagnosis(3, REASONING, "", 0.3)),
        (Labelled(Case("c", []), (0,), (CALCULATION,)), Diagnosis(None, UNCATEGORIZED, "")),
    ]
    found = scoring.score(judged, "set", ranker.REFERENCE, "all")
    assert (found["exact"][0], found["within_one"][0], found["abstained"]) == (0.25, 0.5, 1)
    assert found["constant"] == {"step": 0, "exact": 0.5, "within_one": 1.0}
    assert (found["category"][0], found["teachers_step"][0]) == (0.5, 0)
    assert [(band["labels"], band["exact"]) for band in found["calibration"]] == [(1, 0), (2, 0.5)]


def test_the_sets_are_whole(sets):
    assert len(sets[labelled.MR]) == 725
    assert len(sets["teachers"]) == 612
    assert sum(len(one.steps) for one in sets["teachers"]) == 1002


def test_a_problem_left_out_has_no_effect_on_the_weights(sets):
    some = sets[labelled.MR][:60]
    kept, left_out = some[:40], some[40:]
    kept = [one for one in kept if one.problem not in {other.problem for other in left_out}]

    both, alone = (
        fitting.Trainer(kept + left_out, ranker.ANSWER),
        fitting.Trainer(kept, ranker.ANSWER).fit(),
    )
    for name, weight in both.fit(left_out).items():
        assert weight == pytest.approx(alone.get(name, 0), abs=0.002)
    assert any(abs(weight - alone.get(name, 0)) > 0.05 for name, weight in both.fit().items())


def test_the_stored_weights_and_figures_are_what_the_code_gives(sets, tmp_path):
    """If this fails after a change to the analyst, run `brittlemap fit-analyst`."""
    assert main(["fit-analyst", "--out", str(tmp_path)]) == 0
    weights = json.loads((tmp_path / "weights.json").read_text())["weights"]
    for given, stored in ranker.fitted_weights().items():
        for name in stored.keys() | weights[given].keys():
            assert weights[given].get(name, 0) == pytest.approx(stored.get(name, 0), abs=0.003)
    fresh, report = (
        json.loads((tmp_path / "accuracy.json").read_text()),
        scoring.stored_report(None),
    )
    for new, old in zip(fresh["scores"], report["scores"], strict=True):
        one_near_tie = 1.5 / new["solutions"]  # which another processor may break the other way
        for figure in ("exact", "within_one", "category", "constant", "abstained"):
            assert new.get(figure) == pytest.approx(old.get(figure), abs=one_near_tie)
    assert fresh["false_alarms"] == report["false_alarms"]
    assert fresh["false_alarms"]["flagged"] < 0.01 * fresh["false_alarms"]["solutions"]


@pytest.mark.parametrize("name", ["weights.json", "accuracy.json"])
def test_a_refit_does_not_replace_a_users_file(tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert main(["fit-analyst", "--out", str(tmp_path)]) != 0
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize(
    ("share", "quoted"),
    [(1, {ranker.REFERENCE}), (0, {ranker.ANSWER}), (0.5, {ranker.REFERENCE, ranker.ANSWER})],
)
def test_the_note_quotes_the_figure_for_what_the_analyst_was_given(share, quoted):
    note = scoring.accuracy_note(None, share)
    for row in scoring.stored_report(None)["scores"]:
        if (row["set"], row["split"]) == (labelled.MR, "cross-validated"):
            figure = f"{row['exact'][0]:.1%} (95% interval {row['exact'][1]:.1%}"
            assert (figure in note) == (row["given"] in quoted)
            assert f"{row['constant']['exact']:.1%}" in note


def test_an_llm_is_unmeasured_until_it_is_scored(sets, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("BRITTLEMAP_HOME", str(tmp_path))
    with ScriptedServer() as server:  # it always answers step 0
        endpoint = Endpoint(model="judge", base_url=server.url)
        command = ["score-analyst", "--analyst-model", "judge", "--base-url", server.url]
        assert " ".join(command) in scoring.accuracy_note(endpoint, 1)
        assert main([*command, "--sample", "10"]) == 0
    sample = sorted(sets[labelled.MR], key=lambda one: one.problem[::-1])[:10]
    expected = f"{sum(one.steps == (0,) for one in sample) / 10:.1%} ("
    assert f"| 10 | 0 | {expected}" in capsys.readouterr().out
    assert expected in scoring.accuracy_note(endpoint, 1)
    assert "unmeasured" in scoring.accuracy_note(endpoint.model_copy(update={"model": "other"}), 1)
