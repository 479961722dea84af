"""The cards, from tables whose truth is known."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import synthetic

import brittlemap as bm
from brittlemap.report import findings
from brittlemap.report.cards import as_markdown, as_text

QUOTE = "A sentence of the data."


def made(models=("alpha",), weak="percent", problems=120):
    return bm.load_traces(pd.DataFrame(synthetic.traces(problems, models, weak)))


@pytest.fixture(scope="module")
def traces():
    return made()


@pytest.fixture
def report(tmp_path):
    """`report(traces, **tables)` is a run with findings. Its modes are the questions' verbs."""

    def write(traces, change=lambda modes: modes, **tables):
        words = ["keeps", "loses", "shares", "fills", "gets"]
        hypotheses = {word: traces["question"].str.contains(word) for word in words}
        judged = bm.judge(traces, hypotheses, permutations=199)
        modes = judged.assign(mode_id=judged["label"].map(words.index), kind="operation")
        run = bm.Run(tmp_path)
        run.study = bm.load_study("demo")
        run.note("traces", models=sorted(set(traces["model"])), common_problems=3)
        run.note("analysis", power=judged.attrs["power"])
        stored = {
            "traces": traces,
            "rejected": pd.DataFrame(columns=["model", "kind"]),
            "diagnoses": traces.query("cause == 'reasoning'")[[]].assign(category="Slip"),
            "causes": bm.causes(traces),
            "by_skill": bm.by_skill(traces),
            "disputes": bm.tables.disputes(traces).data,
            "tree": pd.DataFrame({"examples": [[QUOTE]] * len(words)}),
            "modes": change(modes.assign(examples=[[QUOTE, QUOTE]] * len(modes))),
        }
        for name, table in (stored | tables).items():
            run.save(name, table)
        findings.write(run)
        return run

    return write


def of_kind(run, kind):
    return [card for card in run.cards if card.kind == kind]


def test_a_card_carries_the_numbers_examples_and_caveats_of_its_finding(report, traces):
    run = report(traces)
    (card,) = [card for card in of_kind(run, "mode") if card.verdict == "brittle"]
    weak = traces[traces["question"].str.contains("keeps")]
    assert (card.topic, card.model, card.mode_id) == ("trace", "alpha", 0)
    assert (card.rate, card.baseline) == pytest.approx((weak.correct.mean(), traces.correct.mean()))
    assert card.failure_share == pytest.approx((~weak.correct).sum() / (~traces.correct).sum())
    assert f"{card.rate:.0%}" in card.evidence and card.examples == [QUOTE]
    assert len(card.caveats) == 2  # of length, and of tasks
    for text in (as_text(run.cards), run.path("findings.md").read_text(encoding="utf-8")):
        assert all(part in text for part in [card.headline, QUOTE, card.advice, *card.caveats])
    assert QUOTE not in as_markdown(run, quotes=False)


def test_cards_follow_the_ranks_and_the_rest_are_counted(report, traces):
    def ranked(modes):
        found = {"reported": True, "verdict": "brittle", "task": "", "basis": ""}
        return modes.assign(**found, rank=[4, 2, 1, 5, 3])

    run = report(traces, ranked)
    assert [card.mode_id for card in of_kind(run, "mode")] == [2, 1, 4]
    assert "2" in of_kind(run, "more")[0].headline
    restating = report(traces, lambda modes: ranked(modes).assign(task="restates a task"))
    assert [card.mode_id for card in of_kind(restating, "mode")] == [2]
    kinds = ["step", "wording", "wording", "notation", "wording"]
    wordy = report(traces, lambda modes: ranked(modes).assign(kind=kinds))
    assert [card.mode_id for card in of_kind(wordy, "mode")] == [2, 0, 3]


@pytest.mark.parametrize(
    "reading",
    [
        {"length": "hard because long", "length_share": 0.8},
        {"task": "restates a task", "task_names": "percent"},
        {"within": "worse on the same problem", "basis": "within problems"},
        {"within": "only marks the problems"},
    ],
)
def test_each_reading_has_its_own_advice(report, traces, reading):
    samples = {"within_effect": -0.2, "within_low": -0.3, "within_high": 0, "p_within_problem": 0.5}
    plain = of_kind(report(traces, lambda modes: modes.assign(**samples)), "mode")[0]
    run = report(traces, lambda modes: modes.assign(**samples, **reading))
    card = of_kind(run, "mode")[0]
    assert "" != card.advice != plain.advice and len(card.caveats) == 3
    assert len(of_kind(run, "tasks")) == ("task" in reading)


def test_the_report_opens_with_the_costliest_cause_that_is_not_reasoning(report, traces):
    def looping(count):
        changed, loop = traces.copy(), (False, "loop", "repeats itself")
        changed.loc[: count - 1, ["correct", "cause", "cause_detail"]] = loop
        return report(changed)

    first, cause, *_ = looping(30).cards
    assert (first.kind, first.cause) == ("fix_first", "loop") and "25.0" in first.headline
    assert (cause.cause, len(cause.examples)) == ("loop", 2)
    assert looping(3).cards[0].kind == "accuracy"


def test_replies_that_cannot_be_graded_stand_beside_the_accuracy(report, traces):
    rejected = pd.DataFrame({"model": "alpha", "kind": ["unknown"] * 30 + ["unusable"] * 7})
    first, second, *_ = report(traces, rejected=rejected).cards
    right = traces["correct"].sum()
    for number in ("30", f"{right / 150:.1%}", f"{(right + 30) / 150:.1%}"):
        assert number in first.evidence
    assert second.kind == "unusable" and second.headline.startswith("7 ")


def test_agreement_with_the_logs_grades_is_counted(report, traces):
    ours = traces["correct"].astype("boolean").mask(traces.index < 20)
    graded = traces.assign(our_correct=ours, log_correct=traces["correct"] ^ (traces.index >= 117))
    (card,) = of_kind(report(graded), "grades")
    assert "97 of 100" in card.headline and " 3 " in card.evidence and " 20 " in card.evidence


def test_with_nothing_to_find_it_says_what_could_have_been(report):
    run = report(made(weak="nothing"))
    (card,) = of_kind(run, "quiet")
    assert card.evidence == run.notes("analysis")["power"]["alpha"]["statement"]
    assert not of_kind(run, "mode")


def test_models_that_share_a_finding_share_its_card(report):
    run = report(made(("alpha", "beta")))
    (card,) = [card for card in of_kind(run, "mode") if card.verdict == "brittle"]
    assert "alpha" in card.evidence and "beta" in card.evidence
    assert len(of_kind(run, "not_compared")) == 1


def test_many_models_are_reported_by_their_comparison(report):
    numbers = dict.fromkeys(["correct_rate", "baseline", "others_rate", "p_adjusted"], 0.25)
    numbers |= dict.fromkeys(["expected_rate", "length", "task"], np.nan)
    weaknesses = pd.DataFrame(
        {"scope": ["shared", "own"], "model": ["all", "d"], "mode_id": [0, 1]}
    )
    weaknesses = weaknesses.assign(**numbers, kind="problem", label="sums", p_floor=0.001)
    run = report(
        made(tuple("abcd"), problems=60),
        weaknesses=weaknesses.assign(n_models=3, n_problems=9, holds_without_doubtful=True),
        differences=pd.DataFrame({"p": [1.0] * 6}),
        doubtful_gold=pd.DataFrame({"problem_id": ["p1"]}),
    )
    carded = [(card.kind, card.model, card.mode_id) for card in run.cards if card.rate]
    assert carded == [("shared", None, 0), ("own_weakness", "d", 1)]
    assert len(of_kind(run, "doubtful_gold")) == 1


def test_a_cluster_that_holds_most_sentences_is_said_on_the_clusters_card(report, traces):
    clusters = pd.DataFrame({"sentences": [96, 2], "problems": 2, "starred": [True, False]})
    run = report(traces, cluster_rates=clusters, sentences=pd.DataFrame({"step": range(100)}))
    assert "96%" in of_kind(run, "clusters")[0].evidence


def test_a_users_text_is_never_a_template_or_a_paragraph(report, traces):
    plain = of_kind(report(traces), "mode")[0]
    label = "{{ 6 * 7 }} {% if %}\n\n<b>\x1b[2J"
    run = report(traces, lambda modes: modes.assign(label=label))
    card = of_kind(run, "mode")[0]
    assert card.headline == plain.headline.replace("keeps", " ".join(label.split()))
    assert asdict(card) | {"headline": plain.headline} == asdict(plain)
    assert "\x1b" not in as_text(run.cards) and "<b>" not in as_markdown(run)
