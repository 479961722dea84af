"""Each kind of mode of the sentences."""

import numpy as np
import pandas as pd
import pytest
import synthetic
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import HashingVectorizer

import brittlemap as bm
from brittlemap.text.words import canonical, tokenise

letters = HashingVectorizer(n_features=64, analyzer="char_wb", ngram_range=(2, 3))


def hashed(texts):
    return letters.transform(texts).toarray()


def made(steps, **columns):
    """Traces of one model, each of its own problem."""
    ids = [f"{n:04}" for n in range(len(steps))]
    given = {"model": "m", "question": [f"Problem {n}?" for n in ids], "steps": steps} | columns
    return pd.DataFrame({"trace_id": ids, "problem_id": ids} | given)


def rows_by_label(texts, kind, min_problems=2, **columns):
    """The modes of one kind among traces of one sentence each, with the sentences of each."""
    traces = made([[text] for text in texts], **columns)
    modes = bm.find_modes(traces, min_problems=min_problems)
    holds, table = modes.place(traces).holds.toarray(), modes.table.query("kind == @kind")
    return {
        mode.label: np.flatnonzero(holds[:, mode.mode_id]).tolist() for mode in table.itertuples()
    }


@pytest.mark.parametrize(
    ("plain", "latex"),
    [
        ("3 * 4 apples = 12", r"\( 3 \times 4 \text{ apples} = \boxed{12} \)"),
        ("1/2 of $1,200", r"\frac{1}{2} of \$1{,}200"),
        ("x / 4 <= 20%", r"$\frac{x}{4} \le 20\%$"),
        ("5 x 6 miles per hour", "**5 × 6** miles/hour"),
    ],
)
def test_plain_text_and_latex_give_the_same_tokens(plain, latex):
    assert list(map(canonical, tokenise(plain))) == list(map(canonical, tokenise(latex)))


SHAPES = [  # a sentence, a mode that it is in, and one that it is not in
    ("12/4 = 3 each", "dividing", "working with a fraction"),
    ("3/4 of 80 is 60", "working with a fraction", "dividing"),
    ("2 pens + 3 cups + 4 hats = 9", "adding repeatedly (a + b + c)", "multiplying"),
    ("2 + 3 = 5, and 4 * 6 = 24", "multiplying", "mixing operations in one expression"),
    ("3 (red) + 4 (blue) = 7", "adding", "calculating with brackets"),
    ("2 * (3 + 4) = 14", "calculating with brackets", "subtracting"),
    ("2x + 1 = 7", "writing an equation with an unknown", "multiplying"),
    ("a 10-minute, well-known walk costs $2 + $1", "working with money", "subtracting"),
    ("9 - 2 * 3 = 3", "mixing operations in one expression", "calculating with brackets"),
    ("9 - 2 = 7", "subtracting", "adding"),
    ("y = 5", "working with an unknown", "writing an equation with an unknown"),
    ("2 * 3 + 4 = 10", "multiplying", "calculating with brackets"),
]


def test_notation_reads_the_shape_of_a_calculation():
    found = rows_by_label([text for text, *_ in SHAPES] * 2 + ["Done."] * 20, "notation")
    for row, (text, has, lacks) in enumerate(SHAPES):
        assert row in found[has] and row not in found[lacks], text


def test_the_story_goes_and_the_method_stays():
    things = ["plums", "kites"] * 40
    steps = [[f"So the remaining {x} of Zed are 9 - 2 = 7.", f"Zed has 9 {x}."] for x in things]
    traces = made(steps, question=[f"Zed has {n} {x}." for n, x in enumerate(things)])
    leaf = bm.find_modes(traces).place(traces).leaf
    assert len(set(leaf[::2])) == len(set(leaf[1::2])) == 1 and leaf[0] != leaf[1]


@settings(max_examples=15)
@given(
    st.lists(
        st.text(st.sampled_from(list("ab x12.,/$%\\{}=+-*()é²٣'")) | st.characters(codec="utf-8")),
        max_size=6,
    )
)
def test_any_text_gives_a_tree_that_holds_every_sentence(texts):
    traces = made([[text] for text in texts], question=texts, reference=texts)
    placed = bm.find_modes(traces).place(traces)
    assert placed.holds.toarray()[np.arange(len(placed.leaf)), placed.leaf].all()


@pytest.fixture(scope="module")
def grown():
    traces = bm.load_traces(pd.DataFrame(synthetic.traces(100, models=["m"])))
    modes = bm.find_modes(traces)
    return modes.table.query("kind != 'problem'"), modes.place(traces)


def test_a_hundred_traces_give_nested_modes_that_span_many_problems(grown):
    nodes, placed = grown
    holds, texts = placed.holds.toarray(), placed.sentences["text"]
    assert nodes[nodes["is_leaf"]].groupby("kind")["n_problems"].median().min() >= 20
    assert nodes["label"].is_unique
    for node in nodes.dropna(subset="parent_id").itertuples():
        assert (holds[:, node.parent_id] >= holds[:, node.mode_id]).all()
        assert node.examples and set(node.examples) <= set(texts[holds[:, node.mode_id]])


@pytest.mark.parametrize("opening", ["Adding", "The remaining", "Split"])
def test_leaves_are_operations_and_not_stories(grown, opening):
    placed = grown[1]
    chosen = placed.sentences["text"].str.startswith(opening)
    assert (np.isin(placed.leaf, placed.leaf[chosen]) == chosen).all()


def test_with_several_models_a_cue_spans_the_problems_on_which_they_agree():
    steps = [["1 + 1 = 2"]] * 5 + [["2 * 1 = 2"]] * 15
    traces = made(steps, model=list("ab" * 10), problem_id=np.repeat(list("pqrstuvwxy"), 2))
    table = bm.find_modes(traces).table.set_index("label")
    assert table.loc["adding", ["n_sentences", "n_problems"]].tolist() == [5, 2]


def test_a_habit_of_one_model_alone_is_a_mode():
    texts = ["It ends in a TypeError."] * 6 + ["It ends well."] * 34
    columns = {"model": np.repeat(["a", "b"], 20), "problem_id": [f"p{n}" for n in range(20)] * 2}
    assert [0, 1, 2, 3, 4, 5] in rows_by_label(texts, "wording", 20, **columns).values()
    assert tokenise("a TypeError") == ["a", "Type", "Error"]


def test_a_label_owns_up_to_the_words_that_a_stem_joins():
    texts = ["Combining helps.", "Six combinations remain.", "It costs 4.", "The cost is 2."] * 5
    found = rows_by_label(texts + ["Nothing."] * 10, "wording", 4)
    assert {"mentioning “combinations/combining”", "mentioning “cost”"} <= set(found)


def test_a_conversion_factor_is_a_mode_even_if_the_number_is_common_in_other_roles():
    converting = [(f"It takes {n} * 60 = {60 * n} minutes.", f"{n} hours?") for n in (3, 4, 5)]
    converting += [("That is 420/60 = 7 hours.", "420 minutes?")]
    adding = [(f"He has 60 + {n} = {60 + n}.", f"60 and {n}?") for n in range(11, 31)]
    asked = [(f"She buys {n} * 45 = {45 * n}.", f"{n} boxes of 45?") for n in range(31, 41)]
    texts, questions = zip(*converting, *adding, *asked, strict=True)
    found = rows_by_label(texts, "notation", question=questions)
    assert found["multiplying or dividing by 60"] == [0, 1, 2, 3]
    assert "multiplying by 45" not in found


def test_a_hexadecimal_number_holds_no_unknown():
    assert [canonical(token)[1] for token in tokenise("0xf0de + 0x2")] == [
        "number",
        "symbol",
        "number",
    ]


def test_a_word_is_ambiguous_unless_its_uses_have_one_setting():
    texts = ["We round it to the nearest ten.", "The round trip is 2 * 9 = 18.", "Round 3 is won."]
    texts += ["The gadget is 8 / 4 = 2.", "That is all.", "So be it.", "It is 1 + 1 = 2."]
    traces = made([[texts[n % 7]] for n in range(140)])
    ambiguous = bm.find_modes(traces).table.set_index("label")["ambiguous"]
    assert ambiguous["mentioning “round”"] and not ambiguous["mentioning “gadget”"]
