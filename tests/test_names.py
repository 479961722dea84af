"""Names of modes and clusters, the patterns behind them, and the acts of thinking."""

import random
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from brittlemap.llm.labeller import UNLABELLED, sample_conversation
from brittlemap.modes.acts import ACTS, acts_of
from brittlemap.modes.names import RESERVED, name_modes, true_to_name
from brittlemap.modes.names.book import book
from brittlemap.modes.names.clusters import label_clusters
from brittlemap.modes.names.patterns import Matcher
from brittlemap.text.words import canonical, index, tokenise

PEOPLE = ["Ilse", "Tariq", "Noor", "Bruno", "Wen", "Odile"]
STEPS = {
    "left": "{a} has {n} - 3 = 4 {thing} remaining.",
    "link": "I don't see a direct connection between {a} and {b}.",
    "unknown": "Let x be the number of {thing}.",
    "error": "The loop over the string will raise an IndexError at {n}.",
    "unlisted": "{a} marinates the {thing} with {b} overnight.",
}
PROBLEMS = 60


def sentences(steps=STEPS):
    """Every problem has each step once, about things that no other problem has."""
    chance = random.Random(0)
    rows = []
    for problem in range(PROBLEMS):
        thing = "".join(chance.choices("bcdfgklmnpr", k=6))
        for step, text in steps.items():
            a, b = chance.sample(PEOPLE, 2)
            rows.append((problem, step, text.format(a=a, b=b, n=problem + 7, thing=thing)))
    return pd.DataFrame(rows, columns=["problem", "step", "text"])


def named(said, modes, texts=None, **options):
    """`modes` maps (kind, label) to its sentences. They get one root."""
    rows = [("operation", "All", pd.NA), *((kind, label, 0) for kind, label in modes)]
    table = pd.DataFrame(rows, columns=["kind", "label", "parent_id"]).astype(
        {"parent_id": "Int64"}
    )
    holds = sparse.csc_array(np.column_stack([np.ones(len(said), bool), *modes.values()]))
    texts = said["text"].tolist() if texts is None else texts
    names = name_modes(table, holds, texts, said["problem"].to_numpy(), **options)
    return names.set_axis(table["label"])


def operations(said):
    return {("operation", step): said["step"] == step for step in said["step"].unique()}


def test_operations_get_names_that_a_person_would_say():
    said = sentences()
    names = named(said, operations(said))
    assert names["label"][:5].tolist() == [
        "All",
        "subtracting to find what is left",
        "concluding that there is no link",
        "introducing an unknown",
        "predicting an exception",
    ]
    assert names["name_fit"][1:].tolist() == pytest.approx([1] * 5)
    assert names.equals(named(said, operations(said), index(said["text"])))


def test_a_step_that_the_book_lacks_goes_by_a_sentence_without_its_story():
    said = sentences()
    label = named(said, operations(said))["label"]["unlisted"]
    assert label == "writing steps like “A marinates the … with B overnight”"


def test_a_random_set_of_sentences_gets_no_name():
    said = sentences()
    chosen = np.random.default_rng(0).random(len(said)) < 0.4
    name = named(said, {("operation", "random"): chosen}).loc["random"]
    assert name["label"].startswith("taking assorted steps")
    assert not name["nameable"] and name["name_fit"] == pytest.approx(0)


def test_a_name_that_fails_on_the_reserved_problems_is_given_up():
    said = sentences()
    reserved = np.random.default_rng(0).permutation(PROBLEMS) % RESERVED == RESERVED - 1
    chosen = said["step"] == np.where(reserved[said["problem"]], "error", "link")
    name = named(said, {("operation", "split"): chosen}).loc["split"]
    assert name["label"].startswith("writing steps like") and name["name_fit"] < 0


def test_a_wording_mode_keeps_its_words_and_other_kinds_their_labels():
    said = sentences()
    left, unlisted = said["step"] == "left", said["step"] == "unlisted"
    modes = {
        ("wording", "“remaining”"): left,
        ("wording", "“marinates” or “overnight”"): unlisted,
        ("notation", "subtracting"): left,
    }
    assert named(said, modes)["label"][1:].tolist() == [
        "subtracting to find what is left (“remaining”)",
        "mentioning “marinates” or “overnight”",
        "subtracting",
    ]


def test_an_act_takes_a_narrower_name_only_where_that_is_true():
    said, act = sentences(), "concluding that something is not there"
    for step, label in [("link", "concluding that there is no link"), ("error", act)]:
        assert named(said, {("act", act): said["step"] == step})["label"][act] == label


def test_examples_that_show_the_name_come_first():
    examples = [["Ann has 3.", "So 5 - 2 = 3."], [], ["Wait.", "So 1 - 1 = 0."]]
    assert true_to_name(examples, ["@subtract", "@add", ""]) == [examples[0][::-1], *examples[1:]]


def test_modes_of_one_kind_of_sentence_still_differ_in_name():
    said = sentences()
    modes = {
        ("operation", str(n)): (said["step"] == "link") & (said["problem"] > n) for n in range(9)
    }
    assert named(said, modes)["label"].is_unique


def test_the_names_for_code_stay_out_of_a_log_without_code():
    said = sentences({"left": STEPS["left"], "fee": "{a} will raise the {thing}."})
    assert "exception" not in named(said, operations(said))["label"]["fee"]


def test_a_labeller_sees_contrasting_sentences_and_names_every_branch():
    said, seen = sentences(), []
    link = said["step"] == "link"
    modes = {("operation", "a"): link, ("wording", "“direct”"): link, ("notation", "adding"): link}

    def labeller(samples):
        seen.extend(samples)
        return ["Denying a link", "Denying a link", UNLABELLED]

    names = named(said, modes, labeller=labeller)
    assert names["label"][1:].tolist() == ["denying a link", "denying a link (“direct”)", "adding"]
    assert names["name_fit"].isna().all()
    group, others = sample_conversation(seen[0])[-1]["content"].split("Others:")
    assert group.count("connection") == len(seen[0]) > 5
    assert others.count("\n- ") == 6 and "connection" not in others


def test_clusters_are_named_from_the_book_and_a_labeller_gets_the_released_prompt():
    said = sentences()
    texts, ids = (
        said["text"].tolist(),
        np.select([said.step == "left", said.step == "link"], [0, 1], -1),
    )
    assert label_clusters(texts, ids, None, 0) == [
        "subtracting to find what is left",
        "concluding that there is no link",
    ]
    topical = [f"So {a} has {n} + 1 = 9 marbles." for n, a in enumerate(PEOPLE)] * 2
    others = [f"So {n} + 1 = 9." for n in range(40)]
    assert label_clusters(topical + others, np.repeat([0, -1], [12, 40]), None, 0) == [
        "doing calculations about “marbles”"
    ]
    assert label_clusters(texts, np.full(len(texts), -1), None, 0) == []
    sent = label_clusters(texts, ids, lambda samples: list(map(sample_conversation, samples)), 0)
    rows = [row for row in np.random.default_rng(0).permutation(len(texts)) if ids[row] == 0][:12]
    assert sent[0][-1]["content"] == "\n".join(f"- {texts[row]}" for row in rows)
    assert "solutions to maths problems" in sent[0][0]["content"]


@pytest.mark.parametrize("texts", [["..."] * 6, ["所以还剩四个。"] * 6, [""] * 6])
def test_sentences_without_english_words_still_get_labels(texts):
    labels = label_clusters(texts, np.array([0, 0, 0, 1, 1, 1]), None, 0)
    assert len(set(labels)) == 2 and all(labels)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("share", [1, 0, 0]),
        ("START so", [0, 1, 0]),
        ("so & !START so", [1, 0, 0]),
        ("MONEY, PERCENT", [1, 0, 1]),
        ("N , N", [0, 1, 0]),
        ("@who & ×", [0, 0, 1]),
        ("N so", [0, 0, 0]),  # a term does not run on into the next sentence
    ],
)
def test_patterns(pattern, expected):
    texts = ["We are sharing so much: $4", "So 1, 2", "Then Ilse takes 5% \\times 3"]
    assert Matcher(index(texts), {"who": "NAME take"})(pattern).tolist() == expected


def test_every_word_of_the_book_is_one_that_the_tokeniser_can_give():
    patterns = list(book()["terms"].values())
    for section in book()["sections"]:
        assert all(label.split()[0].endswith("ing") for label in section["names"])
        for part in ("names", "frames", "topics"):
            patterns += section.get(part, {}).values()
    for word in set(re.split(r"(?:,| &)? !?|^!", " ".join(patterns))) - {"", "!"}:
        if word[0] == "@":
            assert word[1:] in book()["terms"]
        elif not word.isupper() and word not in ("s", "t"):  # as in "let's"
            assert [canonical(token)[0] for token in tokenise(word)] == [word]


@pytest.mark.parametrize(
    ("text", "act"),
    [
        ("Okay, so I have this puzzle about five houses.", "restating the problem"),
        ("First, I'll sort the clues by house.", "planning the next step"),
        ("Alternatively, I could work from the end.", "trying another approach"),
        ("I remember that water boils lower at altitude.", "recalling a fact or a given"),
        ("The red house is on the corner.", "stating a plain fact"),
        ("So 12 * 4 = 48.", "calculating"),
        ("Hmm, I’m not sure about that.", "voicing doubt"),
        ("Wait, no, I misread the third clue.", "taking back a step"),
        ("Wait, let me double-check the sum.", "checking its work"),
        ("Therefore the cat lives next door.", "drawing a conclusion"),
        ("So the answer is \\boxed{3}.", "giving a final answer"),
        ("There is no even number in the list.", "concluding that something is not there"),
        ("Clue 4:", None),
    ],
)
def test_acts(text, act):
    found = acts_of(["Let me check.", text]).toarray()[1]
    assert [ACTS[i] for i in np.flatnonzero(found)] == ([act] if act else [])
