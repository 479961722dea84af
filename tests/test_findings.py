"""The cards, from tables whose truth is known."""

import re
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import synthetic

import brittlemap as bm
from brittlemap.report import findings
from brittlemap.report.cards import as_markdown, as_text

WORDS = ["keeps", "loses", "shares", "fills", "gets"]


def made(models=("alpha",), weak="percent", problems=120):
    return bm.load_traces(pd.DataFrame(synthetic.traces(problems, models, weak)))


@pytest.fixture(scope="module")
def traces():
    return made()


@pytest.fixture
def report(tmp_path):
    """`report(traces, **tables)` is a run with findings. Its modes are the questions' verbs."""

    def write(traces, change=lambda modes: modes, **tables):
        hypotheses = {word: traces["question"].str.contains(word) for word in WORDS}
        mistakes = tables.get("mistakes")
        judged = bm.judge(traces, hypotheses, mistakes=mistakes, permutations=199)
        modes = judged.assign(mode_id=judged["label"].map(WORDS.index), kind="operation")
        rows, ids = np.nonzero(np.column_stack(list(hypotheses.values())))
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
            "sentences": traces[["model", "trace_id"]].assign(text=traces["question"], step=0),
            "sentence_modes": pd.DataFrame({"sentence": rows, "mode_id": ids}),
            "members": traces.iloc[rows][["model", "trace_id"]].assign(mode_id=ids),
            "modes": change(modes),
        }
        for name, table in (stored | tables).items():
            run.save(name, table)
        findings.write(run)
        return run

    return write


def of_kind(run, kind):
    return [card for card in run.cards if card.kind == kind]


@pytest.mark.parametrize("kind", ["operation", "problem"])
def test_a_card_has_its_findings_numbers_one_p_value_and_quotes_failures(report, traces, kind):
    run = report(traces, lambda modes: modes.assign(kind=kind))
    (card,) = of_kind(run, "mode")
    weak = traces[traces["question"].str.contains("keeps")]
    assert (card.model, card.mode_id, card.verdict) == ("alpha", 0, "brittle")
    assert (card.rate, card.baseline) == pytest.approx((weak.correct.mean(), traces.correct.mean()))
    assert card.failure_share == pytest.approx((~weak.correct).sum() / (~traces.correct).sum())
    for share in (card.rate, card.failure_share, weak.correct.sum() / traces.correct.sum()):
        assert f"{share:.0%}" in card.evidence
    assert len(card.examples) == 2 and set(card.examples) <= set(weak.question[~weak.correct])
    assert len(re.findall(r"\bp [=≤<]", card.evidence + card.footnote)) == 1
    for text in (as_text(run.cards), run.path("findings.md").read_text(encoding="utf-8")):
        assert all(part in text for part in [card.headline, card.advice, *card.caveats])
    assert card.examples[0] in as_text(run.cards)
    assert card.examples[0][:20] not in as_markdown(run, quotes=False)


def test_a_card_neither_counts_nor_quotes_a_slip_in_a_right_plan(report, traces):
    found = bm.mistakes(traces).query("primary")
    weak = traces[traces["question"].str.contains("keeps") & ~traces["correct"]]
    plain = of_kind(report(traces), "mode")[0]
    slips = weak[weak["question"].isin(plain.examples)]
    found = found.assign(mended=found["trace_id"].isin(slips["trace_id"]))
    (card,) = of_kind(report(traces, mistakes=found), "mode")
    assert card.rate > plain.rate and not set(card.examples) & set(slips["question"])
    assert "arithmetic" in card.evidence and "arithmetic" not in plain.evidence


def test_an_operation_quotes_sentences_that_do_what_most_of_its_own_do(report, traces):
    plain = of_kind(report(traces), "mode")[0]
    own = traces["question"][traces["question"].str.contains("keeps")]
    usual = own.index[~own.isin(plain.examples)]
    holds = pd.DataFrame({"sentence": [*own.index, *usual]})
    holds["mode_id"] = [0] * len(own) + [9] * len(usual)
    (card,) = of_kind(report(traces, sentence_modes=holds), "mode")
    assert len(card.examples) == 2 and set(card.examples) <= set(own[usual])


def ranked(modes):
    found = {"reported": True, "verdict": "brittle", "task": "", "basis": "", "length": ""}
    return modes.assign(**found, rank=[4, 2, 1, 5, 3], high=0.9)


@pytest.mark.parametrize(
    ("third", "carded"),
    [
        ({}, [2, 1, 4]),
        ({"measure": "length"}, [1, 4, 0]),
        ({"length": "hard because long"}, [1, 4, 0]),
        ({"task": "restates a task"}, [1, 4, 0]),
        ({"ambiguous": True}, [1, 4, 0]),
        ({"ambiguous": True, "high": 0.1}, [2, 1, 4]),
        ({"verdict": "robust"}, [1, 4, 0]),
    ],
)
def test_cards_follow_the_ranks_of_the_findings_that_say_something(report, traces, third, carded):
    def change(modes):
        modes = ranked(modes)
        for name, value in third.items():
            modes.loc[2, name] = value
        return modes

    run = report(traces, change)
    assert [card.mode_id for card in of_kind(run, "mode")] == carded
    assert of_kind(run, "more")[0].headline.startswith("2 ")


@pytest.mark.parametrize(
    ("interval", "is_advised"),
    [
        ({"expected_high": 0.4}, True),
        ({"expected_high": 0.51}, False),
        ({"held_out_rate": 0.3, "held_out_high": 0.4}, True),
        ({"held_out_rate": 0.3, "held_out_high": 0.6, "expected_high": 0.4}, False),
    ],
)
def test_advice_needs_an_interval_below_the_baseline(report, traces, interval, is_advised):
    facts = {"kind": "problem", "baseline": 0.5, "held_out_baseline": 0.5, "held_out_problems": 9}
    (card,) = of_kind(report(traces, lambda modes: modes.assign(**facts, **interval)), "mode")
    assert bool(card.advice) == is_advised


@pytest.mark.parametrize(
    "reading",
    [
        {"within": "worse on the same problem", "basis": "within problems"},
        {"within": "only marks the problems"},
    ],
)
def test_each_reading_of_samples_has_its_own_advice(report, traces, reading):
    samples = {"within_effect": -0.2, "within_low": -0.3, "within_high": 0, "p_within_problem": 0.5}
    plain = of_kind(report(traces, lambda modes: modes.assign(**samples)), "mode")[0]
    card = of_kind(report(traces, lambda modes: modes.assign(**samples, **reading)), "mode")[0]
    assert "" != card.advice != plain.advice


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
    numbers |= dict.fromkeys(["expected_rate", "expected_high", "length", "task"], np.nan)
    weaknesses = pd.DataFrame(
        {"scope": ["shared", "own"], "model": ["all", "d"], "mode_id": [0, 1]}
    )
    weaknesses = weaknesses.assign(**numbers, kind="problem", label="sums", p_floor=0.001)
    run = report(
        made(tuple("abcd"), problems=60),
        weaknesses=weaknesses.assign(n_models=3, n_problems=9, holds_without_doubtful=True),
        differences=pd.DataFrame({"p": [1.0] * 6}),
    )
    carded = [(card.kind, card.model, card.mode_id) for card in run.cards if card.rate]
    assert carded == [("shared", None, 0), ("own_weakness", "d", 1)]


def test_a_cluster_that_holds_most_sentences_is_said_on_the_clusters_card(report, traces):
    clusters = pd.DataFrame({"sentences": [96, 2], "problems": 2, "starred": [True, False]})
    run = report(traces, cluster_rates=clusters, change=lambda modes: modes.assign(reported=False))
    assert "80%" in of_kind(run, "clusters")[0].evidence


def test_a_users_text_is_never_a_template_or_a_paragraph(report, traces):
    plain = of_kind(report(traces), "mode")[0]
    label = "{{ 6 * 7 }} {% if %}\n\n<b>\x1b[2J"
    run = report(traces, lambda modes: modes.assign(label=label))
    card = of_kind(run, "mode")[0]
    assert card.headline == plain.headline.replace("keeps", " ".join(label.split()))
    assert asdict(card) | {"headline": plain.headline} == asdict(plain)
    assert "\x1b" not in as_text(run.cards) and "<b>" not in as_markdown(run)
