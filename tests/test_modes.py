from functools import partial

import numpy as np
import pandas as pd
import pytest
import synthetic
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import HashingVectorizer

from brittlemap.embedding.vectors import embed
from brittlemap.modes.notation import find_notation
from brittlemap.modes.sentences import corpus_of
from brittlemap.modes.sentences import sentences as sentences_of
from brittlemap.modes.story import make_corpus, remove_story
from brittlemap.modes.tree import build_tree, describe
from brittlemap.modes.wording import find_wording
from brittlemap.text.words import canonical, tokenise
from brittlemap.traces.load import graded_table

letters = HashingVectorizer(n_features=64, analyzer="char_wb", ngram_range=(2, 3))
hashed = partial(embed, embedder=lambda texts: letters.transform(texts).toarray())


def small_corpus(texts, questions=None):
    return make_corpus(
        pd.Series(texts), pd.Series(questions or [str(n) for n in range(len(texts))])
    )


def cues(text):
    _, labels, holds = find_notation(small_corpus([text]))
    return {labels[cue] for cue in holds.indices}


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


@pytest.mark.parametrize(
    ("text", "has", "lacks"),
    [
        ("12/4 = 3 each", "dividing", "working with a fraction"),
        ("3/4 of 80 is 60", "working with a fraction", "dividing"),
        ("2 pens + 3 cups + 4 hats = 9", "adding repeatedly (a + b + c)", "multiplying"),
        ("2 + 3 = 5, and 4 * 6 = 24", "multiplying", "mixing operations in one expression"),
        ("3 (red) + 4 (blue) = 7", "adding", "calculating with brackets"),
        ("2 * (3 + 4) = 14", "calculating with brackets", "subtracting"),
        ("2x + 1 = 7", "writing an equation with an unknown", "multiplying"),
        ("a 10-minute, well-known walk costs $2.50", "working with money", "subtracting"),
    ],
)
def test_notation_reads_the_shape_of_a_calculation(text, has, lacks):
    assert has in cues(text)
    assert lacks not in cues(text)


def test_the_story_goes_and_the_method_stays():
    things = ["plums", "kites"] * 10
    texts = [f"So the remaining {thing} of Zed are 9 - 2 = 7." for thing in things]
    corpus = small_corpus(texts, [f"Zed has {n} {thing}." for n, thing in enumerate(things)])
    assert set(remove_story(corpus)) == {"the remaining _ of _ are # − # = #"}


@given(
    st.lists(
        st.text(st.sampled_from(list("ab x12.,/$%\\{}=+-*()é²٣'")) | st.characters(codec="utf-8")),
        max_size=6,
    )
)
def test_any_text_gives_a_tree_that_holds_every_sentence(texts):
    tree = build_tree(small_corpus(texts), hashed)
    assert tree.holds.shape == (len(texts), len(tree.nodes))
    assert tree.holds.toarray()[np.arange(len(texts)), tree.leaf].all()


@pytest.fixture(scope="module")
def grown():
    traces, _ = graded_table([pd.DataFrame(synthetic.traces(100, models=["m"]))])
    sentences = sentences_of(traces)
    corpus = corpus_of(traces, sentences)
    return build_tree(corpus, hashed), sentences["text"].tolist(), corpus


def test_a_hundred_traces_give_nested_modes_that_span_many_problems(grown):
    tree, texts, corpus = grown
    nodes, holds = describe(tree, texts, corpus), tree.holds.toarray()
    assert nodes[nodes["is_leaf"]].groupby("kind")["n_problems"].median().min() >= 20
    assert nodes["label"].is_unique
    for node in nodes.dropna(subset="parent_id").itertuples():
        assert (holds[:, node.parent_id] >= holds[:, node.mode_id]).all()
        assert set(node.examples) <= {texts[row] for row in np.flatnonzero(holds[:, node.mode_id])}


def test_leaves_are_operations_and_not_stories(grown):
    tree, texts, _ = grown
    for opening, label in [
        ("Adding", "adding"),
        ("The remaining", "subtracting"),
        ("Split", ("dividing", "sharing")),
    ]:
        chosen = np.array([text.startswith(opening) for text in texts])
        leaves = np.unique(tree.leaf[chosen])
        assert (np.isin(tree.leaf, leaves) == chosen).all()
        assert tree.nodes["label"][leaves].str.startswith(label).all()


def test_a_labeller_names_the_operations_and_siblings_still_differ(grown):
    tree, texts, corpus = grown
    nodes = describe(tree, texts, corpus, lambda samples: ["Arithmetic"] * len(samples))
    named = nodes[(nodes["kind"] == "operation") & nodes["parent_id"].notna()]["label"]
    assert named.str.startswith("Arithmetic").all()
    assert named.is_unique


def test_with_several_models_a_cue_spans_the_problems_on_which_they_agree():
    texts, questions = pd.Series(["1 + 1", "1 + 1", "1 + 1", "2 * 1"]), pd.Series(list("ppqq"))
    corpus = make_corpus(texts, questions, pd.Series(list("abab")))
    _, labels, holds = find_notation(corpus)
    assert dict(zip(labels, corpus.spread(holds), strict=True))["adding"] == 1


def test_a_habit_of_one_model_alone_is_a_mode():
    texts = ["It ends in a TypeError."] * 6 + ["It ends well."] * 34
    corpus = make_corpus(
        pd.Series(texts),
        pd.Series([*map(str, range(20))] * 2),
        pd.Series(np.repeat(["a", "b"], 20)),
    )
    assert [0, 1, 2, 3, 4, 5] in [
        list(np.flatnonzero(mode)) for mode in build_tree(corpus, hashed).holds.T.toarray()
    ]
    assert tokenise("a TypeError") == ["a", "Type", "Error"]


def test_a_label_owns_up_to_the_words_that_a_stem_joins():
    texts = [
        "Combining terms helps.",
        "Six combinations remain.",
        "It costs 4.",
        "The cost is 2.",
    ] * 5
    texts += ["Nothing."] * 10
    _, labels, _ = find_wording(small_corpus(texts), np.zeros(len(texts), int), 4, hashed)
    assert {"“combinations/combining”", "“cost”"} <= set(labels)


def test_a_conversion_factor_is_a_mode_even_if_the_number_is_common_in_other_roles():
    converting = [(f"It takes {n} * 60 = {60 * n} minutes.", f"{n} hours?") for n in (3, 4, 5)]
    converting += [("That is 420/60 = 7 hours.", "420 minutes?")]
    adding = [(f"He has 60 + {n} = {60 + n}.", f"60 and {n}?") for n in range(11, 31)]
    asked = [(f"She buys {n} * 45 = {45 * n}.", f"{n} boxes of 45?") for n in range(31, 41)]
    _, labels, holds = find_notation(small_corpus(*zip(*converting, *adding, *asked, strict=True)))
    rows = holds[:, [labels.index("multiplying or dividing by 60")]].nonzero()[0]
    assert rows.tolist() == [0, 1, 2, 3]
    assert "multiplying by 45" not in labels


def test_a_hexadecimal_number_holds_no_unknown():
    assert [canonical(token)[1] for token in tokenise("0xf0de + 0x2")] == [
        "number",
        "symbol",
        "number",
    ]
