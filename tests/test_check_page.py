"""The cards, the page and the trend of a check."""

import re
from dataclasses import replace
from html import unescape
from urllib.parse import parse_qsl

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


def test_each_checkpoint_has_its_verdict_and_the_last_its_reasons(checked):
    result, out = checked
    assert bm.open_run(out).cards == result.cards
    verdicts = [(card.model, card.rate) for card in result.cards if card.kind == "change"]
    assert dict(verdicts) == pytest.approx(result.changes.set_index("model")["after"].to_dict())
    assert {card.model for card in result.cards if card.kind != "change"} == {"<late>"}
    assert [model["verdict"] for model in result.summary["models"]] == ["none shown", "worsened"]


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


def test_the_page_links_each_broken_problem_to_both_replies(checked):
    result, out = checked
    text = (out / "check.html").read_text(encoding="utf-8")
    assert text.count("<img") == 1 and "&lt;late&gt;" in text and "<late>" not in text
    links = [dict(parse_qsl(unescape(link))) for link in re.findall(r'html#(trace=[^"]+)', text)]
    correct = bm.open_run(out)["traces"].set_index(["model", "trace_id"])["correct"]
    assert len(links) == result.changes["broken"].sum() > 0
    for link in links:
        assert correct[link["of"], link["trace"]] and not correct[link["beside_of"], link["beside"]]
