"""The walkthrough runs, and its outputs teach what its prose says that they will."""

import re

import nbformat
import pytest

from brittlemap.core.files import ROOT
from brittlemap.pipeline.kernel import Kernel

NOTEBOOK = ROOT / "notebooks" / "00_walkthrough.ipynb"


@pytest.fixture(scope="module")
def outputs(private_home):
    """Each code cell's outputs, by the cell's id."""
    with Kernel() as kernel:
        executed = kernel.execute(NOTEBOOK, {})
    return {cell.id: cell.get("outputs") for cell in nbformat.reads(executed, 4).cells}


def printed(cell):
    return "".join(output.text for output in cell if output.get("name") == "stdout")


def table(cell):
    """The rows of the table that a cell shows, without their headings."""
    rows = re.findall(r"<tr>(.*?)</tr>", cell[-1].data["text/html"], re.S)
    return [cells for row in rows if (cells := re.findall(r"<td[^>]*>(.*?)</td>", row))]


def numbers(text):
    return [float(found.replace(",", "")) for found in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


def test_the_analyst_marks_a_step_of_the_trace_shown(outputs):
    step = re.match(r"Step (\d+), \w+ \w+\. \S", printed(outputs["error"]))[1]
    assert f"step {step}: " in printed(outputs["trace"])


def test_the_story_counts_for_more_than_the_operation(outputs):
    itself, same_story, same_operation, neither = map(float, table(outputs["similarity"])[0])
    assert itself > same_story > same_operation > neither


def test_the_suspect_cluster_has_far_fewer_traces_than_sentences(outputs):
    cell = outputs["witnesses"]
    traces = set(re.findall(r"demo-\d+", cell[-1].data["text/html"]))
    assert 0 < 2 * len(traces) < len(table(cell))


def test_eleven_sentences_of_one_trace_fail_as_often_as_one_trace(outputs):
    apart, _, together, shuffles = numbers(printed(outputs["toy"]))
    assert apart == 0
    assert together / shuffles == pytest.approx(0.151, abs=0.015)
    assert printed(outputs["eleven"]).endswith("p = 0.15\n")


def test_false_alarms_grow_with_what_is_shuffled_together(outputs):
    sentences, traces, templates = (numbers(row[1])[0] for row in table(outputs["alarms"]))
    assert sentences <= 9 and 20 < traces < templates
    assert "image/png" in outputs["picture"][-1].data


def test_the_repair_finds_a_weakness_and_keeps_its_promise(outputs):
    assert "brittle" in [row[0] for row in table(outputs["table3"])]
    paper, repaired = numbers(printed(outputs["repaired"]))
    assert paper > 90 and repaired <= 9  # 5%, plus three standard errors of 300 shuffles


def test_the_solutions_answer_their_exercises(outputs):
    assert numbers(printed(outputs["solution-1"])) == [2, 5]

    by_template, by_problem = numbers(printed(outputs["solution-2"]))
    assert by_template <= 9 and by_problem > 30

    verdict, counts = printed(outputs["solution-3"]).splitlines()
    planted, in_mode, both = numbers(counts)
    assert verdict.endswith("brittle.")
    assert 2 * both / (planted + in_mode) > 0.7
