"""The cards, the page and the trend of a check."""

from dataclasses import replace

import pandas as pd
import pytest
import synthetic

import brittlemap as bm


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    """The late checkpoint mends percentages, breaks dividing, and often stops short."""
    base, late = (
        bm.load_traces(pd.DataFrame(synthetic.traces(240, ["m"], weak)))
        for weak in ("percent", "divide")
    )
    cut = {"correct": False, "status": "truncated", "cause": "unfinished"}
    late.loc[late.index[::6], list(cut)] = list(cut.values())
    out = tmp_path_factory.mktemp("check")
    return bm.check(base, {"early": base, "<late>": late}, out, permutations=999), out


def test_each_checkpoint_has_its_overall_card_and_its_changes(checked):
    result, out = checked
    assert bm.open_run(out).cards == result.cards
    overall = [(card.model, card.rate) for card in result.cards if card.kind == "change"]
    assert overall == list(zip(result.changes["model"], result.changes["after"], strict=True))
    causes = [(card.model, card.cause) for card in result.cards if card.topic == "cause"]
    assert causes == [("<late>", "unfinished")]
    changed = result.findings.query("reported and change != 'none shown'")
    carded = [(card.model, card.rate) for card in result.cards if card.kind == "mode_change"]
    assert set(carded) >= set(zip(changed["model"], changed["after"], strict=True)) != set()


def test_the_trend_shows_a_regression_before_the_old_weaknesses(checked):
    result, _ = checked
    titles = [" ".join(axes.get_title("left").split()) for axes in result.plot().axes]
    worse = result.findings.query("reported and change == 'worsened'")["label"].iloc[0]
    assert titles[0] == "All shared problems" and titles[1][:40] == worse[:40]
    many = pd.concat(
        result.findings.head(1).assign(label=str(n), verdict="brittle") for n in range(8)
    )
    figure = replace(result, findings=many).plot()
    assert f"{9 - len(figure.axes)} more" in figure.subfigs[0].get_supxlabel()


def test_beside_the_trend_stands_the_last_models_table(checked):
    _, out = checked
    text = (out / "check.html").read_text(encoding="utf-8")
    assert "<img" in text and "<th>&lt;late&gt;</th>" in text and "<late>" not in text
    assert text.count("<td>All shared problems</td>") == 1
    assert str(out.parent) not in text
