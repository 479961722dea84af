"""`bm.tables` and `bm.plots`, and the files that they write."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
import synthetic
from hypothesis import given
from hypothesis import strategies as st

import brittlemap as bm
from brittlemap.core.spreadsheet import csv_text


@pytest.fixture(scope="module")
def traces():
    return bm.load_traces(pd.DataFrame(synthetic.traces(models=("alpha",))))


@pytest.fixture(scope="module")
def judged(traces):
    return bm.judge(traces, {"keeping": traces["question"].str.contains("keeps")}, permutations=199)


@pytest.fixture
def run(tmp_path):
    run = bm.Run(tmp_path)
    run.study = bm.load_study("demo")
    run.note("traces", models=["alpha"])
    return run


def test_replies_that_cannot_be_graded_widen_the_accuracy_to_a_range(traces):
    rejected = [("alpha", "unknown")] * 30 + [("beta", "unknown"), ("alpha", "unusable")]
    table = bm.tables.accuracy(traces, rejected=pd.DataFrame(rejected, columns=["model", "kind"]))
    right, columns = traces["correct"].sum(), ["ungraded", "accuracy", "lowest", "highest"]
    expected = [[30, right / 120, right / 150, (right + 30) / 150], [1, np.nan, 0, 1]]
    np.testing.assert_allclose(table.data[columns], expected)
    plain = bm.tables.accuracy(traces)
    assert "Range" in table.shown and "Range" not in plain.shown
    assert len(table.notes) == len(plain.notes) + 1


def test_a_right_answer_in_the_wrong_form_is_no_dispute(traces):
    graded = traces.head(3).assign(
        log_correct=[True, False, False], our_correct=True, format_fault=["", "no tag", ""]
    )
    assert bm.tables.disputes(graded).data["trace_id"].tolist() == [graded["trace_id"][2]]


def test_the_papers_counts_stand_only_beside_problems_of_its_kind(traces):
    diagnoses = bm.diagnose(traces)
    alike = traces.assign(reference=traces["reference"] + "\n#### 1")
    assert bm.tables.table1(diagnoses, alike, published=True).data["published_count"].sum() == 151
    assert "Published" not in bm.tables.table1(diagnoses, alike)._repr_html_()
    assert "Published" not in bm.tables.table1(diagnoses, traces, published=True)._repr_html_()


@pytest.mark.parametrize("share", [0.4, 0.9])
def test_table_2_counts_its_rows_and_warns_of_a_cluster_that_holds_most_sentences(traces, share):
    sentences = bm.sentences(traces)
    place = np.arange(len(sentences)) / len(sentences)
    sentences["cluster_id"] = np.select([place < share, place > 0.95], [0, 1], -1)
    clusters = bm.judge_clusters(traces, sentences).assign(label="a cluster", problems=2)
    table = bm.tables.table2(clusters, traces)
    assert (f"{share:.0%} of the sentences" in table.notes[0]) == (share > 0.5)
    above, below = (table.data["side"].eq(side).sum() for side in ("robust", "brittle"))
    assert f"{above} above the baseline and {below} below" in " ".join(table.notes)


def test_a_p_value_at_the_floor_is_a_bound_and_nothing_is_called_held_out(judged):
    table = bm.tables.table3(judged)
    assert table.shown["p"][0] == "≤ 0.005"
    assert "Expected" in table.shown and "held out" not in table._repr_html_().lower()


def test_an_empty_table_3_says_what_could_have_been_detected(traces):
    judged = bm.judge(traces, {"odd": traces.index % 2 == 1}, permutations=99)
    (note,) = bm.tables.table3(judged).notes
    assert judged.attrs["power"]["alpha"]["statement"] in note


def test_the_last_bits_of_a_number_change_no_file(judged, run):
    def saved(noise):
        ties = judged.assign(correct_rate=1 / 128, low=0.0, high=0.4, p_adjusted=0.001953125)
        numbers = ["correct_rate", "high", "score", "p_adjusted"]
        noisy = ties.assign(**ties[numbers] * (1 + noise), low=abs(noise), length_share=noise)
        bm.plots.forest(bm.tables.table3(noisy).save(run).data).save(run)
        names = [
            "table3.csv",
            "table3.md",
            "table3.tex",
            "figures/forest.png",
            "figures/forest.pdf",
        ]
        return {name: run.path(name).read_bytes() for name in names}

    assert saved(1e-15) == saved(-1e-15)


def test_a_plot_is_a_figure_that_says_when_a_font_is_missing(judged, tmp_path, capsys):
    rows = bm.tables.table3(judged).data
    bm.plots.forest(rows).savefig(tmp_path / "plain.png")
    assert "font" not in capsys.readouterr().err
    bm.plots.forest(rows.assign(label="\U00013000")).savefig(tmp_path / "hieroglyph.png")
    assert "no installed font" in capsys.readouterr().err


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(1)", "\t=1", "\r=1", "  =1"])
def test_text_cannot_become_a_formula(text):
    assert list(csv.reader(io.StringIO(csv_text(["a"], [[text]]), newline="")))[1] == [f"'{text}"]


def test_negative_numbers_stay_numbers():
    assert csv_text(["a", "b"], [["-6", -0.5]]) == "a,b\n-6,-0.5\n"


@given(st.lists(st.text('a,"\n\r é', min_size=1).map("x{}".format), min_size=1))
def test_other_text_survives_a_csv(cells):
    assert list(csv.reader(io.StringIO(csv_text(cells, []), newline=""))) == [cells]


def test_text_stays_text_in_latex_markdown_and_html(judged, run):
    label = "\\input{x} 5% & $a_1^# <b>a|b\n\n*c* [d](e) {{ 6 * 7 }}"
    table = bm.tables.table3(judged.assign(label=label)).save(run)
    tex, markdown = (run.path(f"table3.{kind}").read_text() for kind in ("tex", "md"))
    assert r"\textbackslash{}input\{x\} 5\% \& \$a\_1\textasciicircum{}\#" in tex
    assert r"&lt;b&gt;a\|b \*c\* \[d\](e) {{ 6 \* 7 }}" in markdown
    assert "&lt;b&gt;a|b *c*" in table._repr_html_()


def test_an_axis_of_percentages_says_where_its_ticks_are(judged):
    narrow = bm.tables.table3(judged).data.assign(correct_rate=0.1, low=0.01, high=0.18)
    figure = bm.plots.forest(narrow.assign(baseline=0.05, expected_rate=0.1, held_out_rate=0.1))
    figure.draw_without_rendering()
    ticks = figure.axes[0].get_xticklabels()
    shown = [float(tick.get_text().rstrip("%")) for tick in ticks]
    assert shown == pytest.approx([100 * tick.get_position()[0] for tick in ticks])
    assert any(percent % 1 for percent in shown)
