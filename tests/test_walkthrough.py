"""The walkthrough runs, and its outputs teach what its prose says that they will."""

import re

import nbformat
import pytest
from nbformat.v4 import new_code_cell

from brittlemap.core.files import ROOT
from brittlemap.pipeline.kernel import Kernel

NOTEBOOK = ROOT / "notebooks" / "00_walkthrough.ipynb"
SOLUTIONS = [f"solution-{number}" for number in range(1, 5)]
SPOIL = """
for _name in get_ipython().run_line_magic("who_ls", ""):
    if type(globals()[_name]).__name__ == "DataFrame":
        globals()[_name].drop(columns=globals()[_name].columns, inplace=True)
    globals()[_name] = None
assert bm is traces is rng is None
"""


@pytest.fixture(scope="module")
def outputs(private_home, tmp_path_factory):
    """Each code cell's outputs, by the cell's id. After the lesson the solutions run again, last
    first, each after every variable has been spoilt."""
    notebook = nbformat.read(NOTEBOOK, 4)
    for cell in [cell for cell in reversed(notebook.cells) if cell.id in SOLUTIONS]:
        notebook.cells += [new_code_cell(SPOIL), new_code_cell(cell.source, id=f"{cell.id}-again")]
    nbformat.write(notebook, path := tmp_path_factory.mktemp("walkthrough") / NOTEBOOK.name)
    with Kernel() as kernel:
        executed = kernel.execute(path, {})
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


def test_a_calculator_rescues_only_the_reply_whose_plan_was_right(outputs):
    rows = table(outputs["eggs"])
    assert [row[0] for row in rows] == ["B", "C", "D"]
    assert [row[-1] for row in rows] == ["True", "False", "False"]
    assert rows[-1][1] == "Not explained" != rows[1][1]


def test_the_account_adds_up_and_has_the_kinds_of_row_that_the_lesson_names(outputs):
    accuracy, lost, with_calculator = numbers(printed(outputs["account"]))
    assert accuracy + lost == pytest.approx(100, abs=0.1) and accuracy < with_calculator
    assert "image/png" in outputs["account"][-1].data
    known = {row[2]: row[3] for row in table(outputs["remedies"])}
    assert known["Off by one"].startswith("pattern") and "checked" in known.values()
    assert float(table(outputs["remedies"])[-1][0]) > lost / 3  # many are not explained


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
    assert "0 of 11 correct" in printed(outputs["eleven"])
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
    real, shuffled = printed(outputs["solution-1"]).splitlines()
    assert real.endswith("reported: Off by one.") and shuffled.endswith("reported: none.")
    assert 0 < 3 * numbers(shuffled)[0] < numbers(real)[0]

    assert numbers(printed(outputs["solution-2"])) == [2, 5]

    by_template, by_problem = numbers(printed(outputs["solution-3"]))
    assert by_template <= 9 and by_problem > 30

    verdict, counts = printed(outputs["solution-4"]).splitlines()
    planted, in_mode, both = numbers(counts)
    assert verdict.endswith("brittle.")
    assert 2 * both / (planted + in_mode) > 0.7


@pytest.mark.parametrize("solution", SOLUTIONS)
def test_a_solution_does_not_depend_on_what_ran_before_it(outputs, solution):
    assert printed(outputs[f"{solution}-again"]) == printed(outputs[solution]) != ""
