"""The manuscript, read back from its PDF."""

import re
import shutil
from dataclasses import asdict

import pandas as pd
import pytest
import typst
from pypdf import PdfReader
from synthetic import HOSTILE

import brittlemap as bm
from brittlemap.core.findings import Finding, Topic
from brittlemap.report import manuscript

MARKUP = '#panic("x") *bold* _it_ $x^2$ @nowhere <label> `raw` // gone \\ #read("run.json") ]'


def squeezed(text):
    """Without the spaces and hyphens, which depend on where lines break."""
    return re.sub(r"[\s\xad-]", "", text).replace("’", "'")


class Paper:
    def __init__(self, run):
        self.pages = PdfReader(run.folder / "paper.pdf").pages
        self.text = squeezed("".join(page.extract_text() for page in self.pages))

    def __contains__(self, text):
        return squeezed(text) in self.text


def rewritten(run):
    manuscript.write(run)
    return Paper(run)


@pytest.fixture(scope="module")
def paper(small_run):
    return Paper(small_run)


@pytest.fixture
def copy(small_run, tmp_path):
    return bm.Run(shutil.copytree(small_run.folder, tmp_path / "run"))


def with_settings(run, **settings):
    run.study = run.study.model_validate(run.study.model_dump() | settings)
    return run


def test_it_opens_with_the_account_has_every_card_and_is_titled_as_the_users_own(small_run, paper):
    assert len(small_run.cards) >= 5
    first_page = squeezed(paper.pages[0].extract_text())
    assert first_page.startswith(squeezed("Where do these 2 models go wrong?"))
    assert squeezed("Data: traces.jsonl.") in first_page
    account = small_run["account"]
    for text in (small_run.cards[0].headline, "Figure 1.", *account["examples"][0]):
        assert squeezed(text) in first_page
    for row in account.itertuples():
        assert f"{row.points:.1f} {row.label}" in paper and row.advice in paper
    assert "Where the lost points go, by task" in paper
    assert "Published" not in paper and "as boxes" not in paper
    for card in (card for card in small_run.cards if card.kind != "breakdown"):
        for text in (card.headline, card.evidence, *card.examples, card.advice, card.footnote):
            assert text in paper
    assert "A study after" not in paper and "differs from the original" not in paper


def test_it_holds_every_row_of_every_table(small_run, paper):
    stored = list((small_run.folder / "notes").glob("table-*.json"))
    assert len(stored) >= 12
    for path in stored:
        # Not of the user's data, empty, and set with its examples.
        if path.stem in ("table-table2_published", "table-disputes", "table-account"):
            continue
        table = small_run.notes(path.stem)
        rows = [row[path.stem == "table-table3" :] for row in table["rows"]]  # its models head rows
        for text in [table["title"], *map(" ".join, rows), *table["notes"]]:
            assert text in paper


def test_it_holds_every_figure_that_shows_something(small_run, paper):
    figures = list((small_run.folder / "figures").glob("*.pdf"))
    if small_run["planted"].empty:
        figures.remove(small_run.folder / "figures" / "planted.pdf")
    assert f"Figure {len(figures)}." in paper
    assert f"Figure {len(figures) + 1}." not in paper
    for path in figures:
        assert PdfReader(path).pages[0].extract_text() in paper


def test_the_method_has_the_run_s_own_counts_and_settings(small_run, paper):
    assert "240 traces on 120 problems" in paper
    assert f"The steps hold {len(small_run['sentences']):,} sentences" in paper
    assert f"It finds {len(small_run['clusters'])} clusters" in paper
    assert "between whole units 999 times" in paper
    assert "the analyst is a program" in paper
    assert "Systematic Diagnosis of Brittle Reasoning" in paper


def test_the_tally_of_claims_follows_the_table(copy):
    copy.save("claims", pd.DataFrame({"verdict": ["supported", "supported", "too little data"]}))
    model = copy.notes("validation")["model"]
    tally = (
        f"Of the paper's 3 claims, the traces of {model} support 2, do not support 0, and cannot"
    )
    assert tally in rewritten(copy)


@pytest.mark.parametrize("text", [HOSTILE, MARKUP])
def test_the_run_s_text_stays_text(copy, text):
    table = copy.notes("table-table2")
    table["rows"][0][table["header"].index("Label")] = f"cell {text}"
    copy.note("table-table2", **table | {"notes": [f"note {text}"]})
    card = Finding(Topic.TRACE, f"label {text}", f"rest {text}", [f"quote {text}"])
    copy.note("findings", cards=[asdict(card)])
    copy.note("traces", **copy.notes("traces") | {"models": [f"model {text}"]})
    found = rewritten(with_settings(copy, data=f"data {text}"))
    for place in ("cell", "note", "label", "rest", "quote", "model", "data"):
        assert f"{place} {text}" in found


def test_a_quotation_loses_its_latex_where_that_changes_no_meaning(copy):
    kept = [r"Take $\begin{pmatrix} 1 & 2 \end{pmatrix}$.", r"It is $5 \times 2, or $10."]
    quotes = [r"So $\frac{1}{2} \le x^{n+1}$ and \(y \ne \pi\).", *kept]
    copy.note("findings", cards=[asdict(Finding(Topic.TRACE, "label", examples=quotes))])
    found = rewritten(copy)
    assert all(quote in found for quote in ["So 1/2 ≤ x^(n+1) and y ≠ π.", *kept])


def test_characters_that_no_font_has_are_warned_of(copy, capsys, monkeypatch):
    compile_ = typst.compile
    monkeypatch.setattr(
        typst, "compile", lambda *a, **k: compile_(*a, **k | {"ignore_system_fonts": True})
    )
    assert "appear as boxes" in rewritten(with_settings(copy, data="数学题"))
    assert "paper.pdf shows boxes" in capsys.readouterr().err


def test_a_long_table_3_runs_over_pages_with_each_mode_under_its_model(copy):
    table = copy.notes("table-table3")
    filler = ["1"] * (len(table["header"]) - 2)
    rows = [[f"model/{n % 3}/", f"mode/{n}/", *filler] for n in range(90)]
    copy.note("table-table3", **table | {"rows": rows})
    found = rewritten(copy)
    placed = []
    for kind, number in re.findall(r"(model?)/(\d+)/", found.text):
        if kind == "model":
            model = int(number)
        else:
            placed.append((model, int(number)))
    assert placed == sorted((n % 3, n) for n in range(90))
    assert found.text.count(squeezed(" ".join(table["header"][1:]))) >= 2


def test_a_long_list_is_cut_and_says_so(copy):
    rows = [[f"question/{n}/", "1", "2", "3 of 3"] for n in range(90)]
    copy.note("table-doubtful_gold", **copy.notes("table-doubtful_gold") | {"rows": rows})
    found = rewritten(copy)
    assert "question/9/" in found
    assert "question/10/" not in found
    assert "The first 10 of 90 rows; doubtful_gold.csv has them all." in found


def test_a_run_with_nothing_to_find_says_so_and_draws_nothing(tmp_path):
    rows = (f"What is {n} + 1?,It is {n} + 1 = {n + 1}.,{n + 1}\n" for n in range(4))
    (tmp_path / "easy.csv").write_text("question,response,gold\n" + "".join(rows))
    found = Paper(bm.run(tmp_path / "easy.csv", tmp_path / "run"))
    assert "No trace failed" in found
    assert "finds no clusters" in found
    assert "With 4 independent units" in found
    for absent in ("Figure 1", "The models compared", "The paper's claims", "analyst can be wrong"):
        assert absent not in found


def test_the_differences_follow_the_study(copy):
    original = bm.load_study("original").model_dump()
    traces = copy["traces"].sample(1000, replace=True, random_state=0)
    copy.save("traces", traces.assign(problem_id=[str(n) for n in range(1000)]))
    copy.note("traces", **copy.notes("traces") | {"models": ["gpt-3.5-turbo-1106"]})
    found = rewritten(with_settings(copy, **original))
    assert "This run has the paper's data set, number of problems and models." in found
    assert "the analyst is a language model, gpt-4o-mini" in found and "1,000 traces" in found

    warmer = {"model": "gpt-3.5-turbo-1106", "temperature": 0.7}
    found = rewritten(with_settings(copy, generator=warmer, analyst=None))
    assert "differs from the original in its generator and analyst, so" in found
    assert "gpt-3.5-turbo-1106 (temperature 0.7)" in found


def test_the_limits_follow_the_traces(copy, paper):
    traces = copy["traces"].assign(group="one family")
    unfinished = traces.index[traces["correct"]][:3]
    traces.loc[unfinished, ["correct", "cause", "reference"]] = False, "unfinished", ""
    copy.save("traces", traces)
    copy.save("diagnoses", copy["diagnoses"].assign(step=pd.Series([0, 1], dtype="Int64")))
    found = rewritten(copy)
    assert "taken as independent" in paper and "taken as independent" not in found
    for limit in ("names a step in 2 of", "without the 3 traces that", "For 3 of 240 traces"):
        assert limit in found and limit not in paper


@pytest.mark.parametrize("asked", [True, False])
def test_validation_is_advised_only_when_it_is_not_set(copy, asked):
    without = [name for name in copy.files() if name != "notes/table-validation.json"]
    copy.files = lambda: without
    found = rewritten(with_settings(copy, validation=asked))
    assert "were not validated" in found and ("validation = true" in found) is not asked


def test_the_same_run_gives_the_same_bytes_anywhere(small_run, copy):
    manuscript.write(copy)
    assert (copy.folder / "paper.pdf").read_bytes() == (small_run.folder / "paper.pdf").read_bytes()


def test_a_damaged_figure_gets_a_message_and_spares_the_last_paper(copy):
    before = (copy.folder / "paper.pdf").read_bytes()
    (copy.folder / "figures" / "map.pdf").write_bytes(b"not a PDF")
    with pytest.raises(bm.BrittlemapError, match="Cannot typeset paper.pdf"):
        manuscript.write(copy)
    assert (copy.folder / "paper.pdf").read_bytes() == before
